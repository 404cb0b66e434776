"""The fast CCT search against the full scan: `python -m benchmarks.cct_check [NAME ...]`."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.full_scan import full_scan_s
from benchmarks.peers import public_case
from tsabench_hub import load_grid
from tsabench_hub.dynamics.analysis.cct_search import CAP_S, search_cct
from tsabench_hub.dynamics.analysis.shortcuts import safe_shortcuts
from tsabench_hub.dynamics.engine.batch import Physics
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.event_tables import Faults
from tsabench_hub.generate.grid_tables import GridSource
from tsabench_hub.generate.recipe import Recipe, Split
from tsabench_hub.generate.sampling.sampler import Tally
from tsabench_hub.generate.sampling.scenarios import ScenarioSampler
from tsabench_hub.generate.upsetting_faults import upsetting_buses
from tsabench_hub.grid.modelling import Shares
from tsabench_hub.grid.network import Grid
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.support.cores import worker_count

WITHIN_S, LEAST_WITHIN, TOO_LONG_S, MOST_TOO_LONG = 0.002, 0.995, 0.02, 0.001
_TRIED_BUSES = 256
_FIRST_GROUP = 10**7  # Far beyond any dataset's own.


@dataclass(frozen=True)
class Check:
    """Contingencies drawn by a catalogue recipe, or as `init` would for another grid."""

    source: str
    count: int = 500
    changes: dict[str, Any] = field(default_factory=dict)


CHECKS = {
    "ieee39": Check("tsa-ieee39", 2000),
    "smib": Check("smib"),
    "kundur": Check("sssa-kundur"),
    "saudi225": Check("sssa-saudi225"),
    "activsg500": Check("tsa-activsg500"),
    "wecc240": Check("tsa-wecc240"),
    "constant-power": Check("tsa-ieee39", 1000, {"constant_power": Shares(0.5, 0.5)}),
    "motors": Check("tsa-ieee39", 1000, {"motors": 0.4}),
    "grid-forming": Check(
        "tsa-ieee39", 1000, {"dyr": "tests/dynamics/inputs/ieee39_grid_forming.dyr"}
    ),
    "hawaii40": Check("hawaii40"),
    "activsg2000": Check("activsg2000"),
}


def recipe_and_grid(check: Check) -> tuple[Recipe, Grid]:
    if check.source in catalogue():
        plan = Plan.read(catalogue()[check.source])
        recipe, grid, changes = plan.recipe, plan.grids[""], dict(check.changes)
        if dyr := changes.pop("dyr", None):
            grid = load_grid(grid.raw, Path(__file__).parents[1] / dyr)
        return recipe, replace(grid, modelling=replace(grid.modelling, **changes))
    grid = load_grid("smib") if check.source == "smib" else public_case(check.source)
    near = dict.fromkeys(("total_load", "bus_load", "dispatch"), (0.97, 1.0))
    system = system_of(grid)
    buses = upsetting_buses(system, Physics(safe_step_s(system)), _TRIED_BUSES, worker_count(None))
    recipe = Recipe(
        name="check",
        grid=GridSource(name=grid.name),
        operating_points=near | {"voltage_shift_pu": (0, 0)},
        faults=Faults(buses=buses),
        splits=dict.fromkeys(("train", "validation", "test"), Split(rows=1)),
    )
    return recipe, grid


def drawn_cases(check: Check, count: int) -> tuple[Cases, Physics]:
    """Training contingencies, two to an operating point."""
    recipe, grid = recipe_and_grid(check)
    sampler = ScenarioSampler(bench := Bench(recipe, "", grid))
    points = sampler.points("train", _FIRST_GROUP + np.arange(-(-count // 2)), 0, Tally())
    assert points
    point, index = np.arange(count) % len(points.groups), _FIRST_GROUP + np.arange(count)
    return sampler.draw("train", points, point, index, 0)[0], bench.physics


def holds(name: str, count: int | None, workers: int) -> bool:
    cases, physics = drawn_cases(CHECKS[name], count or CHECKS[name].count)
    shortcuts = safe_shortcuts(cases.system, physics)
    search_cct(cases[:1], physics)
    began = time.process_time()
    fast_s = search_cct(cases, physics, workers)[0]
    between = time.process_time()
    distinct, same = cases.distinct()
    full_s = full_scan_s(distinct, physics, workers)[same]
    gain = (time.process_time() - between) / (between - began)
    within = (np.abs(fast_s - full_s) <= WITHIN_S) | np.isnan(fast_s) & np.isnan(full_s)
    too_long = fast_s - full_s > TOO_LONG_S
    passed = within.mean() >= LEAST_WITHIN and too_long.mean() <= MOST_TOO_LONG
    print(
        f"| {name} | {len(cases):,} | {np.mean(full_s < CAP_S):.0%} | {np.isnan(full_s).sum()} | "
        f"{8 * np.dtype(shortcuts.layout.dtype).itemsize} bits, 1/{1 / shortcuts.scan_step_s:.0f} s"
        f"{', settling' * shortcuts.settling} | {within.mean():.2%} | {too_long.sum()} | "
        f"{gain:.1f} | {'passed' if passed else 'FAILED'} |",
        flush=True,
    )
    return bool(passed)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(CHECKS)))
@click.option("--count", type=int, help="Contingencies on each grid, in place of the usual number.")
@click.option("--workers", type=int)
def main(names: tuple[str, ...], count: int | None, workers: int | None) -> None:
    """Print a table, and exit with 1 if any grid misses a limit."""
    print(
        "| Grid | Contingencies | Below the cap | Failed | Shortcuts | Within 2 ms | "
        "Over 20 ms too long | Times as fast | Check |\n|---|--:|--:|--:|---|--:|--:|--:|---|"
    )
    verdicts = [holds(name, count, worker_count(workers)) for name in names or CHECKS]
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
