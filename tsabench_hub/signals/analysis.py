"""What `tsabench augment` finds in PMU records: the variants, the dominant mode and MMD."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.signals.angles import augment, correlation, detrend
from tsabench_hub.signals.mmd import MmdTest, mmd_test
from tsabench_hub.signals.records import Record
from tsabench_hub.signals.ringdown import matrix_pencil, strongest_in
from tsabench_hub.support.arrays import Floats

LEAST_SIGNALS, _MOST_SIGNALS = 20, 4000
_BAND_HZ = (0.1, 2.5)
_ALPHA_AT_60_HZ = 2000.0
_WINDOW_S = 400 / 60
_RINGDOWN_S, _LEAST_RINGDOWN_S, _FAULT_S = 20.0, 5.0, 0.5
_LEAST_SHARE, _SLOW_DEGREE = 0.3, 4


@dataclass(frozen=True)
class DominantMode:
    """The strongest oscillation of the record's largest ringdown."""

    frequency_hz: float
    damping_ratio: float
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Analysis:
    """A record's signals [channel, frame], in its own unit."""

    record: Record
    detrended: Floats
    vmd: Floats
    correlation: Floats
    mode: DominantMode | None


def analyse(record: Record, inertias: list[float] | None) -> Analysis:
    """Both variants of a record, and its dominant mode by the matrix pencil."""
    # Angles of unknown unit never jump by more than pi, so unwrapping leaves them as they are.
    scale = np.pi / 180 if record.unit == "degrees" else 1.0
    alpha = _ALPHA_AT_60_HZ * (record.rate_hz / 60) ** 2  # The same bandwidth in hertz.
    signals = augment(record.angles * scale, inertias, alpha=alpha)
    original, variant = signals.original / scale, signals.vmd / scale
    moving = np.ptp(original) > 1e-9 * np.abs(record.angles).max()
    mode = _dominant_mode(original, record.rate_hz) if moving else None
    return Analysis(record, original, variant, correlation(original, variant), mode)


def compare_variants(analyses: list[Analysis]) -> tuple[MmdTest | None, int]:
    """The paired MMD test, if there are enough signals, and their number.

    A signal is one channel over 6.7 s, or over the shortest record. Only records at the first
    one's frame rate take part.
    """
    alike = [a for a in analyses if a.record.rate_hz == analyses[0].record.rate_hz]
    size = min(round(_WINDOW_S * alike[0].record.rate_hz), *(a.vmd.shape[1] for a in alike))

    def windows(signals: list[Floats]) -> Floats:
        whole = np.vstack([x[:, : x.shape[1] // size * size].reshape(-1, size) for x in signals])
        return detrend(whole[:: -(-len(whole) // _MOST_SIGNALS)])

    first, second = windows([a.detrended for a in alike]), windows([a.vmd for a in alike])
    return mmd_test(first, second, paired=True) if len(first) >= LEAST_SIGNALS else None, len(first)


def _dominant_mode(signals: Floats, rate_hz: float) -> DominantMode | None:
    """A free ringdown starts after its disturbance, so the fit starts just after the onset."""
    frames, lag = signals.shape[1], round(0.3 * rate_hz)
    bend = signals[:, 2 * lag :] - 2 * signals[:, lag:-lag] + signals[:, : -2 * lag]
    activity = np.linalg.norm(bend, axis=0)
    peak, longest = int(activity.argmax()), round(_RINGDOWN_S * rate_hz)
    earliest = max(peak - longest // 2, 0)
    onset = earliest + int(np.argmax(activity[earliest:] >= activity[peak] / 2)) + 2 * lag
    start = min(onset + round(_FAULT_S * rate_hz), frames - round(_LEAST_RINGDOWN_S * rate_hz))
    start = max(start, 0)
    window = signals[:, start : start + longest]
    mode = strongest_in(_BAND_HZ, matrix_pencil(window, rate_hz))
    # A sagging frequency bends the angle by far more than any swing, so that is left out.
    slow = np.polynomial.legendre.legvander(np.linspace(-1, 1, window.shape[1]), _SLOW_DEGREE)
    swings = window.T - slow @ np.linalg.lstsq(slow, window.T)[0]
    if mode is None or mode.energy < _LEAST_SHARE * (swings**2).sum():
        return None
    end = start + window.shape[1]
    return DominantMode(mode.frequency_hz, mode.damping_ratio, start / rate_hz, end / rate_hz)
