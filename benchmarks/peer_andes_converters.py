"""Runs a converter against an infinite bus in ANDES, through a fault.

Its filter on REECA1's power reference, which the model does not have, is made too fast to matter.
"""

import json
import sys
from typing import Any

import andes

_FAULT_AT_S = 0.01


def run(job: dict[str, Any], dyr: str) -> dict[str, list[float]]:
    system = andes.load(
        job["raw"],
        addfile=dyr,
        setup=False,
        no_output=True,
        default_config=True,
        config_option=["REECA1.tpfilt=0.0005"],
    )
    times = {"tf": _FAULT_AT_S, "tc": _FAULT_AT_S + job["clear_s"]}
    system.add("Fault", {"bus": job["fault_bus"], "xf": job["fault_x_pu"], **times})
    system.setup()
    system.PFlow.run()
    settings = system.TDS.config
    settings.no_tqdm, settings.criteria = 1, 0
    settings.tstep, settings.tf = job["step_s"], job["horizon_s"] + _FAULT_AT_S
    assert system.TDS.run()
    series, converter = system.dae.ts, system.REGCA1
    found = {
        "time_s": series.t - _FAULT_AT_S,
        "voltage_pu": series.y[:, converter.v.a[0]],
        "p_elec": series.y[:, converter.Pe.a[0]],
        "q_elec": series.y[:, converter.Qe.a[0]],
    }
    if system.WTDTA1.n:
        found["generator_speed"] = series.x[:, system.WTDTA1.s2_y.a[0]]
    return {name: values.tolist() for name, values in found.items()}


if __name__ == "__main__":
    andes.config_logger(stream_level=50, file=False)
    asked = json.load(sys.stdin)
    print(json.dumps([run(asked, dyr) for dyr in asked["each_dyr"]]))
