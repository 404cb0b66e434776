"""Records ANDES's runs of events on ieee39 for the tests: `python -m benchmarks.andes_events`."""

import numpy as np

from benchmarks.andes_traces import FOLDER
from benchmarks.peers import run_peer
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.userdata.writer import write_csv

HORIZON_S = 5
_FAULT = {"fault_bus": 16, "clear_s": 0.08}
EVENTS = {
    "two_lines": (
        {**_FAULT, "trip": "16-17+16-21"},
        {"fault": (16, 0.08), "toggles": [(16, 17, 0.08), (16, 21, 0.08)]},
    ),
    "reclosing": (
        {**_FAULT, "trip": "16-17", "reclose_s": 0.5},
        {"fault": (16, 0.08), "toggles": [(16, 17, 0.08), (16, 17, 0.58)]},
    ),
    "load_step": ({"load_step": "8=50%"}, {"loads": [(8, 1.5)]}),
}
"""Each one in our words, and in those of the peer's script."""


def main() -> None:
    grid, times = load_grid("ieee39"), np.arange(0.15, HORIZON_S, 0.1)
    job = {"raw": str(grid.raw), "dyr": str(grid.dyr), "horizon_s": HORIZON_S, "step_s": 0.004}
    for name, (_, events) in EVENTS.items():
        run = run_peer("peer_andes.py", {**job, **events, "timed_events": True})  # type: ignore[dict-item]
        columns = {key: np.interp(times, run["time_s"], v).round(6) for key, v in run.items()}
        write_csv(FOLDER / f"{name}.csv", columns)


if __name__ == "__main__":
    main()
