"""The 500-bus grid beside ANDES, and time against size: `python -m benchmarks.large_grids`."""

from typing import Any

import numpy as np

import tsabench_hub as tsa
from benchmarks.peers import public_case, report, run_peer, seconds
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.catalogue import catalogue

FAULTS, ROUNDS, TIMED_RUNS, NEAR_S = 100, 5, 320, 0.025


def beside_andes() -> None:
    """Random faults, at the buses and clearing times of `tsa-activsg500`, in turns."""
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
    timed = (stable * TIMED_RUNS)[:TIMED_RUNS]
    job: dict[str, Any] = {"raw": str(grid.raw), "dyr": str(grid.dyr)}
    ours, theirs = [], []
    for share in np.array_split(np.arange(FAULTS), ROUNDS):
        theirs += run_peer("peer_andes.py", job | {"faults": [faults[k] for k in share]})
        ours.append(
            seconds(lambda: tsa.simulate(grid, contingencies=timed, workers=1)) / TIMED_RUNS
        )
    peer_s = float(np.median([peer["seconds"] for peer in theirs if peer["status"] == "stable"]))
    report("A stable 10 s activsg500 run", float(np.median(ours)), "ANDES 2.0.0", peer_s, 300)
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


def time_against_size() -> None:
    """Stable runs on each grid. The cost of a state's step should hardly grow."""
    grids = {"ieee39": tsa.load_grid("ieee39")}
    grids |= {name: public_case(name) for name in ("nets68", "saudi225", "activsg500", "wecc240")}
    for name, grid in grids.items():
        buses = np.resize(grid.buses.number, TIMED_RUNS).tolist()
        cases = [{"fault_bus": bus, "clear_s": 0.02} for bus in buses]
        step_s = tsa.simulate(grid, contingencies=cases[:1])[0].step_s
        run_s = seconds(lambda: tsa.simulate(grid, contingencies=cases, workers=1)) / TIMED_RUNS  # noqa: B023
        states = len(system_of(grid).states)
        print(
            f"{name}: {len(grid.generator_names)} units, {states} states, 1/{1 / step_s:.0f} s, "
            f"{1e3 * run_s:.2f} ms a run, "
            f"{1e9 * run_s * step_s / 10 / states:.1f} ns a state's step"
        )


if __name__ == "__main__":
    time_against_size()
    beside_andes()
