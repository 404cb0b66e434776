"""Prints the ANDES values that the tests hold: `python -m benchmarks.andes_values`.

They are the spreads, CCTs and modes of the built-in grids that have round rotors.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.andes_traces import write_records
from benchmarks.peers import run_peer
from tsabench_hub.dynamics.analysis.loading import load_grid

_FAULTS = (
    ("ieee39", 29, (28, 29), (0.1, 0.115)),
    ("ieee39", 16, (16, 17), None),
    ("kundur", 7, (7, 8), (0.205, 0.235)),
)
_MODES = (("ieee39", 1), ("kundur", 1), ("kundur", 0.5), ("kundur", 0.25), ("kundur", 0))
_IEEEST_GAIN = 14


def print_modes(name: str, gain: float) -> None:
    """The modes with under 30% damping, with every stabiliser's gain scaled."""
    grid, records = load_grid(name), []
    for record in grid.records:
        values = list(record.values)
        if record.model == "IEEEST":
            values[_IEEEST_GAIN] = str(gain * float(values[_IEEEST_GAIN]))
        records.append(replace(record, values=tuple(values)))
    with tempfile.TemporaryDirectory() as folder:
        dyr = write_records(records, Path(folder) / "grid.dyr")
        modes = run_peer("peer_andes.py", {"raw": str(grid.raw), "dyr": str(dyr), "modes": True})
    listed = ", ".join(f"{hz:.3f} Hz {percent:.2f}%" for hz, percent in modes if percent < 30)
    print(f"{name}, stabiliser gain {gain}: {listed}")


def main() -> None:
    for name, gain in _MODES:
        print_modes(name, gain)
    for name, bus, trip, between_s in _FAULTS:
        grid = load_grid(name)
        job: dict[str, object] = {"raw": str(grid.raw), "dyr": str(grid.dyr), "trip": trip}
        job |= {"horizon_s": 5, "step_s": 1 / 120}
        (run,) = run_peer("peer_andes.py", {**job, "faults": [(bus, 0.08)]})
        print(f"{name}, fault at {bus}, trip {trip}: spread {run['spread_deg']:.2f} degrees")
        if between_s:
            cct_s = run_peer("peer_andes.py", {**job, "bus": bus, "cct_between_s": between_s})
            print(f"  CCT {cct_s:.4f} s")


if __name__ == "__main__":
    main()
