"""Runs faults in ANDES at its defaults, and times the integration alone."""

import json
import sys
import time
from typing import Any

import andes
import numpy as np

_FAULT_AT_S = 0.01


def run(job: dict[str, Any], bus: int, clear_s: float) -> dict[str, float]:
    system = andes.load(
        job["raw"], addfile=job["dyr"], setup=False, no_output=True, default_config=True
    )
    system.add("Fault", {"bus": bus, "tf": _FAULT_AT_S, "tc": _FAULT_AT_S + clear_s, "xf": 0.001})
    system.setup()
    system.PFlow.run()
    system.TDS.config.tf, system.TDS.config.no_tqdm = 10 + _FAULT_AT_S, 1
    system.TDS.init()
    began = time.perf_counter()
    system.TDS.run()
    seconds = time.perf_counter() - began
    angles = system.dae.ts.x[:, system.GENROU.delta.a]
    spread_deg = float(np.degrees(np.ptp(angles, axis=1).max()))
    return {"seconds": seconds, "spread_deg": spread_deg, "reached_s": float(system.dae.t)}


if __name__ == "__main__":
    andes.config_logger(stream_level=50, file=False)
    asked = json.load(sys.stdin)
    run(asked, *asked["faults"][0])
    print(json.dumps([run(asked, *fault) for fault in asked["faults"]]))
