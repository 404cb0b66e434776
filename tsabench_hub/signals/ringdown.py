"""Frequency and damping from a ringdown, by Prony's method and by the matrix pencil."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsabench_hub.support.arrays import Array, Complexes, Floats

_WORKING_RATE_HZ = 10
_PRONY_ORDER = 6
_LONGEST_PENCIL = 100
_VALUES_A_FACTORISATION = 30_000
_MOST_POLES = 14
_WEAKEST_POLE = 1e-4
_ABOVE_NOISE = 3.0


@dataclass(frozen=True)
class Oscillation:
    """One damped sinusoid of a signal. `energy` is its sum of squares over the record."""

    frequency_hz: float
    damping_ratio: float
    energy: float


def frequency_and_damping(eigenvalues: Complexes) -> tuple[Floats, Floats]:
    """Hertz and damping ratios, from poles in radians per second."""
    return eigenvalues.imag / (2 * np.pi), -eigenvalues.real / np.abs(eigenvalues).clip(min=1e-300)


def prony(signal: Floats, rate_hz: float) -> list[Oscillation]:
    """The oscillations of one signal, by least-squares linear prediction."""
    samples, working_hz = decimate(signal[None], rate_hz)
    windows = sliding_window_view(samples[0], min(_PRONY_ORDER, samples.shape[1] // 2) + 1)
    factors = np.linalg.lstsq(windows[:, :-1], -windows[:, -1])[0]
    return _oscillations(np.roots([1, *factors[::-1]]), samples, working_hz, rate_hz)


def matrix_pencil(signals: Floats, rate_hz: float) -> list[Oscillation]:
    """The oscillations that channels [channel, time] share. The noise floor sets the order."""
    samples, working_hz = decimate(signals, rate_hz)
    return _oscillations(pencil_poles(samples), samples, working_hz, rate_hz)


def pencil_poles(samples: Floats, most: int = _MOST_POLES) -> Array:
    """The discrete-time poles of channels [channel, time], real ones too."""
    width = min(samples.shape[1] // 2, _LONGEST_PENCIL) + 1
    triangle: Any = np.zeros((0, width))
    windows = sliding_window_view(samples, width, axis=1)
    together = max(1, _VALUES_A_FACTORISATION // windows[0].size)
    for first in range(0, len(samples), together):  # A long record's Hankel matrix is never whole.
        triangle = np.linalg.qr(np.vstack([triangle, *windows[first : first + together]]), "r")
    _, strength, basis = np.linalg.svd(triangle, full_matrices=False)
    floor = max(_WEAKEST_POLE * strength[0], _ABOVE_NOISE * np.median(strength))
    basis = basis[: min(int((strength > floor).sum()), most)].T
    if basis.shape[1] < 2:
        return np.zeros(0, complex)
    return np.linalg.eigvals(np.linalg.lstsq(basis[:-1], basis[1:])[0])


def strongest_in(band_hz: tuple[float, float], found: list[Oscillation]) -> Oscillation | None:
    """The oscillation of most energy within a band."""
    inside = [mode for mode in found if band_hz[0] <= mode.frequency_hz <= band_hz[1]]
    return max(inside, key=lambda mode: mode.energy, default=None)


def papers_mode(strongest_modes: Floats, rate_hz: float, critical_hz: float) -> Oscillation | None:
    """The paper's estimate: Prony on the strongest VMD mode, nearest the critical frequency."""
    found = prony(strongest_modes[strongest_modes.var(axis=1).argmax()], rate_hz)
    return min(found, key=lambda mode: abs(mode.frequency_hz - critical_hz), default=None)


def decimate(signals: Floats, rate_hz: float) -> tuple[Floats, float]:
    """Block means. They keep every pole, and both methods are ill-conditioned at PMU rates."""
    block = max(1, min(int(rate_hz / _WORKING_RATE_HZ + 1e-6), signals.shape[1] // 30))
    blocks = signals.shape[1] // block
    return signals[:, : blocks * block].reshape(-1, blocks, block).mean(axis=2), rate_hz / block


def _oscillations(
    poles: Array, samples: Floats, working_hz: float, rate_hz: float
) -> list[Oscillation]:
    exponents = np.log(poles[poles != 0].astype(complex))
    if not len(exponents):
        return []
    time = np.arange(samples.shape[1])[:, None]
    shapes = np.exp(exponents * (time - time[-1] * (exponents.real > 0)))  # Each peaks at 1.
    amplitudes = np.linalg.lstsq(shapes, samples.T.astype(complex))[0]
    energy = 2 * (np.abs(amplitudes) ** 2).sum(axis=1) * (np.abs(shapes) ** 2).sum(axis=0)
    energy *= rate_hz / working_hz
    frequency_hz, damping = frequency_and_damping(exponents * working_hz)
    return [
        Oscillation(float(frequency_hz[k]), float(damping[k]), float(energy[k]))
        for k in np.flatnonzero((exponents.imag > 0) & (exponents.imag < 3.14))
    ]
