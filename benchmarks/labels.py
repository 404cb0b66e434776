"""How many labels a step four times smaller changes: `python -m benchmarks.labels NAME`."""

import dataclasses

import click
import numpy as np

from benchmarks.peers import public_case
from tsabench_hub import Clear, Fault, Open
from tsabench_hub.dynamics.engine.batch import UNSTABLE, Physics, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.generate.recipe import Faults, Split
from tsabench_hub.generate.rows import RowMaker, Tally
from tsabench_hub.generate.sampling.faults import NONE, FaultDraws
from tsabench_hub.registry.build.plan import plan_of
from tsabench_hub.registry.catalogue import recipe_path
from tsabench_hub.registry.locator import Version, locate
from tsabench_hub.support.cores import worker_count


def changed_labels(found: Version, split: str, divisor: int = 4) -> tuple[int, int]:
    """Run a split's stored scenarios again with a smaller step. Returns changes and rows."""
    plan = plan_of(found.manifest, recipe_path(found.manifest.name, None))
    maker, each = RowMaker(plan.recipe, plan.grid), plan.recipe.rows_each
    names = ["label", "fault_bus", "clearing_time_s", "tripped_branch", "total_load_mw"]
    rows = found.contents.read(split, names)
    group = np.arange(len(rows["label"])) // each
    physics = dataclasses.replace(maker.bench.physics, step_s=found.manifest.step_s / divisor)
    trips = np.array([name or "" for name in rows["tripped_branch"]])
    waiting, changed, attempt = np.ones(len(group), bool), 0, 0
    while waiting.any():  # A group's load tells on which attempt its point was accepted.
        points = maker.points(split, np.unique(group[waiting]), attempt, Tally())
        attempt += 1
        if points is None:
            continue
        point = np.searchsorted(points.groups, group).clip(max=len(points.groups) - 1)
        here = waiting & np.isclose(
            points.columns["total_load_mw"][point], rows["total_load_mw"], 1e-9
        )
        scenarios = [
            (Fault(bus, x_pu=plan.recipe.faults.reactance_pu), Clear(), *map(Open, trip.split()))
            for bus, trip in zip(rows["fault_bus"][here], trips[here], strict=True)
        ]
        clear_s = rows["clearing_time_s"][here]
        cases = Cases.of(maker.bench.system, scenarios, clear_s, points.starts, point[here])
        status = run_batch(cases, physics, workers=worker_count(None)).status
        changed += int((status != rows["label"][here]).sum())
        waiting &= ~here
    return changed, len(group)


def changed_on_case(name: str, runs: int = 2000, divisor: int = 4) -> tuple[int, int]:
    """Random faults at the ends of a public case's lines. Returns changes and unstable runs."""
    system, random = system_of(public_case(name)), np.random.default_rng(0)
    draws = FaultDraws(system.grid, Faults(clearing_time_s=(0.05, 0.6)))
    drawn = [draws.fault(Split(rows=1), NONE, random) for _ in range(runs)]
    bus, branch, clear_s = zip(*drawn, strict=True)
    cases = Cases.of(system, map(draws.scenario, bus, branch), clear_s)
    usual, finer = (
        run_batch(cases, Physics(step_s), workers=worker_count(None)).status
        for step_s in (safe_step_s(system), safe_step_s(system) / divisor)
    )
    return int((usual != finer).sum()), int((usual == UNSTABLE).sum())


@click.command()
@click.argument("dataset", default="tsa-ieee39")
@click.option("--case", "cases", multiple=True, help="A public case, in place of a dataset.")
def main(dataset: str, cases: tuple[str, ...]) -> None:
    """Print the changes in each test split, or on each case."""
    for name in cases:
        changed, unstable = changed_on_case(name)
        print(f"{name}: {changed} of 2,000 labels change; {unstable} are unstable")
    if cases:
        return
    found = locate(dataset)
    for split in found.manifest.test_splits:
        changed, rows = changed_labels(found, split)
        print(f"{split}: {changed} of {rows} labels change ({changed / rows:.3%})")


if __name__ == "__main__":
    main()
