from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import changed_grid

import tsabench_hub as tsa
from tsabench_hub import Clear, Close, Fault, LoadStep, Open, SetPointStep, TripUnit, TsabenchError
from tsabench_hub.dynamics.analysis.cct_search import search_cct
from tsabench_hub.dynamics.engine.batch import UNSTABLE, Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.islands import _islands
from tsabench_hub.dynamics.engine.system import system_of

LINE = "  5,  7,'1 ', 0.03200, 0.16100, 0.30600"
END_OF_BUSES = "0 / END OF BUS DATA"


def columns(run, quantity):
    return np.array([v for key, v in run.trajectory.items() if key.startswith(f"{quantity}:")])


def at(run, title, time_s):
    """The value at the first step from that time on."""
    return run.trajectory[title][1 + np.searchsorted(run.trajectory["time_s"][1:], time_s - 1e-9)]


@pytest.fixture
def whole_and_cut(tmp_path):
    """wscc9 with no charging on 5-7, and the same with a bus 10 at 30% of that line from 5."""
    (tmp_path / "whole").mkdir()
    halves = "5,10,'1',0.0096,0.0483,0\n10,7,'1',0.0224,0.1127,0"
    bus = (END_OF_BUSES, f"10,'CUT',230,1,1,1,1,1,0\n{END_OF_BUSES}")
    return (
        changed_grid(tmp_path / "whole", "wscc9", [(LINE, "5,7,'1',0.032,0.161,0")]),
        changed_grid(tmp_path, "wscc9", [(LINE, halves), bus]),
    )


@pytest.mark.parametrize("fault_type", ["3PH", "LLG", "LL", "SLG"])
@pytest.mark.parametrize("failure_s", [None, 0.04])
def test_a_fault_along_a_line_equals_one_at_a_bus_put_there(whole_and_cut, fault_type, failure_s):
    whole, cut = whole_and_cut
    on_line = tsa.simulate(
        whole,
        fault_branch="7-5",
        fault_position=0.7,
        fault_type=fault_type,
        clear_s=0.1,
        trip="5-7",
        breaker_failure_s=failure_s,
        horizon_s=2,
    )
    late = {"after_s": failure_s}
    events = [Fault(10, type=fault_type), Open("5-10"), Open("10-7", **late), Clear(**late)]
    at_bus = tsa.simulate(cut, events=events, clear_s=0.1, horizon_s=2)
    assert np.ptp(columns(on_line, "speed_pu")) > 0.002
    for title in ("speed_pu:2:1", "rotor_angle_deg:3:1", "voltage_pu:5", "q_flow_mvar:7-8-1"):
        assert on_line.trajectory[title] == pytest.approx(at_bus.trajectory[title], abs=1e-5)
    flows = on_line.trajectory["p_flow_mw:5-7-1"], at_bus.trajectory["p_flow_mw:5-10-1"]
    assert flows[0] == pytest.approx(flows[1], abs=1e-4)


@pytest.mark.parametrize(("position", "bus"), [(0, 7), (1, 5)])
def test_a_fault_at_the_end_of_a_line_is_one_at_its_bus(position, bus):
    line = tsa.critical_clearing_time(
        "wscc9", fault_branch="7-5", fault_position=position, trip="5-7"
    )
    assert line.cct_s == tsa.critical_clearing_time("wscc9", fault_bus=bus, trip="5-7").cct_s


@pytest.mark.parametrize(
    ("fault_type", "k", "kept"),
    [("SLG", 1, 2 / 3), ("LL", 1, 1 / 2), ("LLG", 1, 1 / 3), ("SLG", 3, 4 / 5), ("LLG", 3, 3 / 7)],
)
@pytest.mark.parametrize(("name", "bus"), [("wscc9", 8), ("ieee39", 16)])
def test_an_unbalanced_fault_keeps_its_share_of_the_voltage(name, bus, fault_type, k, kept):
    events = [Fault(bus, type=fault_type, z0_ratio=k, at_s=0.05)]
    run = tsa.simulate(name, events=events, horizon_s=0.1)
    voltage = f"voltage_pu:{bus}"
    assert at(run, voltage, 0.05) / run.trajectory[voltage][0] == pytest.approx(kept, rel=1e-6)


@pytest.mark.parametrize(
    ("fault_type", "phases"), [("SLG", [0]), ("LL", [1, 2]), ("LLG", [1, 2]), ("3PH", [0, 1, 2])]
)
def test_a_fault_through_a_reactance_agrees_with_the_three_phase_circuit(fault_type, phases):
    z1, k, fault_x = 1j * (0.3 * 0.2) / 0.5, 2.0, 0.05  # The machine beside two lines.
    turn = np.exp(2j * np.pi / 3)
    to_phases = np.array([[1, 1, 1], [1, turn**2, turn], [1, turn, turn**2]])
    source = to_phases @ np.diag([k * z1, z1, z1]) @ np.linalg.inv(to_phases)
    faulted = np.isin(range(3), phases)
    fault = np.diag(faulted) / (1j * fault_x)
    if fault_type == "LL":  # Its star point is not grounded.
        fault = fault - np.outer(faulted, faulted) / (2j * fault_x)
    voltages = np.linalg.solve(np.eye(3) + source @ fault, to_phases[:, 1])
    events = [Fault(1, type=fault_type, x_pu=fault_x, z0_ratio=k, at_s=0.05)]
    run = tsa.simulate("smib", events=events, horizon_s=0.1)
    expected = abs(np.linalg.solve(to_phases, voltages)[1])
    assert at(run, "voltage_pu:1", 0.05) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("event", "lost_mw", "units"),
    [
        ({"trip_generator": 3}, 85, 2),
        ({"load_step": "8=12MW"}, 12, 3),
        ({"load_step": "all=-4%"}, -12.6, 3),
    ],
)
def test_the_steady_frequency_agrees_with_the_droops(tmp_path, event, lost_mw, units):
    governors = "".join(f"{bus} 'TGOV1' 1 0.05 0.2 9 0 1 1 0 /\n" for bus in (1, 2, 3))
    lossless = [(f" {r:.5f},", " 0,") for r in (0.01, 0.017, 0.032, 0.039, 0.0085, 0.0119)]
    grid = changed_grid(tmp_path, "wscc9", lossless, [("  1 'G", f"{governors}1 'G")])
    grid = tsa.load_grid(grid, constant_power=1)
    drop_hz = 60 - tsa.simulate(grid, **event, horizon_s=60).trajectory["frequency_hz"][-1]
    assert drop_hz == pytest.approx(60 * 0.05 * lost_mw / (100 * units), rel=0.001)


def test_set_point_steps_move_their_own_unit():
    raised = tsa.simulate("kundur", voltage_step="1=0.02", horizon_s=60).trajectory["voltage_pu:1"]
    assert raised[-1] - raised[0] == pytest.approx(0.02, rel=0.1)
    run = tsa.simulate("kundur", power_step="1=-0.04+3=+0.04", horizon_s=100)
    tie = columns(run, "p_flow_mw")[
        [k for k, n in enumerate(tsa.load_grid("kundur").branch_names) if n.startswith("7-8")]
    ]
    assert tie[:, 0].sum() - tie[:, -1].sum() == pytest.approx(0.04 * 900, rel=0.15)


def test_reclosing_returns_to_the_start_and_onto_a_fault_does_not():
    event = {"fault_bus": 16, "clear_s": 0.06, "trip": "16-17", "reclose_s": 0.333, "horizon_s": 40}
    run, again = (
        tsa.simulate("ieee39", **event),
        tsa.simulate("ieee39", **event, reclose_fault_s=0.05),
    )
    flow = "p_flow_mw:16-17-1"
    assert (at(run, flow, 0.38), at(run, flow, 0.393) != 0) == (0, True)
    assert run.trajectory[flow][-1] == pytest.approx(run.trajectory[flow][0], abs=0.5)
    faulted = again.trajectory["time_s"][again.trajectory["voltage_pu:16"] < 0.2]
    assert (faulted[faulted > 0.06][0], again.trajectory[flow][-1]) == (pytest.approx(0.393), 0)
    assert at(again, "voltage_pu:16", 0.443) > 0.5


def test_a_failed_breaker_keeps_the_fault_until_the_backup_trips():
    words = {"fault_branch": "16-17", "fault_position": 0.1, "trip": "16-17", "clear_s": 0.05}
    run = tsa.simulate("ieee39", **words, breaker_failure_s=0.07, backup_trip="16-24", horizon_s=1)
    assert at(run, "voltage_pu:16", 0.1) < 0.3 < 0.7 < at(run, "voltage_pu:17", 0.1)
    assert (at(run, "p_flow_mw:16-24-1", 0.1) != 0, at(run, "p_flow_mw:16-24-1", 0.12)) == (True, 0)
    assert at(run, "voltage_pu:16", 0.12) > 0.8


def test_timed_events_give_the_same_run_later():
    events = [Fault(7, at_s=1), Clear(at_s=1.1), Open("5-7", at_s=1.1), Close("5-7", after_s=0.3)]
    late = tsa.simulate("wscc9", events=events, horizon_s=3)
    now = tsa.simulate("wscc9", fault_bus=7, clear_s=0.1, trip="5-7", reclose_s=0.3, horizon_s=2)
    assert late.contingency.clear_s == 1.1
    assert late.trajectory["speed_pu:2:1"][-1] == pytest.approx(now.trajectory["speed_pu:2:1"][-1])


def test_events_change_their_order_with_the_clearing_time():
    events = [Fault(7), Clear(), Open("5-7"), LoadStep(8, 10, at_s=0.1)]
    listed = [{"events": events, "clear_s": clear_s} for clear_s in (0.05, 0.15, 0.1)]
    alone = [tsa.simulate("wscc9", **case, horizon_s=2) for case in listed]
    assert tsa.simulate("wscc9", contingencies=listed, horizon_s=2) == alone
    assert [at(run, "voltage_pu:7", 0.11) < 0.1 for run in alone] == [False, True, False]


def test_a_part_with_only_load_or_only_units_is_dropped_and_named():
    load = tsa.simulate("wscc9", trip="4-5+5-7", horizon_s=2)
    assert load.cut_off == "Bus 5 is cut off and dropped, with 125 MW of load."
    assert (load.trajectory["voltage_pu:5"][-1], load.voltage_secure) == (0, True)
    assert load.final_min_voltage_pu > 0.9
    unit = tsa.simulate("ieee39", trip="2-30", horizon_s=2)
    asked = tsa.simulate("ieee39", trip_generator=30, with_transformer=True, horizon_s=2)
    assert unit.cut_off == "Bus 30 is cut off and dropped, with generator 30:1 at 250 MW."
    assert unit.frequency_nadir_hz == asked.frequency_nadir_hz < 59.95
    assert asked.trajectory["q_flow_mvar:2-30-1"][-1] == 0


def test_reclosing_restores_a_load_but_no_unit():
    run = tsa.simulate("ieee39", trip="2-30+3-4+4-5+4-14", reclose_s=0.2, horizon_s=2)
    assert at(run, "voltage_pu:4", 0.1) == 0 < 0.9 < run.trajectory["voltage_pu:4"][-1]
    assert np.isnan(run.trajectory["speed_pu:30:1"][-1])


def test_modes_after_a_unit_is_lost_leave_it_out():
    modes = tsa.find_modes("ieee39", trip_generator="30")
    assert all("30:1" not in mode.machines for mode in modes)
    cut = tsa.find_modes("ieee39", trip="2-30")
    assert [m.frequency_hz for m in cut] == pytest.approx([m.frequency_hz for m in modes], 1e-4)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=14))
def test_islands_are_those_that_scipy_finds(edges):
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    a, b = np.array(edges, np.int64).reshape(-1, 2).T.copy()
    _, island = connected_components(coo_array((np.ones(len(a)), (a, b)), (12, 12)), directed=False)
    assert _islands(12, a, b).tolist() == [list(island).index(k) for k in island]


@dataclass(frozen=True)
class Capacitor(tsa.Event):
    bus: int
    mvar: float

    def apply(self, conditions):
        conditions.shunts_pu[conditions.find.bus(self.bus)] += 1j * self.mvar / 100


class Reactor(tsa.Event):
    """Not a dataclass."""

    def __init__(self, mvar):
        self.mvar = mvar

    def apply(self, conditions):
        conditions.shunts_pu[conditions.find.bus(7)] -= 1j * self.mvar / 100


FURTHER = st.one_of(
    st.builds(Open, st.sampled_from(["5-7", "7-8"]), st.sampled_from([None, 7])),
    st.builds(LoadStep, st.sampled_from([5, 8]), st.sampled_from([-40, 40])),
    st.builds(TripUnit, st.just(3), after_s=st.sampled_from([0.0, 0.2])),
    st.builds(SetPointStep, st.just(2), st.just("power"), st.sampled_from([-0.3, 0.3])),
    st.builds(Capacitor, st.just(7), st.sampled_from([-200, 100])),
    st.builds(Reactor, st.sampled_from([50, 200])),
)
FAULTS = st.builds(Fault, st.sampled_from([7, 8]), type=st.sampled_from(["3PH", "LLG"]))


@given(st.lists(st.tuples(FAULTS, st.just(Clear()), FURTHER), min_size=2, max_size=4))
def test_scenarios_that_differ_in_any_event_never_share_a_result(scenarios):
    system, physics = system_of(tsa.load_grid("wscc9")), Physics(1 / 60, 1.5)
    cases = Cases.of(system, scenarios)
    described = [[(type(event), vars(event)) for event in scenario] for scenario in scenarios]
    _, same = cases.distinct()
    assert (same[:, None] == same).tolist() == [[a == b for b in described] for a in described]
    alone = [search_cct(Cases.of(system, [scenario]), physics)[0][0] for scenario in scenarios]
    assert search_cct(cases, physics)[0].tolist() == alone


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"fault_bus": 7, "fault_branch": "5-7", "clear_s": 0.1}, "either at a bus or on a branch"),
        ({"fault_branch": "2-7", "clear_s": 0.1}, "2-7 is a transformer"),
        ({"fault_branch": "5-7", "fault_position": 30, "clear_s": 0.1}, "from 0 to 1, not 30"),
        ({"fault_bus": 7, "fault_position": 0.3, "clear_s": 0.1}, "no effect without fault_branch"),
        ({"fault_bus": 7, "fault_type": "1PH", "clear_s": 0.1}, "Unknown fault type '1PH'"),
        ({"fault_type": "SLG", "trip": "5-7"}, "no effect without fault_bus or fault_branch"),
        ({"reclose_s": 0.3}, "no effect without trip"),
        ({"trip": "5-7", "reclose_s": 300}, "An event would come at 300 s, after the horizon"),
        ({"trip": "5-7+7-5"}, "7-5 cannot open, because it is open"),
        ({"load_step": "8=10"}, "is no load step"),
        ({"load_step": "7=10%"}, "Bus 7 has no load"),
        ({"load_step": "8=-200MW"}, "has only 100.0 MW"),
        ({"voltage_step": "2=0.02"}, "Generator 2:1 has no voltage set-point"),
        ({"trip_generator": "1+2+3"}, "No machine of wscc9 would be left"),
        ({"events": [Fault(7, at_s=1), Clear()], "clear_s": 0.1}, "finds no fault to clear"),
        ({"events": [Fault(7), Clear()]}, "A fault needs a clearing time"),
        ({"events": [Open("5-7", at_s=1, after_s=1)]}, "either at_s or after_s"),
        ({"events": [Fault(7)], "clear_s": 0.1}, "clear_s does not end a fault"),
        ({"trip_generator": 3, "power_step": "3=0.1"}, "3:1 has tripped, so a step has no effect"),
        ({"trip": "1-4+2-7+3-9"}, "leaves no machine any load"),
        ({"events": ["5-7"]}, "events takes a list of events"),
        ({"trips": "5-7"}, "Did you mean 'trip'?"),
    ],
)
def test_an_event_that_cannot_happen_is_refused(words, message):
    with pytest.raises(TsabenchError, match=message):
        tsa.simulate("wscc9", **words)


def test_a_unit_behind_a_failed_breaker_feeds_the_fault_until_the_backup_clears_it():
    words = {"fault_bus": 38, "trip_generator": 38}
    failed = tsa.simulate("ieee39", **words, clear_s=0.05, breaker_failure_s=0.2, horizon_s=2)
    slow = tsa.simulate("ieee39", **words, clear_s=0.25, horizon_s=2)
    assert failed.max_angle_spread_deg == pytest.approx(slow.max_angle_spread_deg)


def test_losing_all_load_is_voltage_insecure():
    run = tsa.simulate("kundur", trip="6-7+9-10", trip_generator="3+4", horizon_s=0.5)
    assert (run.voltage_secure, run.voltage_after_recovery_pu) == (False, None)


def test_a_run_that_races_away_while_its_frames_fill_has_not_failed():
    system = system_of(tsa.load_grid("smib"))
    cases = Cases.of(system, [(Fault(1), Clear())], 0.5)
    angle = Recording(system.rows([("1:1", "angle")]), 540)
    results = run_batch(cases, Physics(1 / 60), angle)
    assert (results.status[0], np.diff(results.frames[0, :, 0]).max() > np.pi) == (UNSTABLE, True)
