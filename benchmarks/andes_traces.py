"""Records ANDES's runs of the models with no PSS/E trace: `python -m benchmarks.andes_traces`.

Name models after it to record only those. The tests compare our runs with these records, and so
need no ANDES.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers import run_peer
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.devices.model import Role
from tsabench_hub.grid.network import DynamicRecord
from tsabench_hub.grid.psse.dyr import read_dyr
from tsabench_hub.userdata.writer import write_csv

FOLDER = Path(__file__).parents[1] / "tests" / "dynamics" / "andes"
FAULT_BUS, CLEAR_S, FAULT_X_PU, HORIZON_S = 6, 0.1, 0.02, 4
# ANDES's ESDC1A fails to start, and its EXDC2 multiplies by speed. While Efd > 0 these are equal.
_ANDES_TWINS = {"ESDC1A": "IEEEX1", "EXDC2": "ESDC2A", "EXDC1": "EXDC2"}
# It reads ESST1A's parameters in an order of its own.
_ANDES_ESST1A_ORDER = (0, 1, 2, 3, 4, 6, 5, 8, 7, 11, 12, 9, 10, 19, 18, 13, 14, 16, 17, 15)
# It multiplies KI and XL by a current on the system's base, which is a ninth of the machine's.
_ANDES_CURRENT_GAINS, _MBASE_OVER_SBASE = {"ESST3A": (12, 15), "ESST4B": (12, 15)}, 9
_PLAIN_EXCITER = ("0.2", "5", "50", "0.05", "-20", "20")


def write_dyr(model: str, path: Path, for_andes: bool = False) -> Path:
    """Kundur's machines with no controller but the model, at the first.

    A stabiliser is given an exciter to act on.
    """
    (new,) = (record for record in read_dyr(FOLDER / "models.dyr") if record.model == model)
    if for_andes and model == "ESST1A":
        new = replace(new, values=tuple(new.values[k] for k in _ANDES_ESST1A_ORDER))
    if for_andes:
        values = list(new.values)
        for k in _ANDES_CURRENT_GAINS.get(model, ()):
            values[k] = str(float(values[k]) / _MBASE_OVER_SBASE)
        new = replace(new, model=_ANDES_TWINS.get(model, model), values=tuple(values))
    stabiliser = known_models()[model].role is Role.STABILISER
    added = [replace(new, model="SEXS", values=_PLAIN_EXCITER), new] if stabiliser else [new]
    records = [*(r for r in load_grid("kundur").records if r.model == "GENROU"), *added]
    return write_records(records, path)


def write_records(records: list[DynamicRecord], path: Path) -> Path:
    """A dyr file of records whose unit id is 1."""
    path.write_text("".join(f"{r.bus} '{r.model}' 1 {' '.join(r.values)} /\n" for r in records))
    return path


def main() -> None:
    times = np.arange(0.02, HORIZON_S, 0.05)
    models = sys.argv[1:] or [record.model for record in read_dyr(FOLDER / "models.dyr")]
    job = {
        "raw": str(load_grid("kundur").raw),
        "faults": [(FAULT_BUS, CLEAR_S)],
        "fault_x_pu": FAULT_X_PU,
        "horizon_s": HORIZON_S,
        "step_s": 0.002,
        "trace": True,
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = [write_dyr(model, Path(folder, f"{model}.dyr"), for_andes=True) for model in models]
        runs = run_peer("peer_andes.py", job | {"each_dyr": list(map(str, paths))})
    for model, trace in zip(models, (run["trace"] for run in runs), strict=True):
        columns = {name: np.interp(times, trace["time_s"], v).round(6) for name, v in trace.items()}
        write_csv(FOLDER / f"{model.lower()}.csv", columns)


if __name__ == "__main__":
    main()
