"""The 500-bus grid beside ANDES, and time against size: `python -m benchmarks.large_grids`."""

import numpy as np

import tsabench_hub as tsa
from benchmarks.peers import public_case, report, run_peer, seconds
from tsabench_hub.dynamics.system import system_of
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.catalogue import catalogue

FAULTS, ROUNDS, TIMED_RUNS = 100, 5, 320


def beside_andes() -> None:
    """Random faults, at the buses and clearing times of `tsa-activsg500`, in turns."""
    grid, random = public_case("activsg500"), np.random.default_rng(0)
    drawn = read_recipe(catalogue()["tsa-activsg500"]).faults
    buses, times = random.choice(drawn.buses, FAULTS), random.uniform(*drawn.clearing_time_s, FAULTS)
    faults = list(zip(buses.tolist(), times.tolist(), strict=True))
    cases = [{"fault_bus": bus, "clear_s": clear_s} for bus, clear_s in faults]
    runs = tsa.simulate(grid, contingencies=cases)
    stable = [case for case, run in zip(cases, runs, strict=True) if run.status == "stable"]
    timed = (stable * TIMED_RUNS)[:TIMED_RUNS]
    ours, theirs = [], []
    for share in np.array_split(np.arange(FAULTS), ROUNDS):
        job = {"raw": str(grid.raw), "dyr": str(grid.dyr), "faults": [faults[k] for k in share]}
        theirs += run_peer("peer_andes.py", job)
        ours.append(seconds(lambda: tsa.simulate(grid, contingencies=timed, workers=1)) / len(timed))
    for case, run, peer in zip(cases, runs, theirs, strict=True):
        if run.status != peer["status"]:
            print(f"{case}: {run.status} here, but ANDES gives {peer}")
    agreeing = sum(run.status == peer["status"] for run, peer in zip(runs, theirs, strict=True))
    print(f"{agreeing} of {FAULTS} labels agree. {len(stable)} of ours are stable.")
    peer_s = float(np.median([peer["seconds"] for peer in theirs if peer["status"] == "stable"]))
    report("A stable 10 s activsg500 run", float(np.median(ours)), "ANDES 2.0.0", peer_s, 300)
    assert agreeing >= 0.98 * FAULTS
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
            f"{1e3 * run_s:.2f} ms a run, {1e9 * run_s * step_s / 10 / states:.1f} ns a state's step"
        )


if __name__ == "__main__":
    time_against_size()
    beside_andes()
