import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vmdpy import VMD

from tsabench_hub import TsabenchError, augment, vmd
from tsabench_hub.signals.angles import correlation


def ringdown(seed, frames=400):
    random, time_s = np.random.default_rng(seed), np.arange(frames) / 60
    tones = [
        np.exp(-0.2 * time_s) * np.sin(2 * np.pi * f * time_s + random.uniform(0, 6))
        for f in (0.6, 3, 9)
    ]
    signal = random.uniform(0.3, 1, 3) @ tones + 0.03 * random.normal(size=frames)
    return signal / np.sqrt(np.mean(signal**2))


@pytest.mark.parametrize(("seed", "pinned", "tau"), [(0, False, 0), (1, True, 0), (2, False, 0.01)])
def test_modes_agree_with_vmdpy_at_equal_iterations(seed, pinned, tau):
    theirs, _, centres = VMD(ringdown(seed), 2000, tau, 5, pinned, 0, 1e-7)
    ours = vmd(
        ringdown(seed), pin_first=pinned, tau=tau, tolerance=0, max_iterations=len(centres) - 1
    )
    order = np.argsort(centres[-1])
    assert np.abs(ours.modes - theirs[order]).max() < 1e-3
    assert ours.frequencies == pytest.approx(centres[-1][order], abs=1e-5)


@given(
    st.integers(0, 1000), st.sampled_from([1e-200, 1e-8, -3.0, 1e8, 1e200]), st.integers(30, 301)
)
def test_scaling_a_signal_scales_its_modes_and_nothing_else(seed, factor, frames):
    signal = ringdown(seed, frames)
    plain, scaled = vmd(signal), vmd(factor * signal)
    assert plain.modes.shape == (5, frames)
    assert scaled.modes / factor == pytest.approx(plain.modes, abs=1e-6)
    assert scaled.frequencies == pytest.approx(plain.frequencies, abs=1e-8)
    assert (np.diff(plain.frequencies) >= 0).all()


@pytest.mark.parametrize("frames", [600, 601])
def test_tones_come_back_in_place_at_even_and_odd_lengths(frames):
    tones = np.cos(2 * np.pi * np.array([[0.02], [0.15]]) * np.arange(frames))
    found = vmd(tones.sum(axis=0), modes=2)
    assert found.frequencies == pytest.approx([0.02, 0.15], abs=5e-4)
    assert np.abs(found.modes - tones)[:, 60:-60].max() < 0.02


def test_a_batch_keeps_its_shape_and_each_signals_own_result():
    signals = np.array([ringdown(seed) for seed in range(120)]).reshape(40, 3, 400)
    signals[0, 0] = 0
    found = vmd(signals)
    assert (found.modes.shape, found.frequencies.shape) == ((40, 3, 5, 400), (40, 3, 5))
    assert not found.modes[0, 0].any()
    np.testing.assert_array_equal(found.modes[31, 2], vmd(signals[31, 2]).modes)


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ([[1, 2, 3], [1, np.nan, 3]], r"NaN or infinite at \[1, 1\]"),
        ([1j, 2], "real"),
        ([], "at least 2"),
    ],
)
def test_signals_that_are_not_finite_and_real_are_refused(signals, message):
    with pytest.raises(TsabenchError, match=message):
        vmd(signals)


def test_an_hour_takes_memory_for_its_modes_and_not_for_its_iterations():
    signal = np.random.default_rng(0).normal(size=3600 * 60)
    vmd(signal[:10])
    tracemalloc.start()
    found = vmd(signal, tolerance=0, max_iterations=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * found.modes.nbytes


@pytest.mark.parametrize("frames", [60, 180, 400])
def test_a_damped_sine_survives_at_any_phase(frames):
    grid = np.meshgrid(
        np.linspace(0.4, 0.8, 9), [0, 0.02, 0.05, 0.1, 0.2], np.arange(24) * np.pi / 12
    )
    frequency, damping, phase = (values.reshape(-1, 1, 1) for values in grid)
    turn = 2 * np.pi * frequency * np.arange(frames) / 60
    both = augment(0.1 * np.exp(-damping * turn) * np.sin(turn + phase))
    assert correlation(both.original, both.vmd).min() >= 0.95


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_wrapping_and_a_common_drift_change_nothing(offset, drift_rad_s):
    swings, time_s = 0.2 * np.array([ringdown(seed, 120) for seed in range(3)]), np.arange(120) / 60
    wrapped = np.angle(np.exp(1j * (swings + offset + drift_rad_s * time_s)))
    plain, moved = augment(swings, [1, 2, 5]), augment(wrapped, [1, 2, 5])
    centred = swings - np.average(swings, axis=0, weights=[1, 2, 5])
    line = np.polynomial.polynomial.polyval(
        time_s, np.polynomial.polynomial.polyfit(time_s, centred.T, 1)
    )
    assert moved.original == pytest.approx(centred - line, abs=1e-9)
    assert moved.vmd == pytest.approx(plain.vmd, abs=1e-5)


def test_angles_in_degrees_are_not_unwrapped_as_radians():
    with pytest.raises(TsabenchError, match="degrees"):
        augment(40 * np.array([ringdown(0), ringdown(1)]))
