from dataclasses import replace

import numpy as np
import pytest
from support import changed_grid, public_grid, shared

from tsabench_hub import TsabenchError, load_grid
from tsabench_hub.grid.powerflow import solve_power_flow


def assert_solves_to_stored_voltages(grid, start=None):
    flow = solve_power_flow(start or grid)
    assert np.abs(flow.voltage_pu - grid.buses.voltage_pu).max() < 2e-5
    assert np.degrees(np.abs(flow.angle_rad - grid.buses.angle_rad).max()) < 0.002


@pytest.mark.parametrize("name", ["ieee39", "kundur", "smib", "wscc9"])
def test_a_flat_start_reaches_the_stored_solution(name):
    grid = load_grid(name)
    flat = replace(
        grid.buses, voltage_pu=grid.buses.voltage_pu * 0 + 1, angle_rad=grid.buses.angle_rad * 0
    )
    assert_solves_to_stored_voltages(grid, replace(grid, buses=flat))


@pytest.mark.parametrize(
    "case",
    ["benchmark4", "nets68", "activsg500", "activsg2000", "saudi225", "wecc240", "wecc240-v34"],
)
def test_public_cases_solve_to_the_voltages_that_psse_stored(case):
    assert_solves_to_stored_voltages(public_grid(case))


def test_a_solved_case_keeps_an_output_that_is_stored_beyond_its_limit(tmp_path):
    grid = changed_grid(tmp_path, "kundur", raw=[("234.589,  540.0", "234.589,  200.0")])
    assert_solves_to_stored_voltages(grid)


def test_a_unit_at_its_reactive_limit_lets_go_of_its_voltage(tmp_path):
    flow = solve_power_flow(
        changed_grid(tmp_path, "kundur", raw=[("234.589,  540.0", "300.0,  200.0")])
    )
    assert flow.generation_pu[1].imag == pytest.approx(2.0)
    assert flow.voltage_pu[1] < 1.005
    assert flow.voltage_pu[0] == 1.03


def test_current_and_impedance_loads_follow_the_voltage(tmp_path):
    change = ("125.00,   50.00,0.0,0.0,0.0,0.0", "0,0,100,20,25,-30")
    flow = solve_power_flow(changed_grid(tmp_path, "wscc9", raw=[change]))
    v = flow.voltage_pu[4]
    assert flow.load_pu[4] == pytest.approx((1 + 0.2j) * v + (0.25 + 0.3j) * v**2)


def test_a_phase_shifter_turns_the_angle_behind_it(tmp_path):
    change = ("0.062500,100.0\n 1.0000,0.0,0.0", "0.062500,100.0\n 1.0000,0.0,10.0")
    shifted = solve_power_flow(changed_grid(tmp_path, "wscc9", raw=[change]))
    turned = np.degrees(shifted.angle_rad - solve_power_flow(load_grid("wscc9")).angle_rad)
    assert turned == pytest.approx([0, -10, 0, 0, 0, 0, 0, 0, 0], abs=1e-6)


def test_too_much_load_is_reported(tmp_path):
    with pytest.raises(TsabenchError, match="does not converge"):
        solve_power_flow(changed_grid(tmp_path, "wscc9", raw=[("125.00", "5000")]))


@pytest.mark.parametrize("name", ["11BUS_KUNDUR_30.raw", "case6_3w.raw"])
def test_solved_samples_keep_their_voltages(name):
    grid = load_grid(shared("cases", "raw-samples", name))
    assert solve_power_flow(grid).voltage_pu == pytest.approx(grid.buses.voltage_pu, abs=2e-5)


def test_plants_hold_a_remote_bus_and_share_by_rmpct(tmp_path):
    changes = [
        ("-76.8, 1.0250,0,", "-76.8, 1.0300,8,"),
        ("-51.2, 1.0250,0,", "-51.2, 1.0300,8,"),
        ("1,100.0,  128.0", "1,25.0,  128.0"),
    ]
    grid = changed_grid(tmp_path, "wscc9", raw=changes)
    flow = solve_power_flow(grid)
    extra = flow.generation_pu.imag - grid.generators.q_pu
    assert (flow.voltage_pu[7], extra[1] / extra[2]) == pytest.approx((1.03, 4))


@pytest.mark.parametrize(
    ("codes", "impedance", "first", "second"),
    [
        ("2,2,1,0.002,-0.01", "0.006,0.008,200", "241.5", "17.64"),
        ("3,3,2,200000,0.0050990195", "1200000,0.01,200", "1.05,230", "0.49,36"),
    ],
)
def test_every_transformer_code_gives_the_same_branch(tmp_path, codes, impedance, first, second):
    text = load_grid("wscc9").raw.read_text()
    stored = text[text.index("  7,  2,0,") : text.index("  9,  3,0,")]

    def admittance(*lines):
        record = "7,2,0,'1',{}\n{}\n{}\n{}\n".format(*lines)
        return changed_grid(tmp_path, "wscc9", raw=[(stored, record)]).branches.admittance_pu[7]

    series = 1 / (0.003 + 0.004j)
    across = -series / (1.05 * 0.98)
    expected = [series / 1.05**2 + 0.002 - 0.01j, across, across, series / 0.98**2]
    assert admittance("1,1,1,0.002,-0.01", "0.003,0.004", "1.05", "0.98") == pytest.approx(expected)
    assert admittance(codes, impedance, first, second) == pytest.approx(expected, abs=1e-7)


def test_a_zero_impedance_branch_ties_its_buses(tmp_path):
    flow = solve_power_flow(changed_grid(tmp_path, "wscc9", raw=[("0.00850, 0.07200", "0, 0")]))
    assert flow.voltage_pu[6] == pytest.approx(flow.voltage_pu[7], abs=1e-5)
    assert flow.angle_rad[6] == pytest.approx(flow.angle_rad[7], abs=1e-5)
