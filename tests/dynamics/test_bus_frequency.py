"""The measured frequency of a bus, read through a stabiliser that passes its input."""

import numpy as np
import pytest
from scipy.signal import lsim
from support import changed_grid

from tsabench_hub import Clear, Fault, TripUnit
from tsabench_hub.dynamics.devices.bus_frequency import FILTER_S, is_tracked_angle
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import System

SCALE, STEP_S = 0.01, 1 / 240
AT_BUS_8 = (
    "1  1 0 0 0 0 0 0 0 0.05 0.02 3 5.4 10 10 20 0.1 -0.1",
    f"1  2 8 0 0 0 0 0 0 0 0 0 0 0 0 {SCALE} 1 -1",
)


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return System(changed_grid(tmp_path_factory.mktemp("grid"), "kundur", dyr=[AT_BUS_8]))


def measured(system, events, horizon_s):
    """The times, the measured deviation, and the voltage of bus 8."""
    voltage = system.voltage_rows([system.grid.find_bus(8)])
    rows = Recording(np.append(system.rows([("1:1", "v_stabiliser")]), voltage))
    run = run_batch(Cases.of(system, [events], 0.1), Physics(STEP_S, horizon_s), rows)
    reached = np.isfinite(run.times_s[0])
    output, real, imaginary = run.frames[0, reached].T
    return run.times_s[0, reached], output / SCALE, real + 1j * imaginary


def test_it_is_the_rate_of_a_remote_angle_through_many_turns(system):
    time_s, deviation, voltage = measured(system, (TripUnit("4:1"),), 60)
    angle = np.unwrap(np.angle(voltage))
    assert np.ptp(angle) > 4 * np.pi
    even_s = np.arange(0.5, 60, STEP_S)
    _, rate, _ = lsim(([1, 0], [FILTER_S, 1]), np.interp(even_s, time_s, angle), even_s - 0.5)
    expected, found = rate[240:] / (2 * np.pi * 60), np.interp(even_s[240:], time_s, deviation)
    assert np.abs(found - expected).max() < 0.001 * np.abs(expected).max()


def test_it_fades_while_its_bus_is_shorted(system):
    time_s, deviation, _ = measured(system, (Fault(8, x_pu=1e-6), Clear()), 1)
    assert np.abs(deviation[time_s < 0.09]).max() < 1e-4
    assert 0.001 < np.abs(deviation).max() < 1 / (2 * np.pi * 60 * FILTER_S)


def test_its_one_state_is_known_as_an_angle(system):
    assert [unit for unit, _ in filter(is_tracked_angle, system.states)] == ["1:1"]
