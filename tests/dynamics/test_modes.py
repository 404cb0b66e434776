import math

import numpy as np
import pytest
from support import changed_grid

from tsabench_hub import TsabenchError, find_modes, simulate
from tsabench_hub.signals.ringdown import matrix_pencil, strongest_in


def assert_has_mode(modes, frequency_hz, damping_percent):
    mode = min(modes, key=lambda mode: abs(mode.frequency_hz - frequency_hz))
    assert mode.frequency_hz == pytest.approx(frequency_hz, 0.01)
    assert 100 * mode.damping_ratio == pytest.approx(damping_percent, abs=0.1)


@pytest.mark.parametrize(
    ("name", "gain", "expected"),
    [
        ("wscc9", 1, [(1.383, 0), (2.126, 0)]),
        ("ieee39", 1, [(0.746, 21.39), (1.207, 8.83)]),
        ("kundur", 1, [(0.625, 20.18), (1.373, 23.86), (1.435, 23.38)]),
        ("kundur", 0.5, [(0.628, 10.69)]),
        ("kundur", 0.25, [(0.627, 6.03)]),
        ("kundur", 0, [(0.625, 1.42)]),
    ],
)
def test_modes_agree_with_andes(name, gain, expected):
    modes = find_modes(name, stabiliser_gain=gain)
    for mode in expected:
        assert_has_mode(modes, *mode)


def test_the_single_machines_mode_after_a_trip_has_its_closed_form():
    terminal = np.exp(1j * math.asin(0.16))
    peak = abs(terminal + 1.5 * (terminal - 1)) / 0.7
    exact_hz = math.sqrt(120 * math.pi * math.sqrt(peak**2 - 0.8**2) / 10) / (2 * math.pi)
    (mode,) = find_modes("smib", trip="1-2-1")
    assert mode.frequency_hz == pytest.approx(exact_hz, 1e-5)


def test_the_inter_area_mode_swings_one_area_against_the_other():
    inter_area, *local = find_modes("kundur")
    assert inter_area.swing == "3:1, 4:1 against 1:1, 2:1"
    assert [sorted(mode.machines) for mode in local] == [["1:1", "2:1"], ["3:1", "4:1"]]


@pytest.mark.parametrize(
    ("name", "trip"), [("kundur", None), ("kundur", "7-8-1"), ("wscc9", "8-9")]
)
def test_a_small_ringdown_shows_the_eigenvalue(tmp_path, name, trip):
    grid = changed_grid(
        tmp_path, name, dyr=[("10 10 20", "10 10 6")] * 4 if name == "kundur" else []
    )
    run = simulate(grid, fault_bus=7, clear_s=0.02, fault_x_pu=0.2, trip=trip, horizon_s=30)
    late = run.trajectory["time_s"] > (12 if trip else 2)
    swing = (run.trajectory["speed_pu:1:1"] - run.trajectory["speed_pu:3:1"])[late][:-1]
    seen = strongest_in((0.2, 1.6), matrix_pencil(swing[None], 1 / run.step_s))
    exact = find_modes(grid, trip=trip)[0]
    assert seen.frequency_hz == pytest.approx(exact.frequency_hz, 0.01)
    assert seen.damping_ratio == pytest.approx(exact.damping_ratio, abs=0.003)


def test_a_trip_with_no_equilibrium_is_reported(tmp_path):
    weak = changed_grid(tmp_path, "smib", raw=[("'2 ', 0.00000, 0.40000", "'2 ', 0.00000, 2.0")])
    with pytest.raises(TsabenchError, match="no equilibrium"):
        find_modes(weak, trip="1-2-1")
