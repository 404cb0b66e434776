"""Finds a PMU export's frame rate, and the frame of each row."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.support.arrays import Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.clock import read_seconds
from tsabench_hub.userdata.header import PmuExport
from tsabench_hub.userdata.table import Table

RATES_HZ = (10, 240)
SHORTEST_RECORD_S = 1.0
_SLACK, _MOST_JITTER = 1.02, 0.3
_SAME_INSTANT, _MOST_REPEATS = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Timebase:
    """The table's rows in order of time, and their frames, which count those that are absent."""

    table: Table
    keys: list[str]
    """The columns that give the time."""
    unit: str
    rows: Ints
    frames: Ints
    rate_hz: float


def read_timebase(export: PmuExport) -> Timebase:
    """Refuses a record that is not evenly spaced at a PMU's rate."""
    table = export.table
    if len(table) < 4:
        raise TsabenchError(f"{table.path}: {len(table)} rows are too few.")
    seconds, keys, unit = read_seconds(export)
    rows = np.arange(len(table))[:: 1 if np.median(np.diff(seconds)) >= 0 else -1]
    rows = rows[_one_a_frame(table, seconds[rows], rows)]
    steps = np.diff(seconds[rows])
    usual = steps[steps < 1.4 * np.median(steps)].mean()
    if not RATES_HZ[0] / _SLACK <= 1 / usual <= RATES_HZ[1] * _SLACK:
        raise TsabenchError(
            f"{table.path}: with its times in {unit}, the record has {1 / usual:.3g} frames a "
            f"second, and {RATES_HZ[0]} to {RATES_HZ[1]} are needed."
        )
    counts = np.rint(steps / usual).clip(max=1e12)
    uneven = (np.abs(steps / usual - counts) > _MOST_JITTER) & (counts < 20) | (counts < 1)
    for k in np.flatnonzero(uneven)[:1]:
        raise TsabenchError(
            f"{table.place(rows[k + 1])}: the frames are not evenly spaced: this one comes "
            f"{steps[k]:.4g} s after the last, where {usual:.4g} s is usual."
        )
    rate_hz = counts[counts < 20].sum() / steps[counts < 20].sum()
    rate_hz = float(round(rate_hz) if abs(rate_hz / round(rate_hz) - 1) < 0.002 else rate_hz)
    frames = np.append(0, counts.cumsum()).astype(np.int64)
    if frames[-1] + 1 < SHORTEST_RECORD_S * rate_hz:
        raise TsabenchError(f"{table.path}: the record is shorter than {SHORTEST_RECORD_S:g} s.")
    return Timebase(table, keys, unit, rows, frames, rate_hz)


def _one_a_frame(table: Table, seconds: Floats, rows: Ints) -> Ints:
    """Simulators write a switching instant twice: before it and after. The later row is kept.

    If that instant lies between two frames, neither is.
    """
    steps = np.diff(seconds)
    usual = np.median(steps)
    repeats = np.abs(steps) <= _SAME_INSTANT * usual
    wrong = ~repeats & (steps <= 0) | repeats & (repeats.mean() > _MOST_REPEATS)
    for k in np.flatnonzero(wrong)[:1]:
        raise TsabenchError(
            f"{table.place(rows[k + 1])}: the time repeats or goes back. Each frame needs one row, "
            "in order, with a column for each channel and its time to the millisecond. "
            "Spreadsheets often drop the decimals."
        )
    kept = np.flatnonzero(np.append(~repeats, True))
    switched = np.append(False, repeats)[kept[1:-1]]
    between = switched & (seconds[kept[2:]] - seconds[kept[:-2]] < (1 + _MOST_JITTER) * usual)
    return np.delete(kept, 1 + np.flatnonzero(between))
