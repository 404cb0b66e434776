"""Times CCTs and runs in whichever release is first on the path, by names that 1.0.0 has too."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tsabench_hub as tsa


def best_s(work: Callable[[], object], repeats: int) -> float:
    """The shortest processor time."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def clearing_times_s(grid: Any, contingencies: list[dict[str, Any]]) -> list[float]:
    if not tsa.__version__.startswith("1."):
        found = tsa.critical_clearing_time(grid, contingencies=contingencies, workers=1)
        return [float(each.cct_s or 0) for each in found]
    # Release 1.0.0 takes no list, so this calls the batched search that its builds use.
    old: Any = importlib.import_module("tsabench_hub.dynamics.simulation")
    listed = [("", old.Contingency(each["fault_bus"], 0.0, each["trip"])) for each in contingencies]
    system, events = old.system_of(grid), old.to_events(grid, listed, old.HORIZON_S)
    physics = old.Physics(old.safe_step_s(system))
    return list(old.search_cct(system, system.base_start, events, physics)[0])


def timings(files: list[str], contingencies: list[dict[str, Any]], runs: int) -> dict[str, Any]:
    grid, random = tsa.load_grid(*files), np.random.default_rng(0)
    drawn = random.choice(grid.buses.number[:29], runs), random.uniform(0.03, 0.06, runs)
    faults = [{"fault_bus": int(b), "clear_s": float(t)} for b, t in zip(*drawn, strict=True)]
    done = tsa.simulate(grid, contingencies=faults, workers=1)
    assert all(run.status == "stable" for run in done)  # So both releases do the same work.
    bus, cct_s = contingencies[0]["fault_bus"], [0.0]

    def search() -> None:
        cct_s[:] = clearing_times_s(grid, contingencies)

    # The first of several calls may compile.
    seconds = {
        "One CCT": best_s(lambda: tsa.critical_clearing_time(grid, fault_bus=bus), 2),
        "A CCT of a list": best_s(search, 1 if runs < 1000 else 3) / len(contingencies),
        "A run of a list": best_s(lambda: tsa.simulate(grid, contingencies=faults, workers=1), 2)
        / runs,
        "One run with its trajectory": best_s(
            lambda: tsa.simulate(grid, fault_bus=bus, clear_s=0.05), 4
        ),
    }
    return {"seconds": seconds, "cct_s": cct_s}


if __name__ == "__main__":
    print(json.dumps(timings(**json.load(sys.stdin))))
