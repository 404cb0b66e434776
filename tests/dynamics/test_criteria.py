from dataclasses import dataclass

import numpy as np
import pytest
from support import changed_grid, public_grid

import tsabench_hub as tsa
from tsabench_hub.dynamics.engine.batch import Physics, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.dynamics.engine.tracer import each


@pytest.mark.parametrize(
    ("name", "event", "critical"),
    [
        ("ieee39", {"fault_bus": 29, "trip": "28-29", "clear_s": 0.15}, ["38:1"]),
        ("ieee39", {"fault_bus": 22, "trip": "21-22", "clear_s": 0.25}, ["35:1", "36:1"]),
        (
            "ieee39",
            {"fault_bus": 29, "trip": "28-29", "trip_generator": 30, "clear_s": 0.15},
            ["38:1"],
        ),
        ("wscc9", {"fault_bus": 7, "trip": "5-7", "clear_s": 0.17}, ["2:1", "3:1"]),
        ("smib", {"fault_bus": 1, "clear_s": 0.5}, ["1:1"]),
    ],
)
def test_the_critical_machines_are_the_lighter_side_and_the_rest_is_null(name, event, critical):
    run = tsa.simulate(name, **event)
    assert (run.status, run.critical_machines) == ("unstable", critical)
    assert {
        run.frequency_nadir_hz,
        run.frequency_secure,
        run.voltage_secure,
        run.voltage_recovery_s,
    } == {None}


def test_the_lighter_side_may_be_the_one_that_lags():
    run = tsa.simulate("kundur", trip="7-8-1", trip_generator=4)
    last = {unit: run.trajectory[f"rotor_angle_deg:{unit}"][-1] for unit in ("1:1", "3:1")}
    assert (run.critical_machines, last["3:1"] < last["1:1"]) == (["3:1"], True)


def test_the_rate_of_change_of_frequency_is_the_swing_equations():
    grid = tsa.load_grid("wscc9", constant_power=1)
    run = tsa.simulate(grid, power_step="1=-0.2", horizon_s=2)
    rate = 60 * 0.2 / (2 * (23.64 + 6.4 + 3.01))
    assert run.rocof_hz_per_s == pytest.approx(rate, rel=0.03)
    assert (run.frequency_nadir_hz, run.frequency_peak_hz) == (
        pytest.approx(60 - 2 * rate, abs=0.01),
        60,
    )
    secure = [
        tsa.simulate(
            grid, power_step="1=-0.2", horizon_s=2, criteria=tsa.Criteria(band)
        ).frequency_secure
        for band in (0.3, 0.4)
    ]
    assert (run.status, secure) == ("stable", [False, True])


@pytest.mark.parametrize(
    ("bus", "trip", "share"), [(29, "28-29", 0.8), (16, "16-17", 0.95), (4, None, 0.5)]
)
def test_the_measures_are_those_of_the_trajectory(bus, trip, share):
    grid, criteria = tsa.load_grid("ieee39"), tsa.Criteria(recovery_share=share, recovery_time_s=1)
    run = tsa.simulate(grid, fault_bus=bus, clear_s=0.097, trip=trip, criteria=criteria)
    time_s, frequency = run.trajectory["time_s"], run.trajectory["frequency_hz"]
    loads = grid.buses.number[grid.buses.load_pu.real.sum(axis=1) > 0]
    voltage = np.array([run.trajectory[f"voltage_pu:{number}"] for number in loads])
    back = np.flatnonzero((voltage < share * voltage[:, :1]).any(axis=0))[-1] + 1
    assert run.voltage_recovery_s == pytest.approx(time_s[back] - 0.097, abs=1e-8)
    assert run.voltage_after_recovery_pu == pytest.approx(voltage[:, back:].min())
    assert run.voltage_secure == (time_s[back] < 1.097)
    change = frequency - np.interp(time_s - 0.5, time_s, frequency)
    assert [run.frequency_nadir_hz, run.frequency_peak_hz, run.rocof_hz_per_s] == pytest.approx(
        [frequency.min(), frequency.max(), 2 * np.abs(change).max()], abs=1e-9
    )


def test_a_run_that_ends_at_a_low_voltage_is_stable_but_insecure():
    run = tsa.simulate("wscc9", load_step="5=400%")
    assert (run.status, run.voltage_secure, run.voltage_recovery_s) == ("stable", False, None)


def test_branch_flows_balance_at_a_bus_through_every_event():
    run = tsa.simulate(
        "wscc9", fault_branch="5-7", clear_s=0.07, trip="5-7", reclose_s=0.21, horizon_s=1
    )
    for quantity in ("p_flow_mw", "q_flow_mvar"):
        leaving = [run.trajectory[f"{quantity}:4-{far}-1"] for far in (1, 5, 6)]
        assert np.abs(sum(leaving)).max() < 1e-6 < 10 < np.ptp(leaving[0])
    assert run.trajectory["p_flow_mw:4-1-1"][0] == pytest.approx(-71.64, abs=0.01)


def test_ride_through_counts_each_inverters_time_under_each_level():
    grid = public_grid("wecc240")
    buses = [grid.buses.number[site.bus] for site in system_of(grid).converters]
    run = tsa.simulate(grid, fault_bus=int(buses[0]), clear_s=0.07, horizon_s=1)
    voltage = np.array([run.trajectory[f"voltage_pu:{bus}"] for bus in buses])
    voltage[:, 0] = voltage[:, 1]  # The first row is from before the fault.
    lasts_s = np.diff(run.trajectory["time_s"])
    for level, seconds in run.ride_through_s.items():
        assert seconds == pytest.approx(((voltage[:, :-1] < float(level)) @ lasts_s).max())
    assert run.ride_through_s["0.25"] == 0.07
    assert tsa.simulate("wscc9").ride_through_s is None


@dataclass(frozen=True)
class Overspeed(tsa.Monitor):
    signal: str = "speed"

    def traces(self, system):
        def trip(memory, site):
            memory["stop"] = np.where(memory[site.name, self.signal] > 0.01, 1.0, memory["stop"])

        return each(system.moving_machines, trip)

    def finals(self, system):
        return ["time"]

    def read(self, system, seen):
        return {"tripped_s": seen.finals["time"]}


def test_a_monitor_from_outside_can_stop_a_run_and_cannot_read_a_misspelt_row():
    cases = Cases.of(
        system_of(tsa.load_grid("smib")), [(tsa.Fault(1, x_pu=1e-8), tsa.Clear())], 0.2
    )
    found = run_batch(cases, Physics(1 / 1000), monitors=[Overspeed()]).measures["tripped_s"]
    assert found == pytest.approx([0.01 * 2 * 5 / 0.8], abs=0.0015)
    with pytest.raises(tsa.TsabenchError, match=r"Overspeed: the row .*'sped'\) is never written"):
        run_batch(cases, Physics(1 / 1000), monitors=[Overspeed("sped")])


def test_loads_that_hold_their_power_give_no_false_collapse_and_no_false_growing_mode():
    faults = [{"fault_bus": bus, "clear_s": 0.1} for bus in range(1, 12)]
    runs = tsa.simulate(
        tsa.load_grid("kundur", constant_power=1), contingencies=faults, horizon_s=2
    )
    assert {(run.status, run.voltage_collapse_s) for run in runs} == {("stable", None)}
    undamped = tsa.load_grid("wscc9", constant_power=1)
    assert min(mode.frequency_hz for mode in tsa.find_modes(undamped)) > 1


def test_a_network_with_no_solution_is_voltage_insecure_and_not_failed(tmp_path, monkeypatch):
    """An inverter that holds 0.8 pu of active current cannot deliver it through 2 pu.

    As it ships, its current fades at low voltage, which always leaves a solution. Here it does not.
    """
    monkeypatch.setattr("tsabench_hub.dynamics.devices.converters.regca1._LOCKED_ABOVE_PU", 1e-30)
    converter = "1 'REGCA1' 1 0 0.02 10 0.9 0.4 1.22 1.2 -1 -2 -1.3 0.02 0.7 99 -99 0.7 /"
    raw = [("'2 ', 0.00000, 0.40000", "'2 ', 0.00000, 2.0")]
    dyr = [("1 'GENCLS' 1  5 0 /", converter), ("'GENCLS' 1  0 0", "'GENCLS' 1  500 0")]
    grid = changed_grid(tmp_path, "smib", raw, dyr)
    events = [tsa.Open("1-2-1", at_s=0.2), tsa.Close("1-2-1", at_s=0.3)]
    run = tsa.simulate(grid, events=events, horizon_s=1)
    assert (run.status, run.voltage_secure, run.voltage_collapse_s) == ("stable", False, 0.2)
    assert run.trajectory["voltage_pu:1"][-1] == pytest.approx(1, abs=1e-3)
    assert np.diff(run.trajectory["time_s"]).max() == pytest.approx(run.step_s)
    listed = tsa.simulate(grid, contingencies=[{}, {"events": events}], horizon_s=1)
    assert (listed[0].voltage_secure, listed[1]) == (True, run)
