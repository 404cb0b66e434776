"""Times plain runs in whichever release is first on the path, by names that 1.0.0 has too."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tsabench_hub as tsa


def best_s(work: Callable[[], object], repeats: int) -> float:
    """The shortest processor time, after one call that compiles."""
    times = []
    for _ in range(1 + repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times[1:])


def timings(files: list[str], bus: int, count: int) -> dict[str, Any]:
    grid, random = tsa.load_grid(*files), np.random.default_rng(0)
    drawn = random.choice(grid.buses.number[:29], count), random.uniform(0.03, 0.06, count)
    faults = [{"fault_bus": int(b), "clear_s": float(t)} for b, t in zip(*drawn, strict=True)]
    runs = tsa.simulate(grid, contingencies=faults, workers=1)
    assert all(run.status == "stable" for run in runs)  # So both releases do the same work.
    return {
        "A run of a list": best_s(lambda: tsa.simulate(grid, contingencies=faults, workers=1), 3)
        / count,
        "One run with its trajectory": best_s(
            lambda: tsa.simulate(grid, fault_bus=bus, clear_s=0.05), 9
        ),
        "One CCT": best_s(lambda: tsa.critical_clearing_time(grid, fault_bus=bus), 3),
    }


if __name__ == "__main__":
    print(json.dumps(timings(*json.load(sys.stdin))))
