"""Speed and labels on public grids: `python -m benchmarks.large_grids speed|labels|size`."""

import functools
import resource
from typing import Any

import click
import numpy as np

import tsabench_hub as tsa
from benchmarks.peers import public_case, run_peer, seconds
from benchmarks.simulator import beside_andes
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.catalogue import catalogue

FAULTS, NEAR_S = 100, 0.025


@click.group()
def main() -> None:
    """The public grids need $TSABENCH_GRIDS."""


@main.command()
def speed() -> None:
    """Stable runs on the 500-bus grid, beside ANDES. `labels` checks that the two agree."""
    beside_andes(public_case("activsg500"), 2000)


@main.command("labels")
def labels_beside_andes() -> None:
    """Random faults, at the buses and clearing times of `tsa-activsg500`."""
    grid, random = public_case("activsg500"), np.random.default_rng(0)
    drawn = read_recipe(catalogue()["tsa-activsg500"]).faults
    buses, times = (
        random.choice(drawn.buses, FAULTS),
        random.uniform(*drawn.clearing_time_s, FAULTS),
    )
    faults = list(zip(buses.tolist(), times.tolist(), strict=True))
    cases = [{"fault_bus": bus, "clear_s": clear_s} for bus, clear_s in faults]
    runs = tsa.simulate(grid, contingencies=cases)
    stable = [case for case, run in zip(cases, runs, strict=True) if run.status == "stable"]
    job: dict[str, Any] = {"raw": str(grid.raw), "dyr": str(grid.dyr)}
    theirs = run_peer("peer_andes.py", job | {"faults": faults})
    labels = np.array([run.status for run in runs])
    peers = np.array([peer["status"] for peer in theirs], object)
    print(f"{len(stable)} of ours are stable. ANDES fails on {(peers == 'failed').sum()}.")
    print(f"At its defaults, {(labels == peers).sum()} of {FAULTS} labels agree.")

    # Its default step is too long for a fault near the boundary, on whichever side it came out.
    cct_s = [tsa.critical_clearing_time(grid, fault_bus=bus).cct_s for bus in buses.tolist()]
    again = np.flatnonzero((np.abs(np.array(cct_s) - times) < NEAR_S) | (peers == "failed"))
    finer = job | {
        "faults": [faults[k] for k in again],
        "step_s": 1 / 120,
    }
    peers[again] = [peer["status"] for peer in run_peer("peer_andes.py", finer)]
    print(f"With {len(again)} run again at 1/120 s, {(labels == peers).sum()} do.")
    for k in np.flatnonzero(labels != peers):
        print(f"  {cases[k]}, CCT {cct_s[k]:.3f} s: {labels[k]} here, {peers[k]} in ANDES")
    assert (labels == peers).mean() >= 0.98
    assert 30 <= len(stable) <= FAULTS - 30


@main.command()
@click.argument("names", nargs=-1)
def size(names: tuple[str, ...]) -> None:
    """One 10 s run with its trajectory on each grid, once it is compiled."""
    for name in names or ("activsg500", "wecc240", "activsg2000", "texas7k"):
        grid = public_case(name)
        bus = int(np.random.default_rng(0).choice(grid.buses.number[grid.branches.line_ends]))
        simulate = functools.partial(tsa.simulate, grid, fault_bus=bus, clear_s=0.1)
        first_s, run_s = seconds(simulate), seconds(simulate)
        run, peak_mb = simulate(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{name}: {len(system_of(grid).states):,} states, 1/{1 / run.step_s:.0f} s, "
            f"{run.status}, {run_s:.2f} s a run and {first_s:.1f} s at first, {peak_mb:.0f} MB"
        )


if __name__ == "__main__":
    main()
