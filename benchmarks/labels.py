"""How many labels a step four times smaller changes: `python -m benchmarks.labels NAME`."""

import dataclasses

import click
import numpy as np

from benchmarks.peers import public_case
from tsabench_hub.dynamics.engine.batch import UNSTABLE, Physics, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.generate.event_tables import Faults
from tsabench_hub.generate.recipe import Split
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.sampling.faults import NONE, FaultDraws
from tsabench_hub.generate.sampling.sampler import Tally
from tsabench_hub.registry.build.plan import plan_of
from tsabench_hub.registry.catalogue import recipe_path
from tsabench_hub.registry.locator import Version, locate
from tsabench_hub.support.cores import worker_count

_GROUPS_AT_ONCE = 64


def changed_labels(found: Version, split: str, divisor: int = 4) -> tuple[int, int]:
    """Run a split's scenarios again with a smaller step. Returns changes and rows."""
    plan = plan_of(found.manifest, recipe_path(found.manifest.name, None))
    maker, rows = RowMaker(plan.recipe, plan.grids), found.manifest.splits[split].rows
    groups, changed = range(-(-rows // plan.recipe.rows_each)), 0
    for first in groups[::_GROUPS_AT_ONCE]:
        for part, own in maker.groups_by_part(split, groups[first:][:_GROUPS_AT_ONCE]).items():
            sampler = maker.samplers[part]
            usual = sampler.bench.physics
            finer = dataclasses.replace(usual, step_s=usual.step_s / divisor)
            for trials in sampler.trials(split, np.array(own), Tally()):
                status = run_batch(trials.cases, finer, workers=worker_count(None)).status
                changed += int(((status != trials.status) & (trials.index < rows)).sum())
    return changed, rows


def changed_on_case(name: str, runs: int, divisor: int = 4) -> tuple[int, int]:
    """Random faults at the ends of a public case's lines. Returns changes and unstable runs."""
    system, random = system_of(public_case(name)), np.random.default_rng(0)
    draws = FaultDraws(system.grid, Faults(clearing_time_s=(0.05, 0.6)))
    drawn = [draws.draw(Split(rows=1), NONE, lambda _: random)[0] for _ in range(runs)]
    find = Equipment(system.grid, system.sites)
    cases = Cases.of(system, (d.scenario(find) for d in drawn), [d.clear_s for d in drawn])
    usual, finer = (
        run_batch(cases, Physics(step_s), workers=worker_count(None)).status
        for step_s in (safe_step_s(system), safe_step_s(system) / divisor)
    )
    return int((usual != finer).sum()), int((usual == UNSTABLE).sum())


@click.command()
@click.argument("dataset", default="tsa-ieee39")
@click.option("--case", "cases", multiple=True, help="A public case, in place of a dataset.")
@click.option("--runs", default=2000, help="On each public case.")
def main(dataset: str, cases: tuple[str, ...], runs: int) -> None:
    """Print the changes in each test split, or on each case."""
    for name in cases:
        changed, unstable = changed_on_case(name, runs)
        print(f"{name}: {changed} of {runs:,} labels change; {unstable} are unstable")
    if cases:
        return
    found = locate(dataset)
    for split in found.manifest.test_splits:
        changed, rows = changed_labels(found, split)
        print(f"{split}: {changed} of {rows} labels change ({changed / rows:.3%})")


if __name__ == "__main__":
    main()
