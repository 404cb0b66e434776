"""Records ANDES's runs of the models with no PSS/E trace: `python -m benchmarks.andes_traces`.

The tests compare our runs with these records, and so need no ANDES.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers import run_peer
from tsabench_hub.grid.load import load_grid
from tsabench_hub.grid.network import DynamicRecord
from tsabench_hub.grid.psse.dyr import read_dyr
from tsabench_hub.userdata.writer import write_csv

FOLDER = Path(__file__).parents[1] / "tests" / "dynamics" / "andes"
FAULT_BUS, CLEAR_S, FAULT_X_PU, HORIZON_S = 6, 0.1, 0.02, 4
# ANDES's ESDC1A fails to start, and its EXDC2 multiplies by speed. While Efd > 0 these are equal.
_ANDES_TWINS = {"ESDC1A": "IEEEX1", "EXDC2": "ESDC2A"}
# It reads ESST1A's parameters in an order of its own.
_ANDES_ESST1A_ORDER = (0, 1, 2, 3, 4, 6, 5, 8, 7, 11, 12, 9, 10, 19, 18, 13, 14, 16, 17, 15)


def write_dyr(model: str, path: Path, for_andes: bool = False) -> Path:
    """Kundur's machines with no controller but the model, at the first."""
    (new,) = (record for record in read_dyr(FOLDER / "models.dyr") if record.model == model)
    if for_andes and model == "ESST1A":
        new = replace(new, values=tuple(new.values[k] for k in _ANDES_ESST1A_ORDER))
    if for_andes:
        new = replace(new, model=_ANDES_TWINS.get(model, model))
    records = [*(r for r in load_grid("kundur").records if r.model == "GENROU"), new]
    return write_records(records, path)


def write_records(records: list[DynamicRecord], path: Path) -> Path:
    """A dyr file of records whose unit id is 1."""
    path.write_text("".join(f"{r.bus} '{r.model}' 1 {' '.join(r.values)} /\n" for r in records))
    return path


def main() -> None:
    times = np.arange(0.02, HORIZON_S, 0.05)
    for model in (record.model for record in read_dyr(FOLDER / "models.dyr")):
        with tempfile.TemporaryDirectory() as folder:
            job = {
                "raw": str(load_grid("kundur").raw),
                "dyr": str(write_dyr(model, Path(folder) / "grid.dyr", for_andes=True)),
                "faults": [(FAULT_BUS, CLEAR_S)],
                "fault_x_pu": FAULT_X_PU,
                "horizon_s": HORIZON_S,
                "step_s": 0.002,
                "trace": True,
            }
            trace = run_peer("peer_andes.py", job)[0]["trace"]
        columns = {name: np.interp(times, trace["time_s"], v).round(6) for name, v in trace.items()}
        write_csv(FOLDER / f"{model.lower()}.csv", columns)


if __name__ == "__main__":
    main()
