"""Finds the oscillation modes of a measured record, apart from its steps, trends and noise."""

import math
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from tsabench_hub.signals.fitting import Sinusoid, clear_sinusoids
from tsabench_hub.signals.windows import fitting_windows
from tsabench_hub.support.arrays import Floats

_UNDAMPED_BELOW = 0.01
_MOST_COMPONENTS, _MOST_OVERLAP, _SURE_MARGIN = 4, 0.5, 30.0
_LEAST_OF_LARGEST, _SIDEBAND_ENERGY = 0.02, 0.05


@dataclass(frozen=True)
class MeasuredMode:
    """A mode, and the window of the record in which it was fitted."""

    frequency_hz: float
    damping_ratio: float
    undamped: bool
    """Whether it is sustained or growing: its damping ratio is below 1%."""
    amplitude: float
    """Its peak in the window, in the channel where it is largest."""
    start_s: float
    end_s: float


def measured_modes(signals: Floats, rate_hz: float, resolution: float = 0.0) -> list[MeasuredMode]:
    """The modes of channels [channel, frame]: undamped ones first, and then by their energy.

    Rounding a drifting signal makes a ripple, so no mode smaller than `resolution` is believed.
    """
    if np.ptp(signals) <= resolution:
        return []
    with threadpool_limits(1, "blas"):  # On such small matrices, threads only wait for each other.
        return _modes(signals, rate_hz, resolution)


def _modes(signals: Floats, rate_hz: float, resolution: float) -> list[MeasuredMode]:
    sample = signals[:, :: 1 + signals.size // 10**6]
    shapes = np.linalg.svd(sample, full_matrices=False)[0][:, :_MOST_COMPONENTS]

    def described(fit: Sinusoid, window: slice) -> MeasuredMode:
        amplitude, ratio = float(np.abs(shapes @ fit.peaks).max()), fit.damping_ratio
        span_s = (window.start / rate_hz, window.stop / rate_hz)
        return MeasuredMode(fit.frequency_hz, ratio, ratio < _UNDAMPED_BELOW, amplitude, *span_s)

    fits = sorted(_believed(shapes.T @ signals, rate_hz), key=lambda pair: -_evidence(pair[0]))
    energies: dict[MeasuredMode, float] = {}
    for fit, window in fits:
        mode = described(fit, window)
        if not any(_repeats(mode, known, fit.energy / energies[known]) for known in energies):
            energies[mode] = fit.energy
    least = max([resolution, *(_LEAST_OF_LARGEST * mode.amplitude for mode in energies)])
    modes = (mode for mode in energies if mode.amplitude > least)
    return sorted(modes, key=lambda mode: (not mode.undamped, -energies[mode]))


def _believed(signals: Floats, rate_hz: float) -> list[tuple[Sinusoid, slice]]:
    """Of windows that overlap, the best explained counts whole, and the others where sure."""
    windows = fitting_windows(signals, rate_hz)
    fitted = [(clear_sinusoids(signals[:, window], rate_hz), window) for window in windows]
    covered, believed = np.zeros(signals.shape[1], bool), []
    for fits, window in sorted(fitted, key=lambda pair: -sum(map(_evidence, pair[0]))):
        first = covered[window].mean() < _MOST_OVERLAP
        believed += [(fit, window) for fit in fits if first or fit.margin > _SURE_MARGIN]
        covered[window] |= first and bool(fits)
    return believed


def _evidence(fit: Sinusoid) -> float:
    return math.log1p(fit.margin) * math.sqrt(fit.energy)


def _repeats(mode: MeasuredMode, known: MeasuredMode, energy_ratio: float) -> bool:
    """Whether a mode is another window's estimate of a known one, or a ripple in its envelope."""
    ratio = max(abs(known.damping_ratio), abs(mode.damping_ratio))
    if abs(mode.frequency_hz - known.frequency_hz) > 0.04 + ratio * known.frequency_hz:
        return False
    if (mode.start_s, mode.end_s) == (known.start_s, known.end_s):
        return energy_ratio < _SIDEBAND_ENERGY and ratio > _UNDAMPED_BELOW
    return mode.undamped == known.undamped or (known.undamped and energy_ratio < _SIDEBAND_ENERGY)
