"""Reads a PMU export's time column, and finds its frame rate."""

import warnings

import numpy as np
import pandas as pd

from tsabench_hub.support.arrays import Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.table import Table

RATES_HZ = (25, 120)
_SLACK = 1.02
_MOST_JITTER = 0.3
# Only one of these can give a PMU's frame rate: s, ms, us, ns, and a spreadsheet's days.
_SECONDS_A_UNIT = (1, 1e-3, 1e-6, 1e-9, 86_400)
_FRACTION = r"(?<=:\d\d)[.,](\d+)"


def read_seconds(table: Table, key: str, date_key: str | None) -> Floats:
    """Seconds from the first row, whether the column holds numbers or timestamps."""
    text = table.text(key).to_pandas()
    if len(empty := np.flatnonzero(text == "")):
        raise TsabenchError(f"{table.place(int(empty[0]))}: the time is missing.")
    if ":" not in text[0]:
        numbers = table.numbers(key)
        if len(empty := np.flatnonzero(~np.isfinite(numbers))):
            raise TsabenchError(f"{table.place(int(empty[0]))}: the time is missing.")
        step = np.abs(np.median(np.diff(numbers)))
        unit = next((unit for unit in _SECONDS_A_UNIT if 1 / 400 < step * unit < 1 / 10), 1)
        return (numbers - numbers[0]) * unit
    if date_key:
        text = table.text(date_key).to_pandas() + " " + text
    # Whole seconds repeat, so parsing each once is quick in any spelling.
    codes, stamps = pd.factorize(text.str.replace(_FRACTION, "", regex=True))
    fraction = ("0." + text.str.extract(_FRACTION)[0].fillna("0")).astype(float).to_numpy()
    readings = []
    for day_first in (False, True):
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(
                stamps, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
            )
        if parsed.isna().any():
            row = int(np.argmax(parsed.isna()[codes]))
            raise TsabenchError(f"{table.place(row)}: '{text[row][:40]}' is not a time.")
        readings.append(
            (parsed - parsed[0]).total_seconds().to_numpy()[codes] + fraction - fraction[0]
        )
    # The order of day and month matters only across midnight, where the wrong one skips a month.
    seconds = min(readings, key=np.ptp)
    return (
        np.unwrap(seconds, period=86_400)
        if np.ptp(seconds) > 86_000 and text.str.len().max() < 19
        else seconds
    )


def frame_numbers(table: Table, seconds: Floats, rows: Ints) -> tuple[Ints, float]:
    """Each row's frame, counting the frames that are absent, and the frames a second."""
    steps = np.diff(seconds)
    if len(stuck := np.flatnonzero(steps <= 0)):
        raise TsabenchError(
            f"{table.place(rows[stuck[0] + 1])}: the time repeats or goes back. "
            "Each frame needs one row, in order, with its time to the millisecond. "
            "Spreadsheets often drop the decimals."
        )
    usual = steps[steps < 1.4 * np.median(steps)].mean()
    if not RATES_HZ[0] / _SLACK <= 1 / usual <= RATES_HZ[1] * _SLACK:
        raise TsabenchError(
            f"{table.path}: the record has {1 / usual:.3g} frames a second, "
            f"and {RATES_HZ[0]} to {RATES_HZ[1]} are needed."
        )
    counts = np.rint(steps / usual)
    if len(
        uneven := np.flatnonzero(
            (np.abs(steps / usual - counts) > _MOST_JITTER) & (counts < 20) | (counts < 1)
        )
    ):
        raise TsabenchError(
            f"{table.place(rows[uneven[0] + 1])}: the frames are not evenly spaced: this one comes "
            f"{steps[uneven[0]]:.4g} s after the last, where {usual:.4g} s is usual."
        )
    rate_hz = counts.sum() / (seconds[-1] - seconds[0])
    whole = abs(rate_hz / round(rate_hz) - 1) < 0.002
    return np.append(0, counts.cumsum()).astype(np.int64), float(
        round(rate_hz) if whole else rate_hz
    )
