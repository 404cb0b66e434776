"""What PSS/E does with the shaft, with DC exciters' zeros, and with loads at low voltage."""

import math
from pathlib import Path

import numpy as np
import pytest
from support import edited

from tsabench_hub import Clear, Fault, TsabenchError, load_grid, simulate
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import Equations, safe_step_s
from tsabench_hub.dynamics.engine.system import System

INPUTS = Path(__file__).parent / "inputs"


def exciter_case(folder, *changes, **choices):
    (folder / "g.dyr").write_text(edited((INPUTS / "exciter.dyr").read_text(), *changes))
    return System(load_grid(INPUTS / "exciter.raw", folder / "g.dyr", **choices))


def fault_at_22(system, signals):
    """The times, and each of the first unit's signals."""
    event = Cases.of(system, [(Fault(22, x_pu=1e-6), Clear())], 0.15)
    rows = Recording(system.rows([("1:1", signal) for signal in signals]))
    run = run_batch(event, Physics(safe_step_s(system), 3), rows)
    reached = np.isfinite(run.times_s[0])
    return run.times_s[0, reached], *run.frames[0, reached].T


def test_a_fault_with_a_self_excited_exciter_peaks_as_in_psse(tmp_path):
    system = exciter_case(tmp_path, constant_current=(1, 0))
    time_s, efd, angle = fault_at_22(system, ["efd", "angle"])
    assert efd.max() == pytest.approx(2.597, rel=0.005)
    assert time_s[efd.argmax()] == pytest.approx(0.365, abs=0.01)
    assert math.degrees(angle.max()) == pytest.approx(51.29, rel=0.005)


@pytest.mark.parametrize(("ke", "vr_max"), [(0, 2.115), (-0.05, 2.115), (1, 6.615)])
def test_a_vrmax_of_zero_just_holds_the_second_saturation_point(tmp_path, ke, vr_max):
    runs = [
        fault_at_22(exciter_case(tmp_path, (" 0 -3.9 0 ", f" {limits} {ke} ")), ["regulator"])[1]
        for limits in ("0 -3.9", f"{vr_max} {-vr_max}")
    ]
    assert runs[0].max() == pytest.approx(vr_max)
    assert runs[0] == pytest.approx(runs[1])
    assert ke or runs[0][0] == pytest.approx(vr_max / 10)


def test_a_vrmax_of_zero_with_nothing_to_compute_it_from_is_refused(tmp_path):
    with pytest.raises(TsabenchError, match="line 2, ESDC1A: VRMAX = 0 is worked out from E2"):
        exciter_case(tmp_path, ("2.47 0.035 4.5 0.47", "0 0 0 0"))


@pytest.mark.parametrize("governor", ["", "1 'GAST' 1 1e9 0.4 0.1 3 2 2 2 0 0 /\n"])
@pytest.mark.parametrize(
    ("machine", "torque"),
    [
        ("'GENCLS' 1 5 2", 0.8 - 2 * 0.1),
        ("'GENSAL' 1 5 0.05 0.1 5 2 1.8 1.1 0.3 0.2 0.1 0 0", (0.8 - 2 * 0.1) / 1.1),
    ],
)
def test_power_is_divided_by_speed_in_every_machine_but_the_classical(
    tmp_path, machine, torque, governor
):
    (tmp_path / "g.dyr").write_text(f"1 {machine} /\n{governor}2 'GENCLS' 1 0 0 /\n")
    system = System(load_grid("smib", tmp_path / "g.dyr"))
    equations = Equations(system, system.base_start.values[0], system.base_start.matrices[0])
    state = equations.start.copy()
    state[system.states.index(("1:1", "speed"))] = 0.1
    (rate,) = equations.read(state[None], system.rows([("rate", ("1:1", "speed"))]))[0]
    assert rate == pytest.approx((torque - 0.8) / 10)


@pytest.mark.parametrize(
    ("voltage_pu", "current", "power"),
    [(0.8, 1, 1), (0.6, 1, 0.95918), (0.4, 0.97593, 0.63265), (0.2, 0.70642, 0.16327)],
)
def test_a_load_follows_its_curves_at_low_voltage(tmp_path, voltage_pu, current, power):
    """P is at constant current and Q at constant power, behind a source of any voltage."""
    raw = "0,100,33\n\n\n1,'',1,3\n2\n0\n2,,,,,50,20\n0\n0\n1,,,,,,,,,0,1e-9\n0\n1,2,,0,1e-6\nQ\n"
    (tmp_path / "g.raw").write_text(raw)
    (tmp_path / "g.dyr").write_text("1 'GENCLS' 1 5 0 /\n")
    shares = {"constant_current": (1, 0), "constant_power": (0, 1)}
    system = System(load_grid(tmp_path / "g.raw", tmp_path / "g.dyr", **shares))
    values = system.base_start.values[0].copy()
    values[system.row["1:1", "e_q"]] = voltage_pu
    equations = Equations(system, values, system.base_start.matrices[0])
    near, far = equations.read(equations.start[None], system.voltage_rows([0, 1])).view(complex)[0]
    drawn = far * ((near - far) / 1e-6j).conjugate()
    assert drawn == pytest.approx(complex(0.5 * voltage_pu * current, 0.2 * power), rel=1e-4)


def test_a_load_that_passes_half_its_voltage_does_not_stall_the_network_solution():
    grid = load_grid("ieee39", constant_current=1)
    assert simulate(grid, fault_bus=19, clear_s=0.12, horizon_s=0.5).status == "stable"
