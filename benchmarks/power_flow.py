"""The time of a repeated power flow: `python -m benchmarks.power_flow GRID_OR_RAW...`."""

import statistics
import sys
import time
from dataclasses import replace

import numpy as np

from tsabench_hub import load_grid
from tsabench_hub.grid.powerflow import solve_power_flow

POINTS = 60


def median_ms(name: str) -> float:
    """Over points whose load and dispatch are up to 10% from the stored ones."""
    grid, random, times = load_grid(name), np.random.default_rng(0), []
    units = grid.generators
    for factor in random.uniform(0.9, 1.05, POINTS):
        loaded = grid.with_scaled_loads(factor * random.uniform(0.95, 1.05, len(grid.buses.number)))
        point = replace(loaded, generators=replace(units, p_pu=units.p_pu * factor))
        start = time.process_time()
        solve_power_flow(point)
        times.append(time.process_time() - start)
    return statistics.median(times) * 1000


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for _ in range(2):  # The first round compiles.
            taken = median_ms(name)
        print(f"{name}: {taken:.2f} ms")
