"""Induction motors, against their equivalent circuits and their equations solved by SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq, least_squares
from support import edited

from tsabench_hub import (
    Clear,
    Close,
    Fault,
    LoadStep,
    Open,
    TripUnit,
    find_modes,
    load_grid,
    simulate,
)
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import fastest_rate_per_s, safe_step_s
from tsabench_hub.dynamics.engine.system import System, system_of
from tsabench_hub.grid.powerflow import solve_power_flow

W0, X_LINE, LOAD = 2 * np.pi * 60, 0.15, 0.8 + 0.3j
RAW = f"""0, 100, 33, 0, 0, 60


1,'SOURCE',230,3
2,'LOAD',230,1
0
2,'1',1,1,1,80,30
0
0
1,'1',0,0,999,-999,1,0,100,0,1e-7
0
1,2,'1',0,{X_LINE}
0
Q
"""
# Rs, Ls, L', T'0, H and the exponent of the load's torque.
TYPICAL = {"compressor": (0.04, 1.8, 0.12, 0.095, 0.1, 0), "fan": (0.03, 1.8, 0.19, 0.2, 0.5, 2)}
RA, XA, XM = 0.01, 0.08, 3.0


def feeder(folder, record="", **choices):
    """One load behind a line from an infinite bus."""
    (folder / "g.raw").write_text(RAW)
    (folder / "g.dyr").write_text("1 'GENCLS' 1 0 0 /\n" + record)
    return System(load_grid(folder / "g.raw", folder / "g.dyr", **choices))


def cim5(kind=1, cages=(0.02, 0.1, 0, 0), saturation="0 0 0 0", base="0 1.25", relay="0 0 0", d=0):
    rotor = " ".join(map(str, cages))
    return f"2 'CIM5BL' 1 {kind} {RA} {XA} {XM} {rotor} {saturation} {base} 0.3 {relay} {d} 0 /\n"


def run(system, events, end_s, clear_s=0.0, step_s=None, starts=None):
    """Times, the load bus's voltage, and each motor's slip."""
    slips = [state for state in system.states if state[1].endswith("slip")]
    rows = Recording(np.append(system.voltage_rows([1]), system.rows(slips)))
    cases = Cases.of(system, [events], clear_s, starts=starts)
    results = run_batch(cases, Physics(step_s or safe_step_s(system), end_s), rows)
    assert results.status[0] == 0
    reached = np.isfinite(results.times_s[0])
    frames = results.frames[0, reached].astype(float)
    return results.times_s[0, reached], frames[:, 0] + 1j * frames[:, 1], frames[:, 2:]


def parallel(*impedances):
    return 1 / sum(1 / each for each in impedances)


def admittance(kind, cages, slip):
    """Of the equivalent circuit."""
    r1, x1, r2, x2 = cages
    first, second = r1 / slip + 1j * x1, r2 / slip + 1j * x2
    if r2:
        first = parallel(first, second) if kind == 1 else 1j * x1 + parallel(r1 / slip, second)
    return 1 / (RA + 1j * XA + parallel(1j * XM, first))


@pytest.mark.parametrize(
    ("kind", "cages", "base"),
    [
        (1, (0.02, 0.1, 0, 0), "0 1.25"),
        (2, (0.02, 0.1, 0, 0), "100 0"),
        (1, (0.015, 0.16, 0.06, 0.1), "0 1.25"),
        (2, (0.06, 0.06, 0.015, 0.12), "100 3"),
    ],
)
def test_running_and_stalled_a_motor_is_its_equivalent_circuit(tmp_path, kind, cages, base):
    system = feeder(tmp_path, cim5(kind, cages, base=base))
    _, voltage, slip = run(system, (Fault(2), Clear()), 3.5, 1.0)
    start = abs(voltage[0])
    expected = brentq(lambda s: admittance(kind, cages, s).real * start**2 - 0.8, 1e-4, 0.03)
    assert slip[0, 0] == pytest.approx(expected, rel=1e-6)
    shunt = LOAD.conjugate() / start**2 - admittance(kind, cages, expected)
    assert slip.max() == slip[-1, 0] == 1
    stalled = 1 / (1 + 1j * X_LINE * (shunt + admittance(kind, cages, 1)))
    assert voltage[-1] == pytest.approx(stalled, abs=1e-4)
    assert not system.iterated


def test_saturation_lowers_the_magnetising_reactance(tmp_path):
    """With almost no load, E (1 + S) = j (Ls - L') I, and S is 0.1 E."""
    points = "1 0.1 1.2 0.12"
    system = feeder(tmp_path, cim5(saturation=points, base="0 400").replace(f" {RA} ", " 0 "))
    (cage,) = {state[1][:-5] for state in system.states if "cage" in state[1]}
    values = system.base_start.values[0]
    behind = np.hypot(*values[system.rows([("load 2", f"{cage} e_{x}") for x in ("re", "im")])])
    transient = XA + parallel(XM, 0.1)
    current = behind * (1 + 0.1 * behind) / (XA + XM - transient)
    assert behind + transient * current == pytest.approx(
        system.base_start.flows[0].voltage_pu[1], abs=1e-5
    )
    _, voltage, _ = run(system, (), 0.5, step_s=0.002)
    assert voltage == pytest.approx(voltage[0], abs=1e-7)


def by_scipy(share, start, fault_x, clear_s, times_s):
    """The voltage and slips from the motors' usual equations, in the synchronous frame."""
    rs, ls, l1, t1, h, n = np.array(list(TYPICAL.values())).T
    z, size = rs + 1j * l1, share / 2 * LOAD.real / 0.75

    def steady(slip):
        return 1 / (z + 1j * (ls - l1) / (1 + 1j * W0 * slip * t1))

    slip = np.array(
        [brentq(lambda s, k=k: steady(s)[k].real * abs(start) ** 2 - 0.75, 0, 0.1) for k in (0, 1)]
    )
    e = start * (1 - z * steady(slip))
    load = (e * (steady(slip) * start).conj()).real / (1 - slip) ** n
    own = (
        LOAD.conjugate() / abs(start) ** 2 + size * (1 / z - steady(slip)).sum() + 1 / (1j * X_LINE)
    )

    def voltage(time_s, e):
        fault = (0 < time_s <= clear_s + 1e-9) / (1j * fault_x)
        return (1 / (1j * X_LINE) + size * (e / z).sum()) / (own + fault)

    def rates(time_s, state):
        e, slip = state[:2], np.minimum(state[2:].real, 1)
        current = (voltage(time_s, e) - e) / z
        slowing = (load * (1 - slip) ** n - (e * current.conj()).real) / (2 * h)
        slowing[(slip == 1) & (slowing > 0)] = 0
        return np.append(-(e - 1j * (ls - l1) * current) / t1 - 1j * W0 * slip * e, slowing)

    solved = solve_ivp(
        rates, times_s[[0, -1]], np.append(e, slip), t_eval=times_s, rtol=1e-6, atol=1e-8
    ).y.T
    return np.array(list(map(voltage, times_s, solved[:, :2]))), solved[:, 2:].real


@pytest.mark.parametrize(
    ("fault_x", "clear_s", "slip_error", "voltage_error"),
    [(0.5, 0.1, 2e-4, 1e-4), (1e-4, 0.1, 0.012, 0.005), (0.05, 0.3, 0.015, 0.008)],
)
def test_typical_motors_follow_their_equations(
    tmp_path, fault_x, clear_s, slip_error, voltage_error
):
    system = feeder(tmp_path, motors=0.6)
    times_s, voltage, slip = run(system, (Fault(2, x_pu=fault_x), Clear()), 1.0, clear_s)
    expected_voltage, expected_slip = by_scipy(0.6, voltage[0], fault_x, clear_s, times_s)
    settled = (times_s > 0.04) & ((times_s < clear_s - 1e-9) | (times_s > clear_s + 0.04))
    assert abs(slip - expected_slip).max() < slip_error
    assert abs(abs(voltage) - abs(expected_voltage))[settled].max() < voltage_error


def test_a_stall_is_stable_at_the_longest_step(tmp_path):
    system = feeder(tmp_path, motors=1)
    fine, coarse = (
        run(system, (Fault(2), Clear()), 3, 0.5, k / fastest_rate_per_s(system)) for k in (0.5, 2)
    )
    assert coarse[2].max() == 1
    assert coarse[1][-1] == pytest.approx(fine[1][-1], abs=1e-4)


def test_motors_stall_under_a_long_fault_and_delay_the_recovery():
    grid = load_grid("kundur", motors=0.6)
    static, brief, longer, longest = (
        simulate(each, fault_bus=8, clear_s=clear_s, horizon_s=4)
        for each, clear_s in (("kundur", 0.2), (grid, 0.05), (grid, 0.12), (grid, 0.2))
    )
    assert static.voltage_recovery_s < brief.voltage_recovery_s < 0.1 < longer.voltage_recovery_s
    assert (longest.status, longest.voltage_recovery_s) == ("stable", None)
    _, _, slip = run(system_of(grid), (Fault(8), Clear()), 4, 0.2)
    assert slip.max() == slip[-1].max() == 1


def test_a_motor_is_sized_to_its_load_at_each_point(tmp_path):
    system = feeder(tmp_path, cim5(base="100 0"))
    flows = [solve_power_flow(system.grid.with_scaled_loads(np.full(2, k))) for k in (0, 0.5, 1.5)]
    starts = system.start(flows)
    size = system.row["load 2", "CIM5BL on line 2 for load 1 size"]
    assert starts.values[:, size] == pytest.approx([0, 0.5, 1.5])
    for point, flow in enumerate(flows):
        _, voltage, slip = run(system, (), 1.0, starts=starts[np.array([point])])
        assert abs(voltage) == pytest.approx(flow.voltage_pu[1])
        assert slip == pytest.approx(slip[0, 0])


def test_a_load_step_scales_the_motors_with_the_rest(tmp_path):
    system = feeder(tmp_path, motors=0.5, constant_current=0.4)
    _, voltage, _ = run(system, (LoadStep(2, percent=-100),), 0.5)
    assert voltage[1:] == pytest.approx(1, abs=1e-5)
    system = feeder(tmp_path, cim5())
    _, voltage, slip = run(system, (LoadStep(2, percent=25),), 3)
    cages = 0.02, 0.1, 0, 0
    before, after = (admittance(1, cages, s) for s in slip[[0, -1], 0])
    drawn = (1 - voltage[-1]) / (1j * X_LINE) / voltage[-1]
    assert drawn == pytest.approx(
        1.25 * (LOAD.conjugate() / abs(voltage[0]) ** 2 + after - before), abs=1e-4
    )
    assert drawn.real * abs(voltage[-1]) ** 2 == pytest.approx(1.25 * LOAD.real, abs=2e-3)


def test_a_motor_that_is_cut_off_coasts_and_runs_again_when_reclosed(tmp_path):
    system = feeder(tmp_path, cim5(d=1))
    times_s, voltage, slip = run(system, (Open("1-2"), Close("1-2", after_s=0.1)), 3)
    cut_off = (times_s > 0) & (times_s < 0.099)
    speed = 1 - slip[0, 0]
    torque = 0.8 - RA * abs(admittance(1, (0.02, 0.1, 0, 0), slip[0, 0]) * voltage[0]) ** 2
    coasting = speed * np.exp(-torque / speed / 0.6 * times_s[cut_off])
    assert (1 - slip[cut_off, 0], voltage[cut_off]) == (pytest.approx(coasting), pytest.approx(0))
    assert voltage[-1] == pytest.approx(voltage[0], abs=1e-5)


def test_a_relay_trips_its_load_only_after_a_long_dip(tmp_path):
    system = feeder(tmp_path, cim5(relay="0.5 9 6", d=2))
    dip = (Fault(2, x_pu=0.05), Clear())
    _, voltage, _ = run(system, dip, 2, 0.1)
    assert voltage[-1] == pytest.approx(voltage[0], abs=1e-4)
    times_s, voltage, _ = run(system, dip, 1, 0.2, 0.002)
    tripped = np.abs(voltage - 1) < 1e-4
    assert times_s[tripped.argmax()] == pytest.approx((9 + 6) / 60, abs=0.005)
    assert tripped[tripped.argmax() :].all()


def test_a_mode_away_from_nominal_frequency_is_what_a_run_shows():
    grid = load_grid("kundur", motors=0.3)
    mode, system = find_modes(grid, trip_generator="2")[0], system_of(grid)
    kick = LoadStep(9, percent=0.2, at_s=90.0), LoadStep(9, percent=-0.2, at_s=90.5)
    speeds = Recording(system.rows([("1:1", "speed"), ("3:1", "speed")]))
    results = run_batch(Cases.of(system, [(TripUnit("2"), *kick)]), Physics(1 / 180, 98), speeds)
    late = results.times_s[0] > 93
    times_s, (first, third) = results.times_s[0, late] - 93, results.frames[0, late].T
    swing = (first - third) / np.ptp(first - third)

    def misfit(pole):
        wave = np.exp(complex(*pole) * times_s)
        basis = np.column_stack([wave.real, wave.imag, np.vander(times_s, 4)])
        return swing - basis @ np.linalg.lstsq(basis, swing, rcond=None)[0]

    pole = complex(*least_squares(misfit, [-0.5, 4]).x)
    assert first.max() < -0.005
    assert pole.imag / (2 * np.pi) == pytest.approx(mode.frequency_hz, rel=0.01)
    assert -pole.real / abs(pole) == pytest.approx(mode.damping_ratio, abs=0.005)


def test_motors_that_are_cut_off_take_no_part_in_the_modes(tmp_path):
    machine = [
        ("230,1\n", "230,1\n3,'MACHINE',230,2\n"),
        ("1e-7\n", "1e-7\n3,'1',50,0,99,-99,1,0,100,0,0.3\n"),
        ("1,2,'1'", "1,3,'1',0,0.1\n3,2,'1'"),
    ]
    (tmp_path / "g.raw").write_text(edited(RAW, *machine))
    (tmp_path / "g.dyr").write_text("1 'GENCLS' 1 0 0 /\n3 'GENCLS' 1 4 5 /\n")
    grids = [load_grid(tmp_path / "g.raw", tmp_path / "g.dyr", motors=k) for k in (0, 0.5)]
    before, after = (
        [find_modes(grid, trip=trip)[0].damping_ratio for grid in grids] for trip in (None, "3-2")
    )
    assert before[1] > 1.01 * before[0]
    assert after[1] == pytest.approx(after[0], rel=1e-4)
