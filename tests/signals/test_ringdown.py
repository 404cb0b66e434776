import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsabench_hub.signals.ringdown import matrix_pencil, prony, strongest_in


def damped(frequency_hz, ratio, rate_hz, phase=0.0):
    turn = 2 * np.pi * frequency_hz * np.arange(8 * rate_hz) / rate_hz
    return np.exp(-ratio / np.sqrt(1 - ratio**2) * turn) * np.cos(turn + phase)


@given(st.floats(0.3, 0.9), st.floats(-0.03, 0.2), st.sampled_from([25, 30, 60, 120]))
def test_both_methods_recover_a_mode_beside_another(frequency_hz, ratio, rate_hz):
    signal = damped(frequency_hz, ratio, rate_hz) + 0.3 * damped(1.7, 0.1, rate_hz, 1) + 0.2
    for found in (prony(signal, rate_hz), matrix_pencil(signal[None], rate_hz)):
        mode = strongest_in((0.1, 1), found)
        assert (mode.frequency_hz, mode.damping_ratio) == pytest.approx(
            (frequency_hz, ratio), abs=1e-5
        )


def test_the_pencil_sees_through_noise_and_finds_nothing_in_a_flat_signal():
    noise = 0.05 * np.random.default_rng(0).normal(size=(2, 480))
    signals = np.array([damped(0.6, 0.04, 60), -0.5 * damped(0.6, 0.04, 60, 0.3)])
    mode = strongest_in((0.1, 1), matrix_pencil(signals + noise, 60))
    assert (mode.frequency_hz, mode.damping_ratio) == pytest.approx((0.6, 0.04), abs=0.003)
    assert mode.energy == pytest.approx((signals**2).sum(), 0.1)
    assert matrix_pencil(np.zeros((2, 480)), 60) == prony(np.zeros(480), 60) == []
