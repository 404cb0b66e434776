"""Chooses the stretches of a record in which to look for modes.

A sum of damped sinusoids describes only a free response, so no window may span a disturbance.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsabench_hub.signals.angles import detrend
from tsabench_hub.signals.ringdown import decimate
from tsabench_hub.support.arrays import Floats

_LENGTHS_S, _SHORTEST_S = (30.0, 16.0, 8.0), 3.0
_DELAYS_S = (0.3, 1.0)  # Time for a fault to be cleared.
_MOST_DISTURBANCES, _SURPRISE, _LEAST_OF_LARGEST = 8, 8.0, 0.005
_MOST_STEADY, _BINS_COMPARED = 12, 21
_PREDICTOR_ORDER, _SWING_S = 10, 0.3
_UNSEEN_S = 2.0  # The predictor has too little past to notice a disturbance before this time.


def fitting_windows(signals: Floats, rate_hz: float) -> list[slice]:
    """Frames after each disturbance and the largest swing, and others that cover the record."""
    duration_s = signals.shape[1] / rate_hz
    onsets = disturbances_s(signals, rate_hz)
    ends = [*(onset - _DELAYS_S[0] for onset in onsets), duration_s]
    swing_s, spans = _largest_swing_s(signals, rate_hz), set()
    steady: list[float] = []
    for begin, end in zip([0.0, *onsets], ends, strict=True):
        starts = [begin + delay for delay in _DELAYS_S] if begin else [0.0, _UNSEEN_S]
        steady += np.arange(end - _LENGTHS_S[0], starts[-1], -_LENGTHS_S[0] / 2).tolist()
        spans |= {(end - length, end) for length in _LENGTHS_S if end - length > starts[-1]}
        if starts[-1] < swing_s < end:
            starts.append(swing_s)
        spans |= {(start, min(start + length, end)) for start in starts for length in _LENGTHS_S}
    spans |= {(start, start + _LENGTHS_S[0]) for start in _promising(steady, signals, rate_hz)}
    shortest_s = min(_SHORTEST_S, duration_s)
    return [
        slice(round(start * rate_hz), round(end * rate_hz))
        for start, end in sorted(spans)
        if end - start >= shortest_s
    ]


def _promising(starts_s: list[float], signals: Floats, rate_hz: float) -> list[float]:
    """Of a long record's many steady windows, those with the sharpest peak at some frequency."""
    if len(starts_s) <= _MOST_STEADY:
        return starts_s
    samples, working_hz = decimate(signals, rate_hz)
    steps, length = np.diff(samples), int(_LENGTHS_S[0] * working_hz) - 2
    frames = (np.array(starts_s) * working_hz).astype(int)[:, None] + np.arange(length)
    tapered = detrend(steps.take(frames, axis=1, mode="clip")) * np.hanning(length)
    power = (np.abs(np.fft.rfft(tapered)) ** 2).sum(axis=0)
    around = np.pad(power, [(0, 0), (_BINS_COMPARED // 2,) * 2], "reflect")
    floor = np.median(sliding_window_view(around, _BINS_COMPARED, axis=1), axis=2)
    sharpness = power / floor.clip(min=np.finfo(float).eps ** 2)
    best = sharpness.argmax(axis=0)[np.argsort(-sharpness.max(axis=0))]
    return [starts_s[k] for k in list(dict.fromkeys(best.tolist()))[:_MOST_STEADY]]


def disturbances_s(signals: Floats, rate_hz: float) -> list[float]:
    """The times at which linear prediction suddenly fails. An oscillation alone is predictable."""
    samples, working_hz = decimate(signals, rate_hz)
    second = round(working_hz)
    if samples.shape[1] < 4 * max(second, _PREDICTOR_ORDER):
        return []
    error = _prediction_error(samples)
    left, found = error.copy(), []
    for _ in range(_MOST_DISTURBANCES):
        if left[peak := int(left.argmax())] <= _LEAST_OF_LARGEST * error.max():
            break
        earliest = max(peak - second, 0)
        onset = earliest + int(np.argmax(error[earliest:] >= error[peak] / 2))
        before = error[max(onset - 4 * second, 0) : max(onset - 1, 0)]
        usual = np.median(before if len(before) >= second else error)
        if error[peak] > _SURPRISE * usual:
            found.append(float((onset + _PREDICTOR_ORDER + 1) / working_hz))
        left[max(peak - 2 * second, 0) : peak + 2 * second] = 0
    return sorted(found)


def _prediction_error(samples: Floats) -> Floats:
    """The predictor is fitted again without its worst frames, lest it learn the disturbances."""
    steps = np.diff(samples)
    runs = sliding_window_view(steps - np.median(steps, 1, keepdims=True), _PREDICTOR_ORDER + 1, 1)
    error = np.zeros(runs.shape[1])
    for _ in range(2):
        rows = runs[:, error <= np.quantile(error, 0.9)].reshape(-1, _PREDICTOR_ORDER + 1)
        factors = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=1e-3)[0]
        error = np.linalg.norm(runs[..., -1] - runs[..., :-1] @ factors, axis=0)
    return error


def _largest_swing_s(signals: Floats, rate_hz: float) -> float:
    """Where a ringdown starts whose onset is lost in the noise, or is gradual."""
    samples, working_hz = decimate(signals, rate_hz)
    lag = round(_SWING_S * working_hz)
    bend = samples[:, 2 * lag :] - 2 * samples[:, lag:-lag] + samples[:, : -2 * lag]
    return (int(np.linalg.norm(bend, axis=0).argmax()) + lag) / working_hz
