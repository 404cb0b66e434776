"""Fits one window of a record with damped sinusoids, and keeps those that stand out from noise."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.signals.angles import detrend
from tsabench_hub.signals.ringdown import decimate, frequency_and_damping, pencil_poles
from tsabench_hub.support.arrays import Bools, Complexes, Floats

BAND_HZ = (0.1, 2.5)
# Beyond these, a pair of poles describes a settling or a run-away, and not an oscillation.
_DAMPING_RATIOS, _LEAST_CYCLES = (-0.15, 0.3), 2.5
_MOST_POLES, _NEAR_HZ = 26, 0.3
_LEAST_CLARITY, _A_NEIGHBOUR, _A_SETTLING = 6.0, 5.0, 6.0
_LONG_WINDOW_S, _TIME_CONSTANTS_TO_DIE, _HEAVY_DAMPING, _OWN_SHARE = 30.0, 5.0, 0.18, 0.5
_SHIFT_S, _MOST_MOVE = 1.5, 0.06
_NOTHING = 1e-100


@dataclass(frozen=True, eq=False)
class Sinusoid:
    """One damped, sustained or growing sinusoid of a window."""

    frequency_hz: float
    damping_ratio: float
    peaks: Complexes
    """[channel]: its phasor where it is largest."""
    energy: float
    margin: float
    """How many times it is clearer than it must be. Clarity is its energy over the residual's."""


def clear_sinusoids(signals: Floats, rate_hz: float) -> list[Sinusoid]:
    """The matrix pencil's poles that ring and are clear. The unclear leave the fit one by one."""
    signals, duration_s = detrend(signals), signals.shape[1] / rate_hz
    poles = _poles(signals, rate_hz)
    hertz, ratio = frequency_and_damping(poles)
    rings = (_DAMPING_RATIOS[0] < ratio) & (ratio < _DAMPING_RATIOS[1])
    rings &= hertz > max(BAND_HZ[0], _LEAST_CYCLES / duration_s)
    kept = rings | (hertz < 2 * BAND_HZ[0]) | (ratio > 0)
    repeatable = _repeatable(poles, rings, signals, rate_hz)
    # The full frame rate is used from here on, at which an aliased pole explains nothing.
    time_s = np.arange(signals.shape[1])[:, None] / rate_hz
    waves = np.exp(poles * (time_s - duration_s * (poles.real > 0)))  # Each peaks at 1.
    found: dict[int, Sinusoid] = {}
    while (judged := np.flatnonzero(rings & kept)).size:
        peaks, own, residual = _regress(signals, waves, kept)
        energy = ((waves[..., None] * peaks).real ** 2).sum(axis=(0, 2)).clip(min=_NOTHING)
        share = (own / energy)[judged]
        needed = _clarity_needed(poles[judged], poles[kept & ~rings], share, duration_s)
        needed[repeatable[judged]] = _LEAST_CLARITY
        margin = own[judged] / _unexplained(residual, poles[judged], rate_hz) / needed
        clear = margin >= 1
        for k, m in zip(judged.tolist(), margin, strict=True):
            if m >= 1 and hertz[k] <= BAND_HZ[1] and (clear.all() or repeatable[k]):
                fit = Sinusoid(float(hertz[k]), float(ratio[k]), peaks[k], energy[k], m)
                found.setdefault(k, fit)
        if clear.all():
            break
        kept[judged[~clear][own[judged[~clear]].argmin()]] = False
    return list(found.values())


def _poles(signals: Floats, rate_hz: float) -> Complexes:
    """In radians per second, and one of each conjugate pair."""
    samples, working_hz = decimate(signals, rate_hz)
    poles = pencil_poles(samples, _MOST_POLES).astype(complex)
    return np.log(poles[(poles.imag >= 0) & (np.abs(poles) > 1e-6)]) * working_hz


def _repeatable(poles: Complexes, rings: Bools, signals: Floats, rate_hz: float) -> Bools:
    """Which poles die out in the window, and are found again without its start.

    A large grid's modes lie too close for any to be clear alone, but they do not move.
    """
    duration_s = signals.shape[1] / rate_hz
    dying = rings & (-poles.real * duration_s > _TIME_CONSTANTS_TO_DIE)
    if not dying.any() or duration_s < 4 * _SHIFT_S:
        return np.zeros(len(poles), bool)
    later = _poles(signals[:, round(_SHIFT_S * rate_hz) :], rate_hz)
    moved = np.abs(poles[:, None] - later).min(axis=1, initial=np.inf)
    return dying & (moved < _MOST_MOVE * -poles.real)


def _clarity_needed(
    poles: Complexes, others: Complexes, own_share: Floats, duration_s: float
) -> Floats:
    """More is asked of a pole that looks like those with which the pencil fits other things."""
    hertz, ratio = frequency_and_damping(poles)
    # Noise that excites a mode is fitted by a cluster of poles, or in a short window by one.
    neighbours = (np.abs(hertz - hertz[:, None]) < _NEAR_HZ).sum(axis=1) - 1
    outlasts = -poles.real * duration_s < _TIME_CONSTANTS_TO_DIE
    brevity = np.where(outlasts, np.clip(_LONG_WINDOW_S / duration_s, 1, 4) ** 2, 1)
    # A corner or a trend is fitted by several poles that hardly ring, and that cancel each other.
    settlings = (frequency_and_damping(others)[0] > BAND_HZ[0] / 2).sum()
    corner = _A_SETTLING**settlings * (1 + (ratio / _HEAVY_DAMPING) ** 6)
    cancelling = (_OWN_SHARE / own_share.clip(1e-9, _OWN_SHARE)) ** 4
    return _LEAST_CLARITY * _A_NEIGHBOUR**neighbours * brevity * corner * cancelling


def _regress(signals: Floats, waves: Complexes, kept: Bools) -> tuple[Complexes, Floats, Floats]:
    """Least squares on the kept waves and a line.

    Returns the phasors [wave, channel], the energy that only each wave explains, and the residual.
    """
    frames, count = waves.shape
    pairs = np.stack([waves.real, waves.imag], axis=2) * kept[:, None]
    sizes = np.abs(pairs).max(axis=0).clip(min=1e-14)  # A double real pole has a tiny sine.
    line = np.vander(np.linspace(-1, 1, frames), 2)
    basis = np.hstack([(pairs / sizes).reshape(frames, -1), line])
    inverse = np.linalg.inv(basis.T @ basis + 1e-11 * frames * np.eye(basis.shape[1]))
    factors = inverse @ (basis.T @ signals.T)
    own = factors[:-2].reshape(count, 2, -1)
    blocks = inverse[:-2, :-2].reshape(count, 2, count, 2)[np.arange(count), :, np.arange(count)]
    energy = (own * np.linalg.solve(blocks, own)).sum(axis=(1, 2))
    cosine, sine = (own / sizes[..., None]).transpose(1, 0, 2)
    return cosine - 1j * sine, energy, signals - (basis @ factors).T


def _unexplained(residual: Floats, poles: Complexes, rate_hz: float) -> Floats:
    """The residual's energy near each pole's frequency, for as long as that pole rings.

    A random walk has most of its energy in its few slowest waves, but its steps are white noise.
    So for a slow pole the residual is also weighed as steps are, and the larger energy counts.
    """
    frames = residual.shape[1]
    time_s, hertz = np.arange(frames) / rate_hz, np.fft.rfftfreq(frames, 1 / rate_hz)
    found = []
    for pole in poles:
        lasting = np.exp(pole.real / 4 * (time_s - time_s[-1] * (pole.real > 0)))
        power = 2 * (np.abs(np.fft.rfft(residual * lasting)) ** 2).sum(axis=0) / frames
        width_hz = max(_NEAR_HZ + abs(pole.real) / np.pi, 6 * hertz[1])
        near = np.abs(hertz - (own_hz := pole.imag / (2 * np.pi))) < width_hz
        as_steps = power[near] @ (hertz[near] / own_hz) ** 2 if own_hz < _NEAR_HZ else 0
        found.append(max(power[near].sum(), as_steps))
    return np.maximum(found, _NOTHING)
