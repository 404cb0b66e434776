"""Records ANDES's runs of a wind plant: `python -m benchmarks.converter_traces [PLANT ...]`.

The plants keep to what ANDES has right. Its WTTQA1 reverses the sign of both errors, and its WTARA1
mixes degrees with radians, so those two and WTPTA1 are not among them. Its REPCA1 limits
the change of an order rather than the order.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers import run_peer
from tsabench_hub.userdata.writer import write_csv

FOLDER = Path(__file__).parents[1] / "tests" / "dynamics" / "converters"
RAW = FOLDER / "plant.raw"
FAULT_BUS, CLEAR_S, FAULT_X_PU, HORIZON_S = 2, 0.2, 0.3, 2
_SHAFT_HZ = 1.8
_CONVERTER = "REGCA1 0 0.02 999 0.9 0.4 1.22 1.2 0.4 0.2 -1.3 0.02 0 100 -100 0.7"
_CONTROL = (
    "REECA1 0 {flags} {v_dip} 1.3 0 -0.05 0.05 2 1.1 -1.1 0 0.1 {hold} 0 0.05 0.6 -0.6 1.2 0.8 "
    "0.1 1 1.5 10 1 0.03 99 -99 1.2 0 {i_max} 0.04 "
    "0.2 1.1 0.4 1.2 0.6 1.3 0.8 1.4 0.2 1.1 0.4 1.2 0.6 1.3 0.8 1.4"
)
PLANTS = {
    "support": [_CONTROL.format(flags="0 0 0 0 0", v_dip=0.9, hold=0.5, i_max=1.0)],
    "power_factor": [_CONTROL.format(flags="1 0 0 0 1", v_dip=0, hold=0, i_max=1.3)],
    "plant": [
        _CONTROL.format(flags="0 0 0 0 0", v_dip=0, hold=0, i_max=1.3),
        "REPCA1 2 1 2 '1' 1 1 1 0.05 1 5 0.05 0.2 0 0.01 0.05 0 0.3 -0.3 0 0 9 -9 "
        "0.5 1 0.25 0 0 1 -1 2 -2 0.1 0 0",
    ],
    "shaft": [
        _CONTROL.format(flags="0 0 0 {p_flag} 0", v_dip=0, hold=0, i_max=0.85),
        "WTDTA1 4 0.5 0.8 {shaft} 1",
    ],
}
MODELS = {text.split()[0] for records in PLANTS.values() for text in records}


def write_dyr(plant: str, path: Path, for_andes: bool = False) -> Path:
    """ANDES takes the shaft's frequency in rad/s, and a bus with no model as infinite.

    It divides the power reference by the speed, which its PFLAG = 1 undoes.
    """
    shaft = _SHAFT_HZ * (math.tau if for_andes else 1)
    records = (
        text.format(shaft=shaft, p_flag=int(for_andes)).split(" ", 1)
        for text in [_CONVERTER, *PLANTS[plant]]
    )
    text = "".join(f"1 '{model}' 1 {values} /\n" for model, values in records)
    path.write_text(text + ("" if for_andes else "3 'GENCLS' 1 0 0 /\n"))
    return path


def main() -> None:
    job = {
        "raw": str(RAW),
        "fault_bus": FAULT_BUS,
        "clear_s": CLEAR_S,
        "fault_x_pu": FAULT_X_PU,
        "horizon_s": HORIZON_S,
        "step_s": 0.002,
    }
    names = sys.argv[1:] or list(PLANTS)
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(write_dyr(name, Path(folder, f"{name}.dyr"), True)) for name in names]
        runs = run_peer("peer_andes_converters.py", job | {"each_dyr": paths})
    times = np.arange(0.03, HORIZON_S, 0.05)
    for name, run in zip(names, runs, strict=True):
        columns = {title: np.interp(times, run["time_s"], v).round(6) for title, v in run.items()}
        write_csv(FOLDER / f"{name}.csv", columns)


if __name__ == "__main__":
    main()
