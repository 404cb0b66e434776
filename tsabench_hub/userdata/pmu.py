"""Reads a user's PMU export as evenly spaced, unwrapped voltage angles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.userdata.channels import (
    named_channels,
    other_phases,
    refuse_other_quantities,
    titled_channels,
)
from tsabench_hub.userdata.dropouts import Gap, measured, resolution, short_gaps
from tsabench_hub.userdata.header import read_export
from tsabench_hub.userdata.timebase import read_timebase
from tsabench_hub.userdata.titles import stated_units

MOST_VALUES = 50_000_000


@dataclass(frozen=True, eq=False)
class PmuRecord:
    """The angles of a file, and what in it was taken as what."""

    path: Path
    channels: list[str]
    chosen_by: str
    """Why these columns were taken as angles."""
    left_out: dict[str, str]
    """Each other column's title, with the reason."""
    time_columns: list[str]
    time_unit: str
    repeated_rows: int
    """Rows that were dropped since a later one has the same time."""
    rate_hz: float
    unit: str | None
    """None if nothing in the file depends on it."""
    angles: Floats
    """[channel, frame], in the file's own unit."""
    resolution: float
    gaps: list[Gap]


def read_pmu_record(
    path: Path,
    unit: str | None = None,
    channels: Sequence[str] = (),
    time_column: str | None = None,
) -> PmuRecord:
    """Read a record, fill its short drop-outs, and refuse long ones."""
    export = read_export(path, time_column)
    table, timebase = export.table, read_timebase(export)
    rows, frames = timebase.rows, timebase.frames
    short_gaps(timebase, np.arange(len(rows)), None)
    candidates = [key for key in table.columns if key not in timebase.keys]
    if channels:
        keys, chosen_by = named_channels(export, candidates, channels), "named by --channel"
        left_out = dict.fromkeys(sorted({*candidates} - {*keys}), "--channel does not name it")
    else:
        keys, left_out, titled = titled_channels(export, candidates)
        chosen_by = "titled as angles" if titled else "no title or value says otherwise"
    if (frames[-1] + 1) * len(keys) > MOST_VALUES:
        raise TsabenchError(f"{path}: the record passes the limit of {MOST_VALUES:,} values.")
    titles = [table.titles[key] for key in keys]
    columns = [table.numbers(key)[rows] for key in keys]
    known = [measured(column, timebase.rate_hz) for column in columns]
    values = [column[own] for column, own in zip(columns, known, strict=True)]
    with located(path):
        if not channels:
            refuse_other_quantities(dict(zip(titles, values, strict=True)), titled)
        unit = unit or _unit([export.headings[key] for key in keys], values)
    gaps = [short_gaps(timebase, own, title) for own, title in zip(known, titles, strict=True)]
    period, every = 2 * np.pi if unit == "radians" else 360, np.arange(frames[-1] + 1)
    angles = np.array(
        [
            np.interp(every, frames[own], np.unwrap(channel, period=period))
            for own, channel in zip(known, values, strict=True)
        ]
    )
    in_degrees = unit == "degrees" or (unit is None and np.abs(angles[:, 0]).max() > 2 * np.pi)
    phases = {} if channels else other_phases(titles, np.radians(angles) if in_degrees else angles)
    left_out |= {keys[k]: f"it is another phase of {titles[first]}" for k, first in phases.items()}
    kept = [k for k in range(len(keys)) if k not in phases]
    return PmuRecord(
        path=path,
        channels=[titles[k] for k in kept],
        chosen_by=chosen_by,
        left_out={title: left_out[key] for key, title in table.titles.items() if key in left_out},
        time_columns=[table.titles[key] for key in timebase.keys],
        time_unit=timebase.unit,
        repeated_rows=len(table) - len(rows),
        rate_hz=timebase.rate_hz,
        unit=unit,
        angles=angles[kept],
        resolution=min(resolution(values[k]) for k in kept),
        gaps=[gap for k in kept for gap in gaps[k]],
    )


def _unit(headings: list[str], channels: list[Floats]) -> str | None:
    """From the headings, or from how the angles wrap. Angles that never jump need no unit."""
    named = {unit for heading in headings for unit in stated_units(heading)}
    if len(named) > 1:
        raise TsabenchError("some columns are in degrees and some in radians. Use one unit.")
    steps = np.abs(np.concatenate([np.diff(channel) for channel in channels]))
    jumps = steps[steps > np.pi]
    if named == {"radians"} and (jumps > 180).any():
        raise TsabenchError(
            "the titles say radians, but the angles wrap like degrees. Give --unit."
        )
    if not len(jumps):
        return named.pop() if named else None
    within_a_turn = max(np.abs(channel).max(initial=0) for channel in channels) < 2 * np.pi + 0.01
    wrap_like_radians = within_a_turn and abs(np.median(jumps) - 2 * np.pi) < 1
    if named == {"degrees"} and wrap_like_radians:
        raise TsabenchError(
            "the titles say degrees, but the angles wrap like radians. Give --unit."
        )
    if not named and within_a_turn and not wrap_like_radians:
        raise TsabenchError(
            "the angles jump, by a step in degrees or by a wrap in radians. Give --unit."
        )
    return named.pop() if named else "radians" if wrap_like_radians else "degrees"
