"""Runs faults in ANDES, and times the integration alone.

It keeps its defaults but for what would change the answer. It would stop at 180 degrees, ignore
remote regulation and reactive limits, and count machines that are out of service.
"""

import json
import sys
import time
from typing import Any

import andes
import numpy as np

_FAULT_AT_S = 0.01
_CHECK_EVERY_S = 0.5


def run(job: dict[str, Any], bus: int, clear_s: float) -> dict[str, Any]:
    system = andes.load(
        job["raw"], addfile=job["dyr"], setup=False, no_output=True, default_config=True
    )
    fault = {"bus": bus, "tf": _FAULT_AT_S, "tc": _FAULT_AT_S + clear_s}
    system.add("Fault", {**fault, "xf": job.get("fault_x_pu", 0.001)})
    stored = dict(zip(system.Bus.idx.v, system.Bus.v0.v, strict=True))
    for plants in (system.PV, system.Slack):
        plants.v0.v[:] = [stored[number] for number in plants.bus.v]
    system.setup()
    system.PFlow.run()
    settings, machines = system.TDS.config, system.GENROU
    settings.no_tqdm, settings.criteria = 1, 0
    settings.tstep = job.get("step_s", settings.tstep)
    system.TDS.init()
    running, seconds, horizon_s = machines.u.v > 0, 0.0, job.get("horizon_s", 10)
    for end_s in np.arange(_CHECK_EVERY_S, horizon_s + 1e-9, _CHECK_EVERY_S):
        settings.tf = end_s + _FAULT_AT_S
        began = time.perf_counter()
        whole = system.TDS.run()
        seconds += time.perf_counter() - began
        angles = np.degrees(system.dae.ts.x[:, machines.delta.a[running]])
        if (spread_deg := float(np.ptp(angles, axis=1).max())) > 360 or not whole:
            break
    found = {
        "seconds": seconds,
        "spread_deg": spread_deg,
        "status": "unstable" if spread_deg > 360 else "stable" if whole else "failed",
        "lowest_final_voltage_pu": float(system.Bus.v.v.min()),
    }
    if job.get("trace"):  # Of the first machine.
        values = system.dae.ts.y
        found["trace"] = {
            "time_s": (system.dae.ts.t - _FAULT_AT_S).tolist(),
            "angle_deg": (angles[:, 0] - angles[:, -1]).tolist(),
            "voltage_pu": values[:, machines.v.a[0]].tolist(),
            "efd": values[:, machines.vf.a[0]].tolist(),
            "p_mech": (values[:, machines.tm.a[0]] * system.config.mva / machines.Sn.v[0]).tolist(),
        }
    return found


if __name__ == "__main__":
    andes.config_logger(stream_level=50, file=False)
    asked = json.load(sys.stdin)
    run({**asked, "horizon_s": _CHECK_EVERY_S}, *asked["faults"][0])
    print(json.dumps([run(asked, *fault) for fault in asked["faults"]]))
