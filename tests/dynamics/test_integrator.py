import math
from dataclasses import replace

import numpy as np
import pytest
from support import changed_grid

from tsabench_hub import (
    Clear,
    Fault,
    Open,
    TsabenchError,
    critical_clearing_time,
    load_grid,
    simulate,
)
from tsabench_hub.dynamics.analysis.cct_search import search_cct
from tsabench_hub.dynamics.engine.batch import (
    FAILED,
    STABLE,
    UNSTABLE,
    Physics,
    Recording,
    run_batch,
)
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import system_of


def random_faults(system, count, longest_s=0.5):
    random = np.random.default_rng(0)
    buses = system.grid.buses.number[random.integers(len(system.grid.buses.number), size=count)]
    scenarios = [(Fault(bus), Clear()) for bus in buses.tolist()]
    return Cases.of(system, scenarios, random.uniform(0.02, longest_s, count))


@pytest.mark.parametrize("name", ["ieee39", "kundur", "smib", "wscc9"])
def test_an_undisturbed_run_stays_flat(name):
    run = simulate(name)
    assert (run.status, run.trajectory.pop("time_s")[-1]) == ("stable", 10)
    assert max(np.ptp(values) for values in run.trajectory.values()) < 1e-4
    assert next(v for key, v in run.trajectory.items() if key.startswith("speed_pu"))[0] == 1


@pytest.mark.parametrize("name", ["wscc9", "ieee39"])
def test_halving_the_step_shows_the_fourth_order(name):
    system = system_of(load_grid(name))
    # A mild fault, cleared between steps, that takes no controller to a limit.
    event = Cases.of(system, [(Fault(5, x_pu=2), Clear())], 0.0537)
    recording = Recording(system.rows([(site.name, "angle") for site in system.machines]), 60)
    angles = [
        run_batch(event, Physics(1 / n, 2), recording).frames[0, 1:] for n in (120, 240, 480, 7680)
    ]
    errors = np.array([np.abs(found - angles[-1]).max() for found in angles[:-1]])
    assert np.log2(errors[:-1] / errors[1:]) == pytest.approx(4, abs=0.35)


@pytest.mark.parametrize(("trip", "line_x"), [(None, 0.2), ("1-2-1", 0.4)])
def test_the_single_machines_cct_is_the_equal_area_value(trip, line_x):
    power, inertia_s = 0.8, 5.0
    terminal = np.exp(1j * math.asin(power * 0.2))
    internal = terminal + 0.3 * (terminal - 1) / 0.2
    start, peak = np.angle(internal), abs(internal) / (0.3 + line_x)
    last = math.pi - math.asin(power / peak)
    critical = math.acos(power * (last - start) / peak + math.cos(last))
    exact_s = math.sqrt(4 * inertia_s * (critical - start) / (120 * math.pi * power))
    found = critical_clearing_time("smib", fault_bus=1, trip=trip, fault_x_pu=1e-8)
    assert (found.cct_status, found.cct_s) == ("ok", pytest.approx(exact_s, abs=0.001))


@pytest.mark.parametrize(
    ("name", "bus", "trip", "cct_s", "spread_deg"),
    [
        ("wscc9", 7, "5-7", 0.162, 84.25),
        ("ieee39", 29, "28-29", 0.109, 127.74),
        ("ieee39", 16, "16-17", None, 103.36),
        ("kundur", 7, "7-8-1", 0.217, 71.89),
    ],
)
def test_ccts_and_spreads_agree_with_andes(name, bus, trip, cct_s, spread_deg):
    event = {"fault_bus": bus, "trip": trip, "horizon_s": 5}
    assert simulate(name, clear_s=0.08, **event).max_angle_spread_deg == pytest.approx(
        spread_deg, 0.01
    )
    if cct_s:
        assert critical_clearing_time(name, **event).cct_s == pytest.approx(cct_s, abs=0.002)


def test_the_cct_is_where_stability_is_first_lost():
    system = system_of(load_grid("kundur"))
    events = Cases.of(
        system,
        [(Fault(bus), Clear(), Open(system.grid.branch_names[k])) for bus, k in ((7, 2), (10, 4))],
    )
    physics, times = Physics(1 / 60), np.arange(61) / 60
    found, _ = search_cct(events, physics)
    regained = False
    for k, cct_s in enumerate(found):
        scan = replace(events[np.full(61, k)], clear_s=times)
        status = run_batch(scan, physics).status
        first = np.argmax(status == UNSTABLE)
        assert times[first - 1] < cct_s < times[first]
        regained |= STABLE in status[first:]
    assert regained, "these faults should include one that plain bisection could miss"


def test_a_cct_can_be_zero_or_above_the_cap(tmp_path):
    weak = changed_grid(tmp_path, "smib", raw=[("'2 ', 0.00000, 0.40000", "'2 ', 0.00000, 2.0")])
    zero = critical_clearing_time(weak, fault_bus=1, trip="1-2-1")
    capped = critical_clearing_time("smib", fault_bus=1, fault_x_pu=5)
    assert [(c.cct_s, c.cct_status) for c in (zero, capped)] == [(0, "zero"), (1, "above_cap")]


@pytest.mark.parametrize("loads", [{}, {"constant_current": 0.4, "constant_power": 0.1}])
def test_a_result_does_not_depend_on_its_lane_or_its_neighbours(loads):
    system = system_of(load_grid("kundur", **loads))
    events, order = random_faults(system, 50), np.random.default_rng(1).permutation(50)
    recording = Recording(system.voltage_rows(range(11)), 12)
    first = run_batch(events, Physics(1 / 120, 2), recording)
    second = run_batch(events[order], Physics(1 / 120, 2), recording, workers=2)
    assert set(first.status) == {STABLE, UNSTABLE}
    for a, b in zip(
        *([r.status, r.frames, *r.measures.values()] for r in (first, second)), strict=True
    ):
        np.testing.assert_array_equal(a[order], b)


def test_a_step_that_blows_up_gives_failures_and_never_false_instability():
    system = system_of(load_grid("ieee39"))
    events = random_faults(system, 100, 0.09)
    assert safe_step_s(system) == 1 / 120
    assert set(run_batch(events, Physics(1 / 120)).status) == {STABLE}
    assert set(run_batch(events, Physics(1 / 20)).status) == {FAILED}


def test_a_faster_exciter_gets_a_shorter_step(tmp_path):
    grid = changed_grid(tmp_path, "kundur", dyr=[("200 0.02", "200 0.001")])
    run = simulate(grid, fault_bus=7, clear_s=0.08)
    assert (run.status, run.step_s) == ("stable", pytest.approx(1 / 1020))


def test_a_generator_trip_settles_at_the_droop_frequency_and_leaves_the_spread():
    run = simulate("ieee39", trip_generator="30", horizon_s=120)
    rating_mva = load_grid("ieee39").generators.mva[1:9].sum()
    assert run.status == "stable"
    assert np.isnan(run.trajectory["rotor_angle_deg:30:1"][1:]).all()
    # Impedance loads give up a part of the 250 MW as the voltage sags.
    assert 0.5 < (1 - run.trajectory["speed_pu:39:1"][-1]) / (0.05 * 250 / rating_mva) < 1


def test_two_halves_of_a_unit_on_one_bus_act_as_the_whole(tmp_path):
    whole = load_grid("wscc9").raw.read_text().splitlines()[19]
    halves = "2,'1',81.5,0,60,-40,1.025,0,50,0,0.1198\n2,'B',81.5,0,60,-40,1.025,0,50,0,0.1198"
    grid = changed_grid(
        tmp_path, "wscc9", [(whole, halves)], [("  3 'G", "2 'GENCLS' B 6.4 0 /\n3 'G")]
    )
    spreads = [
        simulate(g, fault_bus=7, clear_s=0.1, trip="5-7").max_angle_spread_deg
        for g in (grid, "wscc9")
    ]
    assert spreads[0] == pytest.approx(spreads[1], abs=1e-5)


def test_a_phase_shifter_does_not_disturb_the_rest(tmp_path):
    change = ("0.062500,100.0\n 1.0000,0.0,0.0", "0.062500,100.0\n 1.0000,0.0,10.0")
    runs = [
        simulate(g, fault_bus=7, clear_s=0.1)
        for g in (changed_grid(tmp_path, "wscc9", [change]), "wscc9")
    ]
    assert runs[0].trajectory["voltage_pu:5"] == pytest.approx(
        runs[1].trajectory["voltage_pu:5"], abs=1e-6
    )


def test_a_start_outside_a_limit_is_refused(tmp_path):
    grid = changed_grid(tmp_path, "kundur", dyr=[("0.05 0.5 1.05", "0.05 0.5 0.7")])
    message = "generator 1:1, TGOV1: the valve starts at 0.777778, above its upper limit of 0.7"
    with pytest.raises(TsabenchError, match=message):
        simulate(grid)


def test_a_trip_that_splits_the_grid_is_refused():
    with pytest.raises(
        TsabenchError, match="16-19-1 splits ieee39: it cuts off bus 19, 20, 33, 34"
    ):
        simulate("ieee39", fault_bus=16, clear_s=0.1, trip="19-16")


def test_a_cct_is_the_same_alone_and_in_a_full_batch():
    cases, physics = random_faults(system_of(load_grid("wscc9")), 40), Physics(1 / 60, 3)
    together, _ = search_cct(cases, physics)
    for count in (1, 2, 5):
        assert search_cct(cases[:count], physics)[0].tolist() == together[:count].tolist()
