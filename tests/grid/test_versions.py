"""Each version of the raw format, and the equipment that needs no choice."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_texts import VERSIONS, raw_text, read
from support import changed_grid, edited

from tsabench_hub import TsabenchError, load_grid, simulate
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.grid.psse.fields import Quoted, split_fields


def summary(grid):
    flow, loads = solve_power_flow(grid), grid.loads
    numbers = np.concatenate([flow.voltage_pu, flow.angle_rad, flow.generation_pu]).round(9)
    return numbers.tolist(), grid.branch_names, loads.area.tolist(), loads.zone.tolist()


@pytest.mark.parametrize("header", [None, "0, 100.0", "0 100.0 / PSS/E-30.3"])
@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_gives_one_network_with_or_without_its_number(tmp_path, version, header):
    grid = read(tmp_path, raw_text(version, header))
    assert grid.buses.shunt_pu.tolist() == [0, 0, 0.15j, 0.12j]
    assert grid.branches.is_line.tolist() == [True, True, True, False]
    assert summary(grid) == summary(read(tmp_path, raw_text()))


def test_a_damaged_file_with_no_version_is_refused(tmp_path):
    with pytest.raises(TsabenchError, match="gives no version, and the records fit none"):
        read(tmp_path, raw_text(30, "0, 100.0")[:300])
    with pytest.raises(TsabenchError, match="ends inside the generator data"):
        read(tmp_path, raw_text(30, "0, 100.0 / PSS(tm)E-30")[:300])


@given(st.text("12.A', \t", max_size=16))
def test_a_comment_never_changes_how_a_line_is_split(line):
    def split(text):
        try:
            return [
                (field, isinstance(field, Quoted)) for field in split_fields(text, names=True)[0]
            ]
        except TsabenchError:
            return None

    assert split(line) == split(line + " / note")


@pytest.mark.parametrize(
    ("version", "points", "factor"),
    [
        (23, "1,0.9,1.4,1.1,1.0", 1.1),
        (33, "1,0.9,1.4,1.1,1.0,0,0", 1.1),
        (33, "1,0.9,1.4,1.0,1.2", 1.2),
        (33, "1,-30,2.0,0,1.0,30,3.0", 1.2),
        (35, "1," + ",".join(f"0.{k},1,0" for k in range(4, 10)) + "\n1.2,3,0.2,0,0,0", 2 + 0.1j),
    ],
)
def test_a_correction_table_scales_by_the_ratio_or_the_angle(tmp_path, version, points, factor):
    grid = read(tmp_path, raw_text(version, tab=1, table=points))
    assert grid.branches.impedance_pu[-1] == pytest.approx(0.05j * factor)


def test_a_missing_table_is_named_and_a_disordered_one_refused(tmp_path, capsys):
    assert read(tmp_path, raw_text(tab=4)).branches.impedance_pu[-1] == 0.05j
    assert "lacks the impedance correction table" in capsys.readouterr().err
    with pytest.raises(TsabenchError, match="must be in order"):
        read(tmp_path, raw_text(tab=1, table="1,1.1,1.4,0.9,1.0"))


@pytest.mark.parametrize(
    ("mode", "limits"),
    [("1,0.8", (-90, 90)), ("2,0.8", (-60, 60)), ("3,-0.8", (-60, -60)), ("4,0.8", (0, 0))],
)
def test_a_wind_machine_takes_its_limits_from_its_mode(tmp_path, mode, limits):
    text = edited(raw_text(), ("150,0\n0 /", f"150,0,1,1,,,,,,,{mode}\n0 /"))
    grid = read(tmp_path, text)
    assert (grid.generators.q_min_pu[1] * 100, grid.generators.q_max_pu[1] * 100) == pytest.approx(
        limits
    )
    assert (
        limits[0] - 1e-6 <= solve_power_flow(grid).generation_pu[1].imag * 100 <= limits[1] + 1e-6
    )


def test_a_unit_of_fixed_output_does_not_set_its_plants_voltage(tmp_path):
    fixed = "2,'W',5,0,0,0,0.9\n2,'1',80"
    assert (
        solve_power_flow(read(tmp_path, edited(raw_text(), ("2,'1',80", fixed)))).voltage_pu[1]
        == 1.02
    )


def test_a_unit_on_a_load_bus_runs_unless_the_case_was_solved_without_it(tmp_path, capsys):
    flow = solve_power_flow(read(tmp_path, raw_text(generator="4,'1',30,7,50,-50,1.1")))
    assert flow.generation_pu[2] == pytest.approx(0.3 + 0.07j)
    added = ("BEGIN GENERATOR DATA\n", "BEGIN GENERATOR DATA\n5,'1',30,7,50,-50,1.1\n")
    grid = changed_grid(tmp_path, "wscc9", raw=[added])
    assert ("5:1" in grid.idle_units, len(grid.generator_names)) == (True, 3)
    assert "solved without it" in capsys.readouterr().err


def test_parallel_branches_with_one_circuit_id_can_each_be_named(tmp_path, capsys):
    grid = read(tmp_path, raw_text(branch="2,1,'1',0,0.3"))
    found = [grid.find_branch(name) for name in ("1-2-1", "1-2-1#2")]
    assert grid.branches.impedance_pu[found].tolist() == [0.01 + 0.1j, 0.3j]
    assert "repeats a circuit id" in capsys.readouterr().err


def test_a_step_up_transformer_keeps_the_power_flow_and_acts_in_the_dynamics(tmp_path):
    """Behind a reactance, a classical machine is the same as one with a larger reactance."""
    base = load_grid("wscc9")
    (record,) = (line for line in base.raw.read_text().splitlines() if "-76.8" in line)

    def with_fields(**changes):
        fields = record.split(",")
        for name, value in changes.items():
            fields[{"zx": 10, "xt": 12, "tap": 13}[name]] = str(value)
        return changed_grid(tmp_path, "wscc9", raw=[(record, ",".join(fields))])

    stepped = with_fields(zx=0.1, xt=0.08, tap=1.05)
    assert stepped.generator_names == base.generator_names
    flow = solve_power_flow(stepped)
    assert flow.voltage_pu[:9] == pytest.approx(solve_power_flow(base).voltage_pu, abs=1e-8)
    assert flow.voltage_pu == pytest.approx(stepped.buses.voltage_pu, abs=2e-5)
    event = {"fault_bus": 7, "clear_s": 0.08, "horizon_s": 1}
    spreads = [
        simulate(grid, **event).max_angle_spread_deg
        for grid in (stepped, with_fields(zx=0.18 * 1.05**2), with_fields(zx=0.1))
    ]
    assert spreads[0] == pytest.approx(spreads[1], abs=0.02)
    assert not math.isclose(spreads[0], spreads[2], abs_tol=1)


def test_plants_on_tied_buses_hold_one_voltage(tmp_path, capsys):
    text = edited(
        raw_text(branch="1,2,'Z',0,0"), ("2,'1',80,0,90,-90,1.02", "2,'1',80,0,90,-90,1.05")
    )
    flow = solve_power_flow(read(tmp_path, text))
    assert flow.voltage_pu[:2] == pytest.approx([1.02, 1.02])
    assert np.abs(flow.generation_pu.imag).max() < 0.2
    assert "at another VS" in capsys.readouterr().err
