"""The simulator beside ANDES: `python -m benchmarks.simulator`."""

import numpy as np

import tsabench_hub as tsa
from benchmarks.peers import report, run_peer, seconds

RUNS, PEER_RUNS, ROUNDS = 2000, 4, 3


def main() -> None:
    """Ten-second fault runs on ieee39, all stable, with the two taking turns."""
    grid, random = tsa.load_grid("ieee39"), np.random.default_rng(0)
    faults = list(
        zip(
            random.integers(1, 30, RUNS).tolist(),
            random.uniform(0.03, 0.09, RUNS).tolist(),
            strict=True,
        )
    )
    cases = [{"fault_bus": bus, "clear_s": clear_s} for bus, clear_s in faults]
    runs = tsa.simulate(grid, contingencies=cases)
    assert all(run.status == "stable" for run in runs)
    ours, theirs = [], []
    for first in range(0, ROUNDS * PEER_RUNS, PEER_RUNS):
        job = {
            "raw": str(grid.raw),
            "dyr": str(grid.dyr),
            "faults": faults[first : first + PEER_RUNS],
        }
        theirs += run_peer("peer_andes.py", job)
        ours.append(seconds(lambda: tsa.simulate(grid, contingencies=cases, workers=1)) / RUNS)
    whole = [
        (peer, run) for peer, run in zip(theirs, runs, strict=False) if peer["status"] == "stable"
    ]
    errors = [abs((run.max_angle_spread_deg or 0) / peer["spread_deg"] - 1) for peer, run in whole]
    print(f"ANDES finished {len(whole)} of {len(theirs)} runs.")
    print(f"Peak angle spreads differ by at most {max(errors):.2%}.")
    assert max(errors) < 0.03
    peer_s = float(np.median([peer["seconds"] for peer, _ in whole]))
    report("A 10 s ieee39 fault run", float(np.median(ours)), "ANDES 2.0.0", peer_s, 1000)


if __name__ == "__main__":
    main()
