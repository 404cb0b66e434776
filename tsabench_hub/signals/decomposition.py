"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014), for batches of signals.

The spectrum of a mirrored signal is its DCT-II times a phase that no update changes, so the whole
iteration runs on real numbers.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct, idct

from tsabench_hub.support.arrays import Floats, Ints
from tsabench_hub.support.compilation import compiled_sums
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.threads import thread_pool
from tsabench_hub.userdata.arrays import finite_array

MOST_MODES = 100
_VALUES_A_SHARE = 20_000


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Modes in rising frequency."""

    modes: Floats
    """[..., mode, time]"""
    frequencies: Floats
    """[..., mode]: centre frequencies, in cycles per sample."""
    iterations: Ints


def vmd(
    signals: ArrayLike,
    modes: int = 5,
    alpha: float = 2000.0,
    *,
    tau: float = 0.0,
    pin_first: bool = False,
    tolerance: float = 1e-7,
    max_iterations: int = 500,
    workers: int | None = None,
) -> Decomposition:
    """Split each signal along the last axis into band-limited modes.

    `alpha` narrows the bands, and `tau` above zero forces the modes to add up to the signal.
    `pin_first` holds the first mode's centre at zero. Centres start at zero. Each signal is scaled
    to unit RMS while it is split, so `tolerance` is relative.
    """
    data = finite_array(signals, "signals", least_frames=2)
    if not (isinstance(modes, int | np.integer) and 1 <= modes <= MOST_MODES):
        raise TsabenchError(f"modes must be a whole number from 1 to {MOST_MODES}, not {modes}.")
    if not (0 < alpha < math.inf and 0 <= tau < 4 and tolerance >= 0 and max_iterations >= 1):
        raise TsabenchError(
            "VMD needs alpha > 0, 0 <= tau < 4, tolerance >= 0 and max_iterations >= 1."
        )
    *batch, frames = data.shape
    flat = data.reshape(-1, frames)
    found, centres = np.zeros((len(flat), modes, frames)), np.zeros((len(flat), modes))
    iterations = np.zeros(len(flat), np.int64)
    settings = (float(alpha), float(tau), bool(pin_first), float(tolerance), int(max_iterations))

    def split(share: slice) -> None:
        peak = np.abs(flat[share]).max(axis=1, keepdims=True)
        peak[peak == 0] = 1
        scaled = flat[share] / peak  # Squares of the raw values could overflow.
        rms = np.sqrt(np.mean(scaled**2, axis=1, keepdims=True)).clip(min=1e-30)
        _iterate(dct(scaled / rms), found[share], centres[share], iterations[share], *settings)
        order = np.argsort(centres[share], axis=1, kind="stable")
        each = np.arange(len(order))[:, None]
        centres[share] = centres[share][each, order]
        found[share] = idct(found[share][each, order], overwrite_x=True) * (peak * rms)[..., None]

    size = max(1, _VALUES_A_SHARE // frames)
    with thread_pool(worker_count(workers)) as pool:
        list(pool.map(split, [slice(k, k + size) for k in range(0, len(flat), size)]))
    return Decomposition(
        found.reshape(*batch, modes, frames),
        centres.reshape(*batch, modes),
        iterations.reshape(batch),
    )


@compiled_sums
def _iterate(
    spectra: Floats,
    modes: Floats,
    centres: Floats,
    iterations: Ints,
    alpha: float,
    tau: float,
    pin_first: bool,
    tolerance: float,
    max_iterations: int,
) -> None:
    frames = spectra.shape[1]
    frequency = np.arange(frames) / (2 * frames)
    for signal in range(len(spectra)):
        # What no mode explains yet, less half of the Lagrange multiplier.
        residual, half_multiplier = spectra[signal].copy(), np.zeros(frames)
        while iterations[signal] < max_iterations:
            iterations[signal] += 1
            change = 0.0
            for k in range(modes.shape[1]):
                mode, centre = modes[signal, k], centres[signal, k]
                power = moment = 0.0
                for n in range(frames):
                    offset = frequency[n] - centre
                    value = (residual[n] + mode[n]) / (1 + alpha * offset * offset)
                    step = value - mode[n]
                    mode[n] = value
                    residual[n] -= step
                    change += step * step
                    power += value * value
                    moment += frequency[n] * value * value
                if power > 0 and not (pin_first and k == 0):
                    centres[signal, k] = moment / power
            if tau > 0:
                for n in range(frames):
                    step = -tau / 2 * (residual[n] + half_multiplier[n])
                    half_multiplier[n] += step
                    residual[n] -= step
            if change / (2 * frames) <= tolerance:
                break
