"""The grid-forming inverter, alone against an infinite bus and as a grid's only kind of source."""

from pathlib import Path

import numpy as np
import pytest
from plants import Run, plant, record
from scipy.integrate import solve_ivp
from support import edited

import tsabench_hub as tsa
from benchmarks.converter_traces import RAW
from tsabench_hub import Clear, Fault, LoadStep, SetPointStep, TsabenchError
from tsabench_hub.dynamics.engine.system import System

IEEE39 = Path(__file__).with_name("inputs") / "ieee39_grid_forming.dyr"


def current(run):
    """What leaves bus 1 by its only line."""
    return (run.voltage(1) - run.voltage(2)) / 0.1j


@pytest.mark.parametrize("i_max", [1.2, 2])
def test_the_current_is_cut_to_its_limit_in_a_fault_with_its_angle_kept(tmp_path, i_max):
    run = Run.of(plant(tmp_path, record("REGFMA1", i_max=i_max)), [Fault(2), Clear()], 0.05, 5)
    fault = run.during(0, 0.05)
    unlimited = (run["e_re"] + 1j * run["e_im"] - run.voltage()) / 0.15j
    assert np.abs(unlimited[fault]).min() > 2 * i_max
    assert current(run)[fault] == pytest.approx(i_max * np.sign(unlimited[fault]), abs=2e-4)
    assert np.abs(current(run)).max() < i_max + 2e-4
    assert current(run)[-1] == pytest.approx(current(run)[0], abs=1e-3)


@pytest.mark.parametrize("v_flag", [0, 1])
def test_a_fault_agrees_with_the_equations_integrated_by_scipy(tmp_path, v_flag):
    """The limiters' integrators stop dead at zero here, as in the block diagram."""
    limits = {"p_max": 0.9, "p_min": 0.7, "q_max": 0.4, "q_min": 0.12, "i_max": 0}
    kp_q, ki_q = (3, 20) if v_flag else (0.1, 2)
    unit = record("REGFMA1", v_flag=v_flag, kpv=0.1, kp_q=kp_q, ki_q=ki_q, **limits)
    run = Run.of(plant(tmp_path, unit), [Fault(2, x_pu=0.2), Clear()], 0.1, 1, 1 / 1000)
    v0, i0 = run.voltage()[0], current(run)[0]
    e0, s0 = v0 + 0.15j * i0, v0 * i0.conjugate()

    def rates(_, x, fault):
        angle, p, q, v, e, p_high, p_low, q_high, q_low = x
        order = abs(v0 if v_flag else e0) + 0.05 * (s0.imag - q)
        order += min(kp_q * (0.4 - q) + q_high, 0) + max(kp_q * (0.12 - q) + q_low, 0)
        inner = np.clip(e + 0.1 * (order - v) if v_flag else order, 0, 1.15) * np.exp(1j * angle)
        middle = (inner / 0.25 + 1 / 0.15) / (1 / 0.25 + 1 / 0.15 + fault)
        terminal = middle + (inner - middle) * 0.4
        power = terminal * np.conj((inner - middle) / 0.25j)
        speed = 0.01 * (0.8 - p) + min(0.01 * (0.9 - p) + p_high, 0)
        speed += max(0.01 * (0.7 - p) + p_low, 0)
        pushes = np.array([0.1 * (0.9 - p), 0.1 * (0.7 - p), ki_q * (0.4 - q), ki_q * (0.12 - q)])
        sides = np.array([1, -1, 1, -1])
        pushes[(sides * x[5:] >= 0) & (sides * pushes > 0)] = 0
        sensed = np.array([power.real - p, power.imag - q, abs(terminal) - v]) / 0.01
        return [120 * np.pi * speed, *sensed, 5.86 * (order - v), *pushes]

    state, pieces = [np.angle(e0), s0.real, s0.imag, abs(v0), abs(e0), 0, 0, 0, 0], []
    for span, fault in (((0, 0.1), 5), ((0.1, 1), 0)):
        solved = solve_ivp(rates, span, state, args=(fault,), rtol=1e-6, atol=1e-8)
        state = solved.y[:, -1]
        pieces.append(np.vstack([solved.t, solved.y]))
    time_s, angle, p, q, *_ = expected = np.hstack(pieces)
    assert (np.abs(expected[6:]).max(axis=1) > 1e-4).all()
    for name, values, tolerance in (
        ("angle", angle, 5e-5),
        ("active power", p, 0.0005),
        ("reactive power", q, 0.003),
    ):
        assert np.interp(time_s, run.time_s, run[name]) == pytest.approx(values, abs=tolerance)


@pytest.mark.parametrize(
    ("changes", "quantity", "step", "signal", "end"),
    [
        ({}, "power", 0.1, "p_elec", 0.9),
        ({"p_max": 0.9}, "power", 0.3, "p_elec", 0.9),
        ({"p_min": 0.7}, "power", -0.3, "p_elec", 0.7),
        ({"q_max": 0.2}, "voltage", 0.1, "q_elec", 0.2),
        ({"q_min": 0.0, "qv_flag": 1}, "voltage", -0.1, "q_elec", 0.0),
        ({"q_max": 0.2, "v_flag": 0}, "voltage", 0.1, "q_elec", 0.2),
        ({"e_max": 1.08}, "voltage", 0.1, "internal voltage", 1.08),
        ({"e_min": 1.0}, "voltage", -0.1, "internal voltage", 1.0),
    ],
)
def test_a_step_settles_at_its_set_point_or_limit(tmp_path, changes, quantity, step, signal, end):
    system = plant(tmp_path, record("REGFMA1", **changes))
    run = Run.of(system, [SetPointStep(1, quantity, step)], horizon_s=4)
    assert run[signal][run.during(3.9, 4)] == pytest.approx(end, abs=2e-4)


@pytest.mark.parametrize("qv_flag", [0, 1])
def test_a_plant_controller_sets_its_references(tmp_path, qv_flag):
    control = record("REPCA1", q_max=2, kp=0.1 if qv_flag else 1, ki=0.5 if qv_flag else 10)
    system = plant(tmp_path, record("REGFMA1", qv_flag=qv_flag), control)
    steps = SetPointStep(1, "voltage", 0.05), SetPointStep(1, "power", 0.05)
    run = Run.of(system, steps, horizon_s=10)
    for signal in ("p_elec", "q_elec"):
        assert run[signal][-1] - run[signal][0] == pytest.approx(0.05, abs=2e-4)


def test_a_start_outside_a_limit_is_reported_and_the_limit_can_be_widened(tmp_path):
    unit = record("REGFMA1", p_max=0.7, q_max=0, e_max=1, i_max=0.5)
    run = Run.of(plant(tmp_path, unit, widen=["REGFMA1"]), [], horizon_s=1)
    assert run["p_elec"] == pytest.approx(0.8)
    system = plant(tmp_path, unit)
    names = "current", "active power", "reactive power", "internal voltage"
    with pytest.raises(TsabenchError, match="(?s)" + ".*".join(f"the {n} starts" for n in names)):
        system.base_start  # noqa: B018


@pytest.fixture(scope="module")
def only_inverters(tmp_path_factory):
    """A lossless grid: 100 MVA at 1% droop and 200 MVA at 4%, with a load that holds its power."""
    folder = tmp_path_factory.mktemp("inverters")
    load = ("0 / END OF LOAD DATA", "2,'1',1,1,1,140,20\n0 / END OF LOAD DATA")
    rating = ("100.0,0.0, 1.0E-6", "200.0,0.0, 0.15")
    (folder / "g.raw").write_text(edited(RAW.read_text(), load, rating))
    (folder / "g.dyr").write_text(record("REGFMA1") + record("REGFMA1", 3, mp=0.04))
    return tsa.load_grid(folder / "g.raw", folder / "g.dyr", constant_power=1)


def test_inverters_share_a_load_step_by_their_droops(only_inverters):
    run = Run.of(System(only_inverters), [LoadStep(2, 10)], horizon_s=5)
    speed = -14 / (100 / 0.01 + 200 / 0.04)
    for unit, droop in (("1:1", 0.01), ("3:1", 0.04)):
        assert run[unit, "speed"][-1] == pytest.approx(speed, rel=1e-3)
        change = run[unit, "p_elec"][-1] - run[unit, "p_elec"][0]
        assert change == pytest.approx(-speed / droop, rel=1e-3)


def test_a_grid_of_inverters_alone_has_a_frequency_and_modes(only_inverters):
    run = tsa.simulate(only_inverters, events=[LoadStep(2, 10)], horizon_s=5)
    assert run.trajectory["frequency_hz"][-1] == pytest.approx(60 * (1 - 14 / 15_000), abs=1e-4)
    assert all(mode.damping_ratio > 0 for mode in tsa.find_modes(only_inverters))


def test_an_inverter_that_slips_is_unstable_and_critical():
    grid = tsa.load_grid("ieee39", IEEE39)
    assert tsa.simulate(grid, fault_bus=29, clear_s=0.02).status == "stable"
    run = tsa.simulate(grid, fault_bus=29, clear_s=1.2)
    assert (run.status, run.critical_machines) == ("unstable", ["38:1"])
