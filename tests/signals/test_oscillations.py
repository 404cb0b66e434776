"""The mode finder on seeded records whose modes are known."""

import numpy as np
import pytest
from scipy.signal import lfilter
from threadpoolctl import threadpool_info, threadpool_limits

import tsabench_hub as tsa
from tsabench_hub.signals.angles import detrend
from tsabench_hub.signals.oscillations import measured_modes

RATES_HZ = [10, 15, 25, 30, 50, 60, 120]


class Scene:
    """A random record of 40 s, with a disturbance and two separate frequencies to use."""

    def __init__(self, rate_hz):
        self.random, self.rate_hz = np.random.default_rng(rate_hz), rate_hz
        self.time_s, self.onset_s = np.arange(40 * rate_hz) / rate_hz, self.random.uniform(2, 12)
        self.since_s = np.maximum(self.time_s - self.onset_s, 0)
        self.hertz, self.other_hz = self.random.permutation(self.random.uniform([0.3, 1.2], [1, 2]))
        self.ratio, self.channels = self.random.uniform(0.02, 0.15), self.random.integers(1, 4)

    def shape(self):
        size = (self.channels, 1)
        return self.random.uniform(0.5, 1, size) * self.random.choice([-1, 1], size)

    def ringing(self, hertz, ratio, onset_s=None):
        since_s = self.since_s if onset_s is None else np.maximum(self.time_s - onset_s, 0)
        turn = 2 * np.pi * hertz * since_s
        return self.shape() * np.exp(-ratio / np.sqrt(1 - ratio**2) * turn) * np.sin(turn)

    def noise(self):
        return self.random.normal(size=(self.channels, len(self.time_s)))

    def found(self, signals):
        modes = measured_modes(detrend(signals + 0.01 * self.noise()), self.rate_hz)
        return [pytest.approx((m.frequency_hz, m.damping_ratio), 0.03, 0.004) for m in modes]


TRENDS = {
    "none": lambda t: 0 * t,
    "step": lambda t: 8.0 * (t > 0),
    "settling": lambda t: 15 * (1 - np.exp(-t / 2)),
    "critically damped": lambda t: 15 * (1 - (1 + t) * np.exp(-t)),
    "overshoot": lambda t: 15 * (1 - np.exp(-0.7 * t) * np.cos(t)),
    "sagging frequency": lambda t: 20 * (t - 4 * (1 - np.exp(-t / 4))) + 0.05 * t**2,
}


@pytest.fixture(params=RATES_HZ)
def scene(request):
    return Scene(request.param)


@pytest.mark.parametrize("trend", TRENDS)
def test_a_trend_is_no_mode_and_hides_none(scene, trend):
    slow = scene.shape() * TRENDS[trend](scene.since_s)
    assert scene.found(slow) == []
    ringing = 2 * scene.ringing(scene.hertz, scene.ratio)
    assert scene.found(slow + ringing) == [(scene.hertz, scene.ratio)]


@pytest.mark.parametrize("onset_s", [-1, None, 25])
def test_a_small_sustained_oscillation_comes_first_whenever_it_starts(scene, onset_s):
    signals = 3 * scene.ringing(scene.hertz, scene.ratio)
    signals += 0.3 * scene.ringing(scene.other_hz, 0, onset_s)
    assert scene.found(signals) == [(scene.other_hz, 0), (scene.hertz, scene.ratio)]


def test_a_growing_oscillation_has_negative_damping(scene):
    ratio = -0.015 / scene.hertz
    assert scene.found(0.3 * scene.ringing(scene.hertz, ratio)) == [(scene.hertz, ratio)]


def test_damped_modes_come_by_energy_and_once_after_two_disturbances(scene):
    signals = 5 * scene.ringing(scene.hertz, 0.04) + scene.ringing(scene.other_hz, 0.08)
    signals += 3 * scene.ringing(scene.hertz, 0.04, scene.onset_s + 14)
    assert scene.found(signals) == [(scene.hertz, 0.04), (scene.other_hz, 0.08)]


def test_noise_of_any_colour_gives_no_undamped_mode(scene):
    pole = np.exp(2 * np.pi * scene.hertz * (-0.1 + 1j) / scene.rate_hz)
    ambient = lfilter([1], np.poly([pole, pole.conjugate()]).real, scene.noise())
    for signals in (scene.noise(), scene.noise().cumsum(axis=1), ambient / ambient.std()):
        assert not any(m.undamped for m in measured_modes(detrend(signals), scene.rate_hz))


def test_a_weak_burst_is_found_in_a_long_record_beside_a_lasting_oscillation():
    time_s = np.arange(18_000) / 15
    envelope = np.clip(np.minimum(time_s - 700, 800 - time_s) / 20, 0, 1)
    signal = np.sin(2 * np.pi * 0.4 * time_s) + 0.1 * envelope * np.sin(2 * np.pi * 1.3 * time_s)
    noise = 0.02 * np.random.default_rng(0).normal(size=(1, len(time_s)))
    modes = measured_modes(signal + noise, 15)
    assert [round(mode.frequency_hz, 2) for mode in modes if mode.undamped] == [0.4, 1.3]
    assert {round(mode.frequency_hz, 2) for mode in modes} == {0.4, 1.3}  # The burst fades, too.


def test_an_oscillation_above_the_band_is_not_aliased_into_it():
    assert measured_modes(np.sin(2 * np.pi * 9.1 * np.arange(1200) / 60)[None], 60) == []


@pytest.mark.parametrize(("grid", "bus"), [("kundur", 7), ("ieee39", 16)])
def test_a_simulated_ringdown_gives_the_eigenvalue(grid, bus):
    run = tsa.simulate(grid, fault_bus=bus, clear_s=0.03, horizon_s=20)
    angles = np.array([x for name, x in run.trajectory.items() if "rotor_angle" in name])[:, :-1]
    mode = measured_modes(detrend(angles - angles.mean(axis=0)), 1 / run.step_s)[0]
    exact = min(tsa.find_modes(grid), key=lambda m: abs(m.frequency_hz - mode.frequency_hz))
    assert mode.frequency_hz == pytest.approx(exact.frequency_hz, 0.02)
    assert mode.damping_ratio == pytest.approx(exact.damping_ratio, abs=0.015)


def test_windows_are_fitted_on_one_blas_thread(monkeypatch):
    threads = set()

    def note_threads(*_):
        threads.update(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
        return []

    monkeypatch.setattr("tsabench_hub.signals.oscillations.clear_sinusoids", note_threads)
    with threadpool_limits(2, "blas"):
        measured_modes(np.sin(np.arange(600) / 10)[None], 60)
    assert threads == {1}
