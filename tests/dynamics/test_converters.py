"""Grid-following plants: REGCA1, REECA1, REPCA1 and the wind turbine's models."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from frequency_response import S
from hypothesis import given, settings
from hypothesis import strategies as st
from plants import UNIT, Run, plant, record
from support import shared

from benchmarks import converter_traces as andes
from tsabench_hub import Clear, Close, Fault, Open, SetPointStep, TsabenchError, load_grid
from tsabench_hub.dynamics.devices.bus_frequency import FILTER_S
from tsabench_hub.dynamics.devices.converters.conventions import curve
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.grid.psse.dyr import read_dyr

CONVERTER, CONTROL = record("REGCA1"), record("REECA1")
DIP = Fault(2, x_pu=0.2), Clear()
ORDER_TO_POWER = 1 / ((1 + 0.04 * S) * (1 + 0.02 * S))
BRANCH = {"from_bus": 2, "to_bus": 3, "circuit": 1}


def response(system, nudged, output):
    """The plant's frequency response with the grid's voltages held. `nudged` is {row: weight}."""
    rest = defaultdict(float, zip(system.row, system.base_start.values[0], strict=True))
    site, states = system.sites[0], system.states

    def evaluate(weights, size):
        memory = rest.copy()
        memory.update({row: rest[row] + size * weight for row, weight in weights.items()})
        site.source.measure(unit := Unit(system.grid, site, memory))
        for model in (*site.controllers, site.source):
            model.derivatives(unit)
        return np.array([*(memory["rate", state] for state in states), unit[output]], float)

    assert evaluate({}, 0)[:-1] == pytest.approx(0, abs=1e-9)
    inputs = [*({state: 1} for state in states), nudged]
    slopes = np.array([(evaluate(w, 1e-6) - evaluate(w, -1e-6)) / 2e-6 for w in inputs]).T
    a, b, c, d = slopes[:-1, :-1], slopes[:-1, -1], slopes[-1, :-1], slopes[-1, -1]
    return np.array([c @ np.linalg.solve(s * np.eye(len(a)) - a, b) + d for s in S])


def close_to(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("name", andes.PLANTS)
def test_a_plant_matches_andes(tmp_path, name):
    system = System(load_grid(andes.RAW, andes.write_dyr(name, tmp_path / "plant.dyr")))
    events = Fault(andes.FAULT_BUS, x_pu=andes.FAULT_X_PU), Clear()
    run = Run.of(system, events, andes.CLEAR_S, andes.HORIZON_S, 1 / 480)
    expected = pd.read_csv(andes.FOLDER / f"{name}.csv", index_col="time_s")
    for title, values in expected.items():
        ours = np.abs(run.voltage()) if title == "voltage_pu" else run[title]
        error = np.abs(np.interp(expected.index, run.time_s, ours) - values).max()
        assert error < (0.0005 if title == "voltage_pu" else 0.008 * np.ptp(values)), title


def test_reeca1_runs_as_reecb1_does_with_both_regulators(tmp_path):
    folder, runs = shared("model-traces", "reecb1-qflag"), []
    records = read_dyr(folder / "grid.dyr")
    for model in ("REECB1", "REECA1"):
        text = ""
        for each in records:
            name, v = each.model, list(each.values)
            if name == "REECB1":
                name, v[10] = model, 0  # Only REECB1 supports the voltage outside a dip.
            if name == "REECA1":
                v = [*v[:4], 0, *v[4:14], 0, 0, 0, *v[14:23], 0, *v[23:], *[0] * 16]
            text += f"{each.bus} '{name}' {each.unit_id} {' '.join(map(str, v))} /\n"
        (tmp_path / f"{model}.dyr").write_text(text)
        system = System(load_grid(folder / "grid.raw", tmp_path / f"{model}.dyr"))
        runs.append(Run.of(system, [Fault(103, x_pu=0.2), Clear()], 0.1)["103:1", "q_elec"])
    assert np.ptp(runs[0]) > 0.05
    assert runs[1] == pytest.approx(runs[0], abs=1e-9)


def test_zero_time_constants_remove_the_lags_of_the_orders(tmp_path):
    system = plant(tmp_path, CONVERTER, record("REECA1", trv_s=0, tiq_s=0, tp_order_s=0))
    for reference, output in (("p_ref", "p_elec"), ("q_ref", "q_elec")):
        assert response(system, {(UNIT, reference): 1}, output) == close_to(1 / (1 + 0.02 * S))


@pytest.mark.parametrize("changes", [{"v_ref1": 1}, {"pf_flag": 1}])
def test_a_voltage_order_starts_at_rest_and_has_its_transfer_function(tmp_path, changes):
    system = plant(tmp_path, CONVERTER, record("REECA1", q_flag=1, **changes))
    nudged = {(UNIT, "q_per_p"): 1 / 0.8} if "pf_flag" in changes else {(UNIT, "q_ref"): 1}
    assert response(system, nudged, "iq_command") == close_to(1.5 + 10 / S)


def test_frequency_droop_has_its_transfer_function(tmp_path):
    system = plant(tmp_path, CONVERTER, CONTROL, record("REPCA1", droop_down=20, droop_up=20))
    real, imaginary = system.base_start.values[0, system.voltage_rows([0])]
    turned = {("v_re", 0): -imaginary, ("v_im", 0): real}
    forward = (0.5 + 1 / S) / (1 + 0.1 * S) * ORDER_TO_POWER
    frequency = S / (1 + FILTER_S * S) / (120 * np.pi)
    expected = -20 * frequency * forward / (1 + forward / (1 + 0.25 * S))
    assert response(system, turned, "p_elec") == close_to(expected)


@pytest.mark.parametrize(
    ("speed", "changes", "change_pu"),
    [
        (0.004, {}, -20 * (0.004 - 0.002)),
        (-0.004, {}, 10 * (0.004 - 0.001)),
        (0.0015, {}, 0),
        (-0.004, {"p_max": 0.81}, 0.01),
        (0.004, {"p_min": 0.79}, -0.01),
        (0.004, {"fe_min": -0.002, "kpg": 0, "kig": 0.5}, -0.002 * 0.5 * (12 - 0.25)),
    ],
)
def test_power_settles_by_the_droop_of_its_side_beyond_the_deadband(
    tmp_path, speed, changes, change_pu
):
    droop = {"droop_down": 20, "droop_up": 10, "f_deadband_low": -0.002, "f_deadband_high": 0.001}
    plant(tmp_path, CONVERTER, CONTROL, record("REPCA1", **droop | changes))
    # A heavy machine at the far bus, which a step in its power brings to that speed.
    text = (tmp_path / "plant.dyr").read_text().replace("'GENCLS' 1 0 0", "'GENCLS' 1 5 200")
    (tmp_path / "plant.dyr").write_text(text)
    system = System(load_grid(andes.RAW, tmp_path / "plant.dyr"))
    run = Run.of(system, [SetPointStep(3, "power", 200 * speed - change_pu)], horizon_s=12)
    assert run["3:1", "speed"][-1] == pytest.approx(speed, rel=0.001)
    assert run["p_elec"][-1] - 0.8 == pytest.approx(change_pu, rel=0.01, abs=1e-5)


@pytest.mark.parametrize(("near", "far"), [(2, 3), (3, 2)])
def test_a_monitored_flow_follows_a_fault_along_its_branch_and_its_breakers(tmp_path, near, far):
    monitor = record("REPCA1", from_bus=near, to_bus=far, circuit=1, t_filter_s=1e-3, kp=0, ki=0)
    system = plant(tmp_path, CONVERTER, CONTROL, monitor)
    fault = Fault(branch=f"{near}-{far}-1", position=0.25, x_pu=0.2)
    events = fault, Clear(), Open("2-3-1"), Close("2-3-1", after_s=0.3)
    run = Run.of(system, events, 0.3, 1.0)
    here, there = run.voltage(near), run.voltage(far)
    point = (here / 0.075 + there / 0.225) / (1 / 0.075 + 1 / 0.225 + 1 / 0.2)
    for during, current in (
        (run.during(0.2, 0.29), (here - point) / 0.075j),
        (run.during(0.5, 0.59), 0 * here),
        (run.during(0.9, 1.0), (here - there) / 0.3j),
    ):
        flow = (here * current.conj()).imag
        assert run["plant sensor 0"][during] == pytest.approx(flow[during], abs=2e-4)


def test_a_monitored_branch_may_be_open_at_an_operating_point(tmp_path):
    system = plant(tmp_path, CONVERTER, CONTROL, record("REPCA1", **BRANCH))
    grids = [system.grid, *(system.grid.without_branch(k) for k in (1, 2))]
    starts = system.start([solve_power_flow(grid) for grid in grids])
    assert starts.values[:, system.row[UNIT, "plant_p_ref"]] == pytest.approx([0.4, 0, 0.8])


def test_a_monitored_branch_must_exist(tmp_path):
    with pytest.raises(TsabenchError, match=r"plant.dyr.*1:1.* no branch 1-3-1"):
        plant(tmp_path, CONVERTER, CONTROL, record("REPCA1", **BRANCH | {"from_bus": 1}))


def test_line_drop_compensation_holds_the_voltage_at_the_far_end(tmp_path):
    control = record("REPCA1", vc_flag=1, ref_flag=1, xc=0.1, ki=10)
    run = Run.of(plant(tmp_path, CONVERTER, CONTROL, control), [Open("2-3-1")], horizon_s=10)
    assert abs(run.voltage(2)[-1]) == pytest.approx(abs(run.voltage(2)[0]), abs=1e-5)
    assert abs(run.voltage(1)[-1]) > abs(run.voltage(1)[0]) + 0.002


@pytest.mark.parametrize("hold_s", [0, 0.25, -0.25])
def test_support_acts_only_in_a_dip_and_for_its_hold(tmp_path, hold_s):
    control = record("REECA1", v_dip=0.9, signed_hold=hold_s, iq_frozen=0.1, iq_high=0.4)
    run = Run.of(plant(tmp_path, CONVERTER, control), DIP, 0.2, 1)
    support = run["iq_command"] - run["reactive order"]
    by_error = 2 * (1.02 - run["control voltage sensor 0"])
    after = 0.1 if hold_s > 0 else np.minimum(by_error, 0.4)[run.during(0.21, 0.44)] * (hold_s < 0)
    assert support[run.during(0.1, 0.19)] == pytest.approx(0.4)
    assert support[run.during(0.21, 0.44)] == pytest.approx(after, abs=1e-6)
    assert support[run.during(0.46, 1)] == pytest.approx(0)
    assert np.ptp(run["reactive order"][run.during(0, 0.2)]) == 0


def test_currents_keep_to_their_tables_and_the_active_limit_is_held_after_a_dip(tmp_path):
    tables = {"vq1": 0.5, "iq1": 0.2, "vq2": 1, "iq2": 0.4, "ip1": 0.1, "vp2": 1, "ip2": 0.9}
    control = record("REECA1", v_dip=0.9, hold2_s=0.5, **tables)
    run = Run.of(plant(tmp_path, CONVERTER, control), DIP, 0.3, 1.5)
    dip, voltage = run.during(0.1, 0.3), run["control voltage sensor 0"]
    assert run["iq_command"][dip] == pytest.approx(0.4 * voltage[dip])
    assert run["ip_command"][dip] == pytest.approx(0.1 + 0.8 * voltage[dip])
    held = run["ip_command"][run.during(0.3, 0.79)]
    assert held == pytest.approx(run["ip_command"][dip][-1], abs=1e-4)
    assert run["p_elec"][run.during(1, 1.5)] == pytest.approx(0.8, abs=0.002)


@pytest.mark.parametrize(("pq_flag", "first"), [(0, "iq_command"), (1, "ip_command")])
def test_the_current_with_priority_takes_the_whole_limit(tmp_path, pq_flag, first):
    control = record("REECA1", v_dip=0.9, kqv=5, i_max=0.9, pq_flag=pq_flag)
    run = Run.of(plant(tmp_path, CONVERTER, control), DIP, 0.2, 0.5)
    assert np.hypot(run["ip_command"], run["iq_command"]).max() == pytest.approx(0.9)
    assert run[first][run.during(0.1, 0.2)] == pytest.approx(0.9)


@pytest.mark.parametrize("lag_s", [0, 0.04])
@pytest.mark.parametrize(("step", "end", "slope"), [(0.3, 0.9, 0.2), (-0.3, 0.7, -0.4)])
def test_the_power_order_keeps_to_its_ramps_and_limits(tmp_path, lag_s, step, end, slope):
    limits = {"dp_max": 0.2, "dp_min": -0.4, "p_max": 0.9, "p_min": 0.7, "tp_order_s": lag_s}
    system = plant(tmp_path, CONVERTER, record("REECA1", **limits))
    run = Run.of(system, [SetPointStep(1, "power", step)], horizon_s=1)
    assert run.slope("p_order")[5:20] == pytest.approx(slope)
    assert run["p_elec"][-1] == pytest.approx(end, abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "step", "end"),
    [
        ({"v_flag": 1, "q_max": 0.2}, 0.3, 0.2),
        ({"v_flag": 1, "q_min": 0.1}, -0.3, 0.1),
        ({"v_flag": 1, "v_max": 1.03}, 0.3, 1.03),
        ({"v_min": 1.0}, -0.3, 1.0),
    ],
)
def test_the_reactive_path_keeps_to_its_limits(tmp_path, changes, step, end):
    system = plant(tmp_path, CONVERTER, record("REECA1", q_flag=1, **changes))
    run = Run.of(system, [SetPointStep(1, "voltage", step)], horizon_s=10)
    reached = run["q_elec"][-1] if end < 0.5 else abs(run.voltage()[-1])
    assert reached == pytest.approx(end, abs=1e-4)


def test_a_converter_with_no_lag_and_no_ramp_limits_follows_its_commands(tmp_path):
    converter = record("REGCA1", tg_s=0, ramp_up=0, iq_ramp_max=0, iq_ramp_min=0)
    steps = SetPointStep(1, "voltage", 0.1), SetPointStep(1, "power", 0.1)
    run = Run.of(plant(tmp_path, converter), steps, horizon_s=0.5)
    rise = run["reactive current"] - run["reactive current"][0]
    assert rise == pytest.approx(0.1 * (1 - np.exp(-run.time_s / 0.02)), abs=1e-3)
    assert run["p_elec"][-1] > 0.9
    assert run.system.sites[0].source.remarks == [
        "Tg = 0 is taken as 0.02 s",
        "a ramp limit of 0 is taken as no limit",
    ]


def test_the_converter_keeps_to_its_ramps_and_its_low_voltage_limit(tmp_path):
    converter = record("REGCA1", lvpl_switch=1, ramp_up=0.5, iq_ramp_max=1)
    run = Run.of(plant(tmp_path, converter, record("REECA1", v_dip=0.9)), DIP, 0.2, 0.5)
    allowed = 1.22 * (run["converter voltage sensor 0"] - 0.4) / 0.5
    dip = run.during(0.1, 0.2)
    assert run["active current"][dip].min() == pytest.approx(allowed[dip].min(), abs=0.005)
    assert run.slope("active current").max() == pytest.approx(0.5)
    assert run.slope("reactive current").max() == pytest.approx(1)


def test_the_converter_absorbs_at_high_voltage_down_to_its_least_current(tmp_path):
    system = plant(tmp_path, record("REGCA1", v_high=1.05, k_high=0.7, i_least=-0.1))
    high, low = (Run.of(system, [SetPointStep(1, "voltage", s)], horizon_s=0.5) for s in (0.5, -1))
    voltage = abs(high.voltage()[-1])
    expected = high["iq_command"][-1] - 0.7 * (voltage - 1.05)
    assert high["q_elec"][-1] / voltage == pytest.approx(expected)
    assert low["q_elec"][-1] / abs(low.voltage()[-1]) == pytest.approx(-0.1)


def test_the_plant_controller_keeps_to_its_reactive_limits_and_freezes(tmp_path):
    control = record("REPCA1", kp=0, e_max=0.02, e_min=-0.01, q_max=0.2, q_min=0.12, v_freeze=0.9)
    system = plant(tmp_path, CONVERTER, CONTROL, control)
    for step, slope, end in ((0.3, 0.1, 0.2), (-0.3, -0.05, 0.12)):
        run = Run.of(system, [SetPointStep(1, "voltage", step)])
        assert run.slope("plant reactive order")[:20] == pytest.approx(slope)
        assert run["q_elec"][-1] == pytest.approx(end, abs=1e-4)
    run = Run.of(system, DIP, 0.2, 0.3)
    assert np.ptp(run["plant reactive order"][run.during(0, 0.2)]) == 0


@pytest.mark.parametrize("rating_mw", [0, 80])
def test_torque_control_of_the_power_has_its_transfer_function(tmp_path, rating_mw):
    torque = record("WTTQA1", t_flag=1, rating_mw=rating_mw)
    system = plant(tmp_path, CONVERTER, CONTROL, torque)
    forward = (3 + 0.6 / S) * ORDER_TO_POWER
    expected = forward / (1 + forward / (1 + 0.05 * S))
    assert response(system, {(UNIT, "p_ref"): 1}, "p_elec") == close_to(expected)
    speed = system.base_start.values[0, system.row[UNIT, "generator_speed"]]
    assert speed == pytest.approx(1.06 if rating_mw else 0.96)


@pytest.mark.parametrize("two_masses", [False, True])
def test_a_whole_turbine_has_its_transfer_function(tmp_path, two_masses):
    shaft = {"turbine_share": 0.8, "frequency_hz": 2, "shaft_damping": 1} if two_masses else {}
    parts = record("WTTQA1"), record("WTDTA1", **shaft), record("WTARA1")
    system = plant(tmp_path, CONVERTER, CONTROL, *parts, record("WTPTA1", pitch_min=-5))
    w, torque, expected = 0.96, 0.8 / 0.96, []
    for s in S:
        # Each row sums to zero over the changes of: Pord, Pe, wg, wt, wref, pitch and Pref.
        order, power, wg, wt, reference, pitch, p_ref = np.eye(7)
        drive = (-0.007 * 5 * pitch - torque * wt) / w
        load = (power - torque * wg) / w + 0.5 * wg
        twist = (2 * 4 * 1 / 5 * (4 * np.pi) ** 2 / s + 1) * (wt - wg)
        masses = [8 * s * wt - drive + twist, 2 * s * wg + load - twist]
        error = order - p_ref
        rows = np.array([
            (1 + 0.04 * s) * order - torque * wg - w * (3 + 0.6 / s) * (wg - reference),
            (1 + 0.02 * s) * power - order,
            (1 + 30 * s) * (1 + 0.05 * s) * reference - 0.5 * power,
            (1 + 0.3 * s) * pitch - (150 + 25 / s) * (wt - reference + 0.2 * error)
            - (3 + 30 / s) * error,
            *(masses if two_masses else [sum(masses), wt - wg]),
        ])  # fmt: skip
        expected.append(np.linalg.solve(rows[:, :-1], -rows[:, -1])[1])
    assert response(system, {(UNIT, "p_ref"): 1}, "p_elec") == close_to(np.array(expected))


@pytest.mark.parametrize(("step", "end", "slope"), [(-0.5, 7, 1), (0.5, 4, -0.5)])
def test_the_pitch_keeps_to_its_rates_and_limits(tmp_path, step, end, slope):
    limits = {"pitch_max": 7, "pitch_min": 4, "rate_max": 1, "rate_min": -0.5, "kcc": 1}
    parts = record("WTTQA1"), record("WTDTA1"), record("WTARA1"), record("WTPTA1", **limits)
    system = plant(tmp_path, CONVERTER, CONTROL, *parts)
    run = Run.of(system, [SetPointStep(1, "power", step)], horizon_s=5)
    assert run.slope("pitch")[:50] == pytest.approx(slope)
    assert run["pitch"][-1] == pytest.approx(end, abs=0.01)


@pytest.mark.parametrize(("step", "torque"), [(0.3, 0.9), (-0.3, 0.7)])
def test_the_torque_keeps_to_its_limits(tmp_path, step, torque):
    system = plant(tmp_path, CONVERTER, CONTROL, record("WTTQA1", t_flag=1, te_max=0.9, te_min=0.7))
    run = Run.of(system, [SetPointStep(1, "power", step)])
    assert run["p_elec"][-1] == pytest.approx(0.96 * torque, abs=1e-4)


def test_pflag_multiplies_the_power_reference_by_the_speed(tmp_path):
    system = plant(tmp_path, CONVERTER, record("REECA1", p_flag=1), record("WTDTA1"))
    speed_per_power = -1 / (10 * S + 0.5)
    expected = ORDER_TO_POWER / (1 - 0.8 * speed_per_power * ORDER_TO_POWER)
    assert response(system, {(UNIT, "p_ref"): 1}, "p_elec") == close_to(expected)


def test_limits_that_are_widened_to_the_start_leave_a_turbine_at_rest(tmp_path):
    records = (
        record("REGCA1", i_least=0.3, lvpl_switch=1, breakpoint=1.1, lvpl1=0.5),
        record(
            "REECA1", p_max=0.5, tp_order_s=0, i_max=0.5, q_flag=1, v_flag=1, v_max=1, q_min=0.3
        ),
        record("REPCA1", q_min=0.3, p_max=0.5, e_min=0.1),
        record("WTTQA1", te_max=0.5),
        record("WTDTA1"),
        record("WTARA1"),
        record("WTPTA1", pitch_max=3),
    )
    run = Run.of(plant(tmp_path, *records, accept_suggestions=True), [], horizon_s=1)
    assert len(run.system.grid.modelling.widen) == 5
    assert not run.system.grid.modelling.omit
    assert np.ptp(run.frames[:, run.system.rows(run.system.states)], axis=0).max() < 1e-8


def test_the_torque_integrator_freezes_in_a_dip(tmp_path):
    system = plant(tmp_path, CONVERTER, record("REECA1", v_dip=0.9), record("WTTQA1", t_flag=1))
    run = Run.of(system, DIP, 0.2, 0.5)
    assert np.ptp(run["torque order"][run.during(0, 0.2)]) == 0
    assert np.ptp(run["torque order"]) > 0.001


def test_a_controller_with_nothing_to_act_on_is_idle(tmp_path):
    wind = record("WTTQA1"), record("WTARA1"), record("WTPTA1")
    for records, idle in (
        ([CONTROL, *wind], {"WTARA1", "WTPTA1"}),
        ([record("REPCA1"), *wind], {"REPCA1", "WTTQA1", "WTARA1", "WTPTA1"}),
    ):
        site = plant(tmp_path, CONVERTER, *records).sites[0]
        assert {type(model).__name__ for model in site.idle} == idle
        assert len(site.controllers) == len(records) - len(idle)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(-9, 9), st.integers(-9, 9), min_size=1, max_size=4))
def test_a_curve_is_what_numpy_interpolates(table):
    points, x = sorted(table.items()), np.linspace(-10, 10, 81)
    assert np.interp(x, *zip(*points, strict=True)) == pytest.approx(curve(x, points))
