"""Finds the frames that a PMU record has lost."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.support.arrays import Bools, Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.timebase import Timebase

LONGEST_GAP_S = 0.25
_PLACEHOLDERS = (0, 999, -999, 9999, -9999, 99999, -99999, -32768)


@dataclass(frozen=True)
class Gap:
    """A drop-out that was filled."""

    channel: str
    start_s: float
    frames: int


def measured(values: Floats, rate_hz: float) -> Ints:
    """The positions of a channel's values that are neither missing, placeholders nor stale."""
    lost = _placeholders(values) | _frozen(values)
    lost[: _frames_at_rest(values, rate_hz)] = False
    return np.flatnonzero(np.isfinite(values) & ~lost)


def short_gaps(timebase: Timebase, known: Ints, channel: str | None) -> list[Gap]:
    """The gaps in a channel's `known` positions, or else in the rows. Long ones are refused."""
    frames, rate_hz = timebase.frames, timebase.rate_hz
    edges = np.concatenate([[-1], frames[known], [frames[-1] + 1]])
    starts, lengths = edges[:-1] + 1, np.diff(edges) - 1
    for k in np.flatnonzero(lengths > LONGEST_GAP_S * rate_hz)[:1]:
        table, row = timebase.table, int(timebase.rows[known[k - 1] if k else 0])
        what = f"{channel} is missing or frozen" if channel else "rows are missing"
        raise TsabenchError(
            f"{table.place(row)}: {what} for {lengths[k] / rate_hz:.3g} s after the time "
            f"{table.text(timebase.keys[0])[row]}. Only drop-outs up to {LONGEST_GAP_S:g} s are "
            "filled: cut the record there, or leave a channel out with --channel."
        )
    gaps = zip(starts[lengths > 0], lengths[lengths > 0], strict=True)
    return [Gap(channel or "", float(start / rate_hz), int(length)) for start, length in gaps]


def resolution(values: Floats) -> float:
    """The step to which a channel seems to be rounded. It is infinite if the channel is a line."""
    bends = np.abs(np.diff(values, 2))
    return float(bends[bends > 1e-9].min(initial=np.inf))


def _frames_at_rest(values: Floats, rate_hz: float) -> int:
    """The zeros with which a simulated deviation starts. In a noisy channel, they are lost frames.

    Each difference enlarges noise, and shrinks a smooth signal.
    """
    count = int(np.argmax(values != 0))
    later = values[count:][np.isfinite(values[count:])]
    if count <= LONGEST_GAP_S * rate_hz or len(later) < 5:
        return 0
    second, fourth = (np.quantile(np.abs(np.diff(later, n)), [0.5, 0.9]) for n in (2, 4))
    return count if (fourth <= second).any() else 0


def _placeholders(values: Floats) -> Bools:
    """Stretches of 0, 9999 and the like that a signal jumps into and out of: lost frames."""
    suspect = np.isin(values, _PLACEHOLDERS)
    real = np.flatnonzero(np.isfinite(values) & ~suspect)
    if len(real) < 3 or not suspect.any():
        return np.zeros(len(values), bool)
    steps = np.abs(np.diff(values[real]))
    usual = max(np.quantile(steps, 0.9), steps[steps > 0].min() if steps.any() else 0)
    following = np.searchsorted(real, np.arange(len(values)))
    before, after = (values[real[(following + side).clip(0, len(real) - 1)]] for side in (-1, 0))
    return suspect & (np.minimum(np.abs(values - before), np.abs(values - after)) > 10 * usual)


def _frozen(values: Floats) -> Bools:
    """Three or more repeats of a value at which a moving signal stopped dead: stale frames."""
    steps = np.abs(np.diff(values, prepend=values[0]))
    repeats = steps == 0
    held = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(values))))
    return repeats & (np.bincount(held)[held] > 3) & (steps[held] > 10 * resolution(values))
