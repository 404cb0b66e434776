"""The search's shortcuts change no answer, and each is off where it would."""

from dataclasses import replace

import numpy as np
import pytest

import tsabench_hub as tsa
from benchmarks.cct_check import CHECKS, drawn_cases
from benchmarks.full_scan import full_scan_s
from tsabench_hub.dynamics.analysis import cct_search, trajectory, trial_queue
from tsabench_hub.dynamics.analysis.cct_search import search_cct
from tsabench_hub.dynamics.analysis.shortcuts import Shortcuts, safe_shortcuts
from tsabench_hub.dynamics.engine import lanes
from tsabench_hub.dynamics.engine.batch import Physics, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import fastest_rate_per_s, safe_step_s
from tsabench_hub.dynamics.engine.lanes import DOUBLE, SINGLE, Layout
from tsabench_hub.dynamics.engine.system import System, system_of
from tsabench_hub.dynamics.monitors.settling import Settling


def shortcuts_of(grid, **changes):
    system = system_of(tsa.load_grid(grid))
    return safe_shortcuts(system, Physics(safe_step_s(system), **changes))


@pytest.fixture(scope="module")
def flagship():
    cases, physics = drawn_cases(CHECKS["ieee39"], 48)
    return cases, physics, full_scan_s(cases, physics)


def test_the_search_finds_what_the_full_scan_finds(flagship):
    cases, physics, expected = flagship
    assert safe_shortcuts(cases.system, physics) == (SINGLE, 2.5 * physics.step_s, True)
    assert search_cct(cases, physics)[0].tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["kundur", "constant-power", "motors", "grid-forming"])
def test_it_does_so_with_weak_damping_and_with_other_loads_and_sources(name):
    cases, physics = drawn_cases(CHECKS[name], 16)
    assert search_cct(cases, physics)[0] == pytest.approx(full_scan_s(cases, physics), abs=0.002)


@pytest.mark.parametrize(("workers", "count", "patience"), [(3, 16, 0), (1, 4, 0), (2, 32, 10**6)])
def test_no_cct_depends_on_workers_or_lanes(flagship, monkeypatch, workers, count, patience):
    cases, physics, expected = flagship
    other = safe_shortcuts(cases.system, physics)._replace(layout=Layout("float32", count))
    monkeypatch.setattr(cct_search, "safe_shortcuts", lambda *_: other)
    monkeypatch.setattr(trial_queue, "_STATE_STEPS_A_RETURN", patience)
    assert search_cct(cases, physics, workers)[0].tolist() == expected.tolist()


def test_whole_runs_correct_a_scan_whose_step_is_far_too_long(flagship, monkeypatch):
    cases, physics, expected = flagship
    rough = run_batch(cases.cleared_at(0.8 * expected), replace(physics, step_s=1 / 24))
    assert rough.status.any()
    monkeypatch.setattr(cct_search, "safe_shortcuts", lambda *_: Shortcuts(SINGLE, 1 / 24, True))
    assert search_cct(cases[:12], physics)[0].tolist() == expected[:12].tolist()


def test_single_precision_gives_the_same_bits_on_a_generic_cpu(monkeypatch):
    def spreads():
        system = System(tsa.load_grid("kundur", constant_power=0.3))
        cases = Cases.of(system, [(tsa.Fault(bus), tsa.Clear()) for bus in range(5, 12)], 0.1)
        done = run_batch(cases, Physics(1 / 60), layout=SINGLE)
        return done.measures["max_angle_spread_deg"].tolist()

    here = spreads()
    monkeypatch.setattr(lanes, "_cpu", lambda: ("generic", ""))
    assert spreads() == here


def test_single_precision_is_off_where_angles_have_too_few_digits_left():
    grid = tsa.load_grid("wscc9")
    turned = replace(grid.buses, angle_rad=grid.buses.angle_rad + 2e4 * np.pi)
    assert shortcuts_of(grid).layout == SINGLE
    assert shortcuts_of(replace(grid, buses=turned)).layout == DOUBLE
    assert shortcuts_of(grid, horizon_s=100).layout == DOUBLE


def test_the_longer_step_is_off_where_it_changes_the_swings(tmp_path):
    """A mode at 7 Hz is stable at twice the step, but Runge-Kutta would damp it."""
    (tmp_path / "light.dyr").write_text("1 'GENCLS' 1 0.2 0 /\n2 'GENCLS' 1 0 0 /\n")
    smib = tsa.load_grid("smib")
    idle = replace(smib.generators, p_pu=0.1 * smib.generators.p_pu)
    light = replace(tsa.load_grid(smib.raw, tmp_path / "light.dyr"), generators=idle)
    assert 2 * fastest_rate_per_s(system_of(light)) / 60 < 2
    assert (shortcuts_of(smib).scan_step_s, shortcuts_of(light).scan_step_s) == (2.5 / 60, 1 / 60)


def test_no_run_stops_early_on_a_grid_with_a_mode_that_grows(tmp_path):
    (tmp_path / "d.dyr").write_text("1 'GENCLS' 1 5 -1 /\n2 'GENCLS' 1 0 0 /\n")
    assert shortcuts_of("smib").settling
    assert not shortcuts_of(tsa.load_grid(tsa.load_grid("smib").raw, tmp_path / "d.dyr")).settling


@pytest.mark.parametrize(("decay", "settles"), [(1.0, False), (0.9, False), (0.5, True)])
def test_a_swing_settles_if_it_shrinks_fast_enough(tmp_path, decay, settles):
    """A classical machine's swing shrinks by exp(-D / 4H) in a second."""
    damping = -4 * 5 * np.log(decay)
    (tmp_path / "d.dyr").write_text(f"1 'GENCLS' 1 5 {damping} /\n2 'GENCLS' 1 0 0 /\n")
    system = system_of(tsa.load_grid(tsa.load_grid("smib").raw, tmp_path / "d.dyr"))
    cases = Cases.of(system, [(tsa.Fault(1), tsa.Clear())], 0.05)
    measures = run_batch(cases, Physics(1 / 120), None, [Settling()]).measures
    assert (measures["settled"][0], measures["relapsed"][0]) == (settles, False)


def test_a_run_does_not_stop_before_its_last_event():
    late = [tsa.Fault(16), tsa.Clear(), tsa.Fault(29, at_s=7), tsa.Clear(at_s=7.6)]
    assert tsa.simulate("ieee39", events=late, clear_s=0.0).status == "unstable"
    assert tsa.critical_clearing_time("ieee39", events=late).cct_status == "zero"


def test_a_long_list_agrees_with_its_runs_alone():
    random = np.random.default_rng(0)
    buses, times = random.integers(1, 30, 80).tolist(), random.uniform(0.03, 0.25, 80).tolist()
    listed = [{"fault_bus": b, "clear_s": t} for b, t in zip(buses, times, strict=True)]
    quick = tsa.simulate("ieee39", contingencies=listed)
    plain = [
        *(run for k in (0, 40) for run in tsa.simulate("ieee39", contingencies=listed[k:][:40]))
    ]
    assert quick != plain
    limits = {"max_angle_spread_deg": 0.02, "frequency_nadir_hz": 1e-4, "rocof_hz_per_s": 1e-4}
    limits |= {"final_min_voltage_pu": 1e-3, "voltage_recovery_s": 1e-5}
    for ours, theirs in zip(quick, plain, strict=True):
        assert (ours.status, ours.critical_machines) == (theirs.status, theirs.critical_machines)
        for name, limit in limits.items():
            assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=limit), name


def test_a_very_large_trajectory_keeps_its_events_and_60_frames_a_second(monkeypatch):
    case = {"fault_bus": 16, "clear_s": 0.075, "horizon_s": 1}
    every = tsa.simulate("ieee39", **case).trajectory
    monkeypatch.setattr(trajectory, "_MOST_VALUES_AT_EVERY_STEP", 100)
    some = tsa.simulate("ieee39", **case).trajectory
    expected = [*np.arange(5) / 60, *(0.075 + np.arange(56) / 60), 1]
    assert some["time_s"] == pytest.approx(expected)
    kept = np.isin(every["time_s"], some["time_s"])
    assert some["voltage_pu:16"].tolist() == every["voltage_pu:16"][kept].tolist()
