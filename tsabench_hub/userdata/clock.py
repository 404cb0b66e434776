"""Turns a PMU export's time columns into seconds."""

import re
import warnings

import numpy as np

from tsabench_hub.support.arrays import Bools, Floats
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.header import PmuExport
from tsabench_hub.userdata.table import Table
from tsabench_hub.userdata.titles import is_fraction, words

# Each unit's seconds and its names. Only one of them can give a PMU's frame rate.
_UNITS = {
    "seconds": (1.0, "s|secs?|seconds?|soc"),
    "milliseconds": (1e-3, "ms|msecs?|millis(ec(ond)?s?)?"),
    "microseconds": (1e-6, "[uμ]s|usecs?|micros(ec(ond)?s?)?"),
    "nanoseconds": (1e-9, "ns|nanos(ec(ond)?s?)?"),
    "days": (86_400.0, "days?"),
    "minutes": (60.0, "min|minutes?"),
    "hours": (3600.0, "h|hours?"),
}
_UNSTATED = ("seconds", "milliseconds", "microseconds", "nanoseconds", "days")
_TIME_BASES = (1, 1e3, 1e6, 1e7, 2**24, 1e9)
_FRACTION = r"(?<=:\d\d)[.,](\d+)"


def read_seconds(export: PmuExport) -> tuple[Floats, list[str], str]:
    """Seconds from the first row, the keys of the columns that gave them, and their unit."""
    table, keys = export.table, [export.time]
    text = table.text(export.time).to_numpy()
    _refuse_missing(table, text == "")
    if ":" in text[0]:
        keys += ["date"] if "date" in table.columns and export.time != "date" else []
        seconds, unit = _timestamps(table, keys[::-1]), "timestamps"
    else:
        numbers = _counts(table, export.time)
        unit = _unit(export.headings[export.time], numbers)
        seconds = (numbers - numbers[0]) * _UNITS[unit][0]
    fraction = next((key for key in table.columns if is_fraction(key) and key not in keys), None)
    if fraction and not np.median(np.diff(seconds)):
        return seconds + _fractions(_counts(table, fraction), seconds), [*keys, fraction], unit
    return seconds, keys, unit


def _refuse_missing(table: Table, missing: Bools) -> None:
    for row in np.flatnonzero(missing)[:1]:
        raise TsabenchError(f"{table.place(int(row))}: the time is missing.")


def _counts(table: Table, key: str) -> Floats:
    _refuse_missing(table, ~np.isfinite(numbers := table.numbers(key)))
    return numbers


def _unit(heading: str, numbers: Floats) -> str:
    """The unit that the heading states, or else the one that gives a PMU's frame rate."""
    for unit, (_, names) in _UNITS.items():
        if re.search(rf"(?<!\S)({names})$", words(heading)):
            return unit
    step = np.abs(np.median(np.diff(numbers)))
    return next((u for u in _UNSTATED if 1 / 400 < step * _UNITS[u][0] < 1 / 9), "seconds")


def _fractions(counts: Floats, seconds: Floats) -> Floats:
    """IEEE C37.118's FRACSEC in seconds. Its time base shows where it wraps."""
    steps, ticks = np.diff(counts), np.diff(seconds)
    if not ticks.any():
        return np.zeros(len(counts))
    base = np.median((np.median(steps[ticks == 0]) - steps[ticks != 0]) / ticks[ticks != 0])
    base = next((known for known in _TIME_BASES if abs(base / known - 1) < 0.01), base)
    return counts / base if base > 0 else np.zeros(len(counts))


def _timestamps(table: Table, keys: list[str]) -> Floats:
    import pandas as pd

    text = table.text(keys[-1]).to_pandas()
    if len(keys) > 1 and ":" not in table.text(keys[0])[0].as_py():
        text = table.text(keys[0]).to_pandas() + " " + text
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
