"""What `tsabench augment` finds in PMU records: the variants, the modes and MMD."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.signals.angles import augment, correlation, detrend
from tsabench_hub.signals.mmd import MmdTest, mmd_test
from tsabench_hub.signals.oscillations import MeasuredMode, measured_modes
from tsabench_hub.support.arrays import Floats
from tsabench_hub.userdata.pmu import PmuRecord

LEAST_SIGNALS, _MOST_SIGNALS = 20, 4000
_ALPHA_AT_60_HZ = 2000.0
_WINDOW_S = 400 / 60
_CANCELLED_BELOW = 0.05


@dataclass(frozen=True, eq=False)
class Analysis:
    """A record's signals [channel, frame], in its own unit."""

    record: PmuRecord
    centred: bool
    """Whether the channels' mean was subtracted, and not each one's line."""
    detrended: Floats
    vmd: Floats
    correlation: Floats
    modes: list[MeasuredMode]


def analyse(record: PmuRecord, inertias: list[float] | None) -> Analysis:
    """Both variants of a record, and its modes."""
    # Angles of unknown unit never jump by more than pi, so unwrapping leaves them as they are.
    scale = np.pi / 180 if record.unit == "degrees" else 1.0
    alpha = _ALPHA_AT_60_HZ * (record.rate_hz / 60) ** 2  # The same bandwidth in hertz.
    # Islands drift apart, and VMD would take the ends of so steep a line for a swing.
    own = detrend(record.angles)
    angles, centred = own * scale, len(record.channels) > 1

    def modes_of(signals: Floats) -> list[MeasuredMode]:
        return measured_modes(signals, record.rate_hz, record.resolution)

    signals = augment(angles, inertias, alpha=alpha)
    modes = modes_of(signals.original / scale)
    # Channels from one place swing as one, so their mean would take the swing away.
    if centred and (not modes or np.std(signals.original / scale) < _CANCELLED_BELOW * own.std()):
        shared = modes_of(own)
        if _largest(modes) < _CANCELLED_BELOW * _largest(shared):
            signals, modes, centred = augment(angles[:, None], alpha=alpha), shared, False
    original, variant = (x.reshape(angles.shape) / scale for x in (signals.original, signals.vmd))
    return Analysis(record, centred, original, variant, correlation(original, variant), modes)


def _largest(modes: list[MeasuredMode]) -> float:
    return max((mode.amplitude for mode in modes), default=0.0)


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
