"""Modes, the step and the growth check: `python -m benchmarks.modes [CASE]...`.

It times a built-in grid and each case of $TSABENCH_GRIDS that is named. With `--labels POINTS` it
compares the labels of `sssa-saudi225` with dense LAPACK's instead.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import tsabench_hub as tsa
from benchmarks.peers import ONE_THREAD, public_case
from tsabench_hub.dynamics.analysis.eigenvalues import least_damped_eigenvalues
from tsabench_hub.dynamics.analysis.equilibrium import equilibrium_jacobian
from tsabench_hub.dynamics.analysis.modes import growth_warning, least_damping_ratio
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.descriptor import Descriptor
from tsabench_hub.dynamics.engine.jacobian import Equations, fastest_rate_per_s
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.dynamics.events.words import contingency_of
from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.generate.sampling.sampler import Tally
from tsabench_hub.generate.sampling.scenarios import ScenarioSampler
from tsabench_hub.grid.network import Grid
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.signals.ringdown import frequency_and_damping


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the processor time of this process and its children."""
    before = time.process_time() + sum(os.times()[2:4])
    return work(), time.process_time() + sum(os.times()[2:4]) - before


def time_grid(grid: Grid) -> None:
    """Each step after those before it, as in a run. Compilation is not counted."""
    system = system_of(grid)
    assert not system.base_start.breaches[0]
    files = [str(grid.raw), "--dyr", str(grid.dyr), "--accept-suggestions"]
    command = [sys.executable, "-m", "tsabench_hub.cli", "modes", *files]
    steps: dict[str, Callable[[], Any]] = {
        "Jacobian and step": partial(fastest_rate_per_s, system),
        "growth check": partial(growth_warning, system),
        "least damping": partial(least_damping_ratio, system),
        "find_modes": partial(tsa.find_modes, grid),
        "tsabench modes": partial(
            subprocess.run, command, capture_output=True, check=True, env=os.environ | ONE_THREAD
        ),
    }
    print(f"{grid.name}, {len(system.states):,} states", flush=True)
    for name, work in steps.items():
        print(f"  {name}: {timed(work)[1]:.3g} s", flush=True)


def check_labels(count: int) -> None:
    """Each drawn operating point as it is, and with a random branch open."""
    recipe, random = read_recipe(catalogue()["sssa-saudi225"]), np.random.default_rng(0)
    assert recipe.small_signal
    assert recipe.grid
    low, high = band_hz = recipe.small_signal.band_hz
    bench = Bench(
        recipe, "", tsa.load_grid(public_case("saudi225"), stabiliser=recipe.grid.stabiliser)
    )
    system, grid, found = bench.system, bench.system.grid, []
    for split in ("train", "test_stress"):
        points = ScenarioSampler(bench).points(split, np.arange(count // 2), 0, Tally())
        assert points
        for point in range(len(points.groups)):
            for trip in (None, str(random.choice(grid.branch_names))):
                scenario = contingency_of({"trip": trip}).scenario(Equipment(grid, system.sites))
                cases = Cases.of(system, [scenario], 0.0, points.starts, point)
                if cases.timeline(0).islanded:
                    continue
                equations = Equations(system, *cases.after_events(0))
                jacobian, newton_s = timed(partial(equilibrium_jacobian, system, equations))
                if jacobian is None:
                    continue
                (ours,), ours_s = timed(partial(least_damped_eigenvalues, jacobian, band_hz))
                values, dense_s = timed(partial(np.linalg.eigvals, jacobian.dense()))
                hertz, ratios = frequency_and_damping(values)
                dense = values[np.where((hertz >= low) & (hertz <= high), ratios, 2).argmin()]
                found.append((abs(ours - dense), newton_s, ours_s, dense_s))
    errors, *times_s = np.transpose(found)
    newton_ms, ours_ms, dense_ms = (1000 * np.mean(each) for each in times_s)
    print(f"{len(errors)} labels. The eigenvalue is at most {errors.max():.1e} from LAPACK's.")
    print(f"Equilibrium {newton_ms:.1f} ms, search {ours_ms:.1f} ms, LAPACK {dense_ms:.0f} ms.")
    assert errors.max() < 1e-7


def _compile() -> None:
    tsa.find_modes("kundur")
    one = Descriptor(np.ones(1), np.zeros(1, int), np.zeros(1, int), 1, 1)
    for shift in (0.0, 1j):  # No small grid uses the searches' solves.
        one.inverse(shift)(np.ones(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--labels", type=int, metavar="POINTS")
    options = parser.parse_args()
    with threadpool_limits(1):
        _compile()
        if options.labels:
            check_labels(options.labels)
        else:
            time_grid(tsa.load_grid("ieee39"))
            for case in options.cases:
                time_grid(tsa.load_grid(public_case(case), accept_suggestions=True))
