"""Reads a user's PMU export: a time column and a column of angles for each channel."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsabench_hub.signals.timebase import frame_numbers, read_seconds
from tsabench_hub.support.arrays import Bools, Floats, Ints
from tsabench_hub.support.errors import TsabenchError, located, unknown
from tsabench_hub.userdata.formats import NoHeaderError, read_sheet
from tsabench_hub.userdata.reader import keyed_table
from tsabench_hub.userdata.table import Table, column_key

LONGEST_GAP_S = 0.25
SHORTEST_RECORD_S = 1.0
MOST_VALUES = 50_000_000
_TIME = re.compile(r"(t|time|time_?stamp|date_?/?_?time|sec(ond)?s?|utc|soc|epoch)([_(\[].{0,12})?")
_ANGLE = re.compile(
    r"angle|theta|θ|°|(?<![a-z])(v?ang|deg(rees?)?|rad(ians?)?)(?![a-z])|(?<![a-z])v[a-c1]?_a$"
)
_RATE = re.compile(r"(°|deg(rees?)?|rad(ians?)?)(/|_per_|_s$)")
_OTHER = re.compile(
    r"freq|rocof|df_?/?dt|magn|quality|speed|unnamed|(?<![a-z])(mag|vm|hz|pu|kv|mw|mvar|status|stat|flags?)(?![a-z])"
    r"|(?<![a-z])v[a-c1]?_m$|_df$"
    r"|^(id|index|frame|sample|row|no|n|#|f|date|notes?|comments?)$"
)
_UNITS = {
    "degrees": re.compile(r"°|(?<![a-z])deg"),
    "radians": re.compile(r"(?<![a-z])rad(ians?)?(?![a-z])"),
}
_PLACEHOLDERS = (0, 999, -999, 9999, -9999, 99999, -99999, -32768)


@dataclass(frozen=True)
class Gap:
    """A drop-out that was filled."""

    channel: str
    start_s: float
    frames: int


@dataclass(frozen=True, eq=False)
class Record:
    """Evenly spaced, unwrapped angles. `unit` is None if nothing in the file depends on it."""

    path: Path
    channels: list[str]
    ignored: list[str]
    rate_hz: float
    unit: str | None
    angles: Floats
    """[channel, frame], in the file's own unit."""
    gaps: list[Gap]


def read_record(
    path: Path,
    unit: str | None = None,
    channels: Sequence[str] = (),
    time_column: str | None = None,
) -> Record:
    """Read a record, fill its short drop-outs, and refuse long ones."""

    def time_key(keys: list[str]) -> str | None:
        if time_column:
            return next((key for key in keys if key == column_key(time_column)), None)
        return next((key for key in keys if _TIME.fullmatch(key) and not _ANGLE.search(key)), None)

    def is_header(keys: list[str]) -> bool:
        dated = any(re.search(r"\d:\d\d|\d\d[_/.]\d\d[_/.]\d\d", key) for key in keys)
        return bool(time_key(keys)) and sum(map(bool, keys)) > 1 and not dated

    try:
        table = keyed_table(read_sheet(path, lambda cells: is_header([*map(column_key, cells)])))
        if (time := time_key(list(table.columns))) is None:
            raise NoHeaderError(f"{path}: no time column was found.")
    except NoHeaderError as error:
        raise TsabenchError(
            f"{error} It needs a column called {time_column or 'time'}, and one for each channel. "
            "--time-column gives another name."
        ) from None
    table, units = _without_units_row(table)
    keys = _channel_keys(table, time, channels, units)
    if len(table) < 4:
        raise TsabenchError(f"{path}: {len(table)} rows are too few.")
    seconds = read_seconds(
        table, time, "date" if "date" in table.columns and time != "date" else None
    )
    rows = np.arange(len(table))[:: 1 if seconds[-1] >= seconds[0] else -1]
    frames, rate_hz = frame_numbers(table, seconds[rows], rows)
    if frames[-1] + 1 < SHORTEST_RECORD_S * rate_hz:
        raise TsabenchError(f"{path}: the record is shorter than {SHORTEST_RECORD_S:g} s.")

    def refuse_long_gaps(known: Ints, what: str) -> tuple[Ints, Ints]:
        """Where each gap starts and how long it is, given the rows that have a value."""
        edges = np.concatenate([[-1], frames[known], [frames[-1] + 1]])
        starts, lengths = edges[:-1] + 1, np.diff(edges) - 1
        for k in np.flatnonzero(lengths > LONGEST_GAP_S * rate_hz)[:1]:
            row = int(rows[known[k - 1] if k else 0])
            raise TsabenchError(
                f"{table.place(row)}: {what} for {lengths[k] / rate_hz:.3g} s after the time "
                f"{table.text(time)[row]}. Only drop-outs up to {LONGEST_GAP_S:g} s are filled: "
                "cut the record there, or leave a channel out with --channel."
            )
        return starts[lengths > 0], lengths[lengths > 0]

    refuse_long_gaps(np.arange(len(rows)), "rows are missing")
    if (frames[-1] + 1) * len(keys) > MOST_VALUES:
        raise TsabenchError(f"{path}: the record passes the limit of {MOST_VALUES:,} values.")
    values = np.array([table.numbers(key)[rows] for key in keys])
    known = [np.flatnonzero(np.isfinite(x) & ~_placeholders(x) & ~_frozen(x)) for x in values]
    present = [channel[k] for channel, k in zip(values, known, strict=True)]
    with located(path):
        unit = unit or _unit([f"{table.titles[k]} {units.get(k, '')}" for k in keys], present)
    if not channels:
        _refuse_other_quantities(table, keys, present)
    angles, gaps = np.empty((len(keys), frames[-1] + 1)), []
    for k, key in enumerate(keys):
        name = table.titles[key]
        found = zip(*refuse_long_gaps(known[k], f"{name} is missing or frozen"), strict=True)
        gaps += [Gap(name, float(start / rate_hz), int(length)) for start, length in found]
        unwrapped = np.unwrap(values[k, known[k]], period=2 * np.pi if unit == "radians" else 360)
        angles[k] = np.interp(np.arange(angles.shape[1]), frames[known[k]], unwrapped)
    ignored = [title for key, title in table.titles.items() if key not in (time, "date", *keys)]
    return Record(path, [table.titles[key] for key in keys], ignored, rate_hz, unit, angles, gaps)


def _without_units_row(table: Table) -> tuple[Table, dict[str, str]]:
    """A CSV's first row holds units if there is no digit in it. Returns the rest, and those."""
    if table.lines is None:
        return table, {}
    units = {key: column_key(column[0].as_py()) for key, column in table.columns.items()}
    if re.search(r"\d", "".join(units.values())):
        return table, {}
    return keyed_table(table.sheet.without_first(1)), units


def _channel_keys(
    table: Table, time: str, channels: Sequence[str], units: dict[str, str]
) -> list[str]:
    def says(pattern: re.Pattern[str], key: str) -> bool:
        return bool(pattern.search(key) or pattern.search(units.get(key, "")))

    others = [key for key in table.columns if key != time]
    for name in channels:
        if column_key(name) not in others:
            with located(table.path):
                raise unknown("channel", name, [table.titles[key] for key in others])
    others = [k for k in others if not says(_RATE, k)]
    plain = [
        k for k in others if not (says(_OTHER, k) or _TIME.fullmatch(k) or table.holds_words(k))
    ]
    keys = (
        [column_key(name) for name in channels] or [k for k in others if says(_ANGLE, k)] or plain
    )
    if not keys:
        raise TsabenchError(
            f"{table.path}: no column looks like an angle. Name them with --channel."
        )
    return list(dict.fromkeys(keys))


def _refuse_other_quantities(table: Table, keys: list[str], known: list[Floats]) -> None:
    """A column whose title says nothing may still be told from an angle by its values."""
    drifting = any(len(channel) and np.ptp(channel) > 180 for channel in known)
    for key, channel in zip(keys, known, strict=True):
        if not len(channel):
            continue
        level, span, untitled = abs(np.median(channel)), np.ptp(channel), not _ANGLE.search(key)
        signs = {
            "a dead channel": drifting and span == 0,
            "a frequency": untitled and min(abs(level - 50), abs(level - 60)) < 0.5 and span < 2,
            "a magnitude": untitled and level > max(720, 2 * span),
        }
        for kind in (kind for kind, seen in signs.items() if seen):
            raise TsabenchError(
                f"{table.path}: '{table.titles[key]}' looks like {kind}, not an angle. "
                "Name each angle column with --channel."
            )


def _placeholders(values: Floats) -> Bools:
    """Stretches of 0, 9999 and the like that a signal jumps into and out of: lost frames."""
    suspect = np.isin(values, _PLACEHOLDERS)
    real = np.flatnonzero(np.isfinite(values) & ~suspect)
    if len(real) < 3 or not suspect.any():
        return np.zeros(len(values), bool)
    usual = np.quantile(np.abs(np.diff(values[real])), 0.9)
    following = np.searchsorted(real, np.arange(len(values)))
    before, after = (values[real[(following + side).clip(0, len(real) - 1)]] for side in (-1, 0))
    return suspect & (np.minimum(np.abs(values - before), np.abs(values - after)) > 10 * usual)


def _frozen(values: Floats) -> Bools:
    """Three or more repeats of a value at which a moving signal stopped dead: stale frames."""
    steps, bends = np.abs(np.diff(values, prepend=values[0])), np.abs(np.diff(values, 2))
    resolution = bends[bends > 1e-9].min(initial=np.inf)
    repeats = steps == 0
    held = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(values))))
    return repeats & (np.bincount(held)[held] > 3) & (steps[held] > 10 * resolution)


def _unit(titles: list[str], channels: list[Floats]) -> str | None:
    """From the titles, or from how the angles wrap. Angles that never jump need no unit."""
    named = {
        unit for unit, mark in _UNITS.items() for title in titles if mark.search(title.lower())
    }
    if len(named) > 1:
        raise TsabenchError("some columns are in degrees and some in radians. Use one unit.")
    steps = np.abs(np.concatenate([np.diff(channel) for channel in channels]))
    jumps = steps[steps > np.pi]
    if named == {"radians"} and (jumps > 180).any():
        raise TsabenchError(
            "the titles say radians, but the angles wrap like degrees. Give --unit."
        )
    if named or not len(jumps):
        return named.pop() if named else None
    within_a_turn = max(np.ptp(channel) for channel in channels if len(channel)) < 2 * np.pi + 0.01
    return "radians" if within_a_turn else "degrees"
