"""Every public raw file, against the voltages that other programs stored in it."""

import numpy as np
import pytest
from support import shared

from tsabench_hub import TsabenchError
from tsabench_hub.grid.powerflow import as_solved, solve_power_flow
from tsabench_hub.grid.psse.raw import read_raw


def solved(name):
    if "." in name:
        path = shared("cases", "raw-samples", name)
    else:
        (path,) = shared("more-cases", name).glob("*.[rR][aA][wW]")
    return solve_power_flow(as_solved(read_raw(path)))


@pytest.mark.parametrize(
    ("name", "within_pu"),
    [
        *(
            (name, 2e-5)
            for name in (
                *("australia14", "brazil7", "goc617", "hawaii40", "ieee118", "ieee145"),
                *("ieee39-pes", "ieee39-rlgc", "kundur-wind", "texas7k", "threemib", "wecc179"),
                *("wecc240-agm", "wscc9-gridpack"),
            )
        ),
        ("savnw", 1e-3),  # Its stored voltages leave 13 Mvar across one transformer.
        ("ieee300-orig", 4e-3),  # And these leave up to 18 Mvar at six buses.
    ],
)
def test_a_stored_solution_is_found(name, within_pu):
    flow = solved(name)
    assert np.abs(flow.voltage_pu - flow.grid.buses.voltage_pu).max() < within_pu
    assert abs(flow.swing_change_mva) < 0.5


@pytest.mark.parametrize(("name", "mw"), [("nordic44", 323), ("benchmark4-rena", -713)])
def test_a_case_that_is_stored_out_of_balance_shows_at_the_swing_bus(name, mw):
    assert solved(name).swing_change_mva.real == pytest.approx(mw, abs=1)


@pytest.mark.parametrize(
    "name",
    [
        *("ieee14-ren", "ieee300", "shandong133", "RTS_30.raw", "RTS-GMLC.RAW"),
        *("case4_zero_impedance_3wt.raw", "frankenstein_00_2.raw", "isolated_bus_test.raw"),
        *("case14_zero_impedance_branch.raw", "case16_all_components.raw"),
    ],
)
def test_a_case_that_is_not_stored_solved_is_solved(name):
    flow = solved(name)
    grid, voltage = flow.grid, flow.voltage_pu * np.exp(1j * flow.angle_rad)
    admittance = np.diag(grid.buses.shunt_pu)
    np.add.at(admittance, grid.branches.positions, grid.branches.admittance_pu)
    left = voltage * (admittance @ voltage).conj() + flow.load_pu
    np.subtract.at(left, grid.generators.bus, flow.generation_pu)
    assert np.abs(left).max() < 1e-7


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("synthetic_data_v30.raw", "line 33: the two-terminal DC line is at unknown bus 2222"),
        ("frankenstein_70.raw", r"does not converge.* 68,021 MW .* bus 1000001"),
        ("case25_v35_savnwb.raw", r"does not converge.* -2,971 MW .* bus 110"),
    ],
)
def test_a_file_with_a_fault_of_its_own_is_refused_by_that(name, fault):
    with pytest.raises(TsabenchError, match=fault):
        solved(name)
