"""Every reference trace whose models we have, within twice the error that we reach."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SHARED, shared

from tsabench_hub import Clear, Fault, Open, SetPointStep, TripUnit, load_grid
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.events.event import Event

FOLDERS = {path.parent.name: path.parent for path in SHARED.glob("*traces/*/case.toml")}
CASES = {name: tomllib.loads((path / "case.toml").read_text()) for name, path in FOLDERS.items()}
OURS = sorted(name for name, case in CASES.items() if set(case["models"]) <= set(known_models()))
UNBALANCED, BRIEF = "multigen-line-trip", "csvgn1"
REACHED = tomllib.loads(Path(__file__).with_name("trace_errors.toml").read_text())
CEILINGS = {"rotor_angle_deg": 0.1, "bus_angle_deg": 0.1, "voltage_pu": 0.001, "speed_pu": 0.0001}
ABOVE_CEILING = {("multigen-gen-trip", "rotor_angle_deg"): 0.2}
SIGNALS = {
    "rotor_angle_deg": "angle",
    "speed_pu": "speed",
    "efd_pu": "efd",
    "ifd_pu": "ifd",
    "pmech_pu": "p_mech",
    "pelec_pu": "p_elec",
    "qelec_pu": "q_elec",
    "exciter_ve_pu": "exciter",
}
LOADS = {name: {name: 1} for name in ("constant_current", "constant_power")}
LOADS["constant_current_p_impedance_q"] = {"constant_current": (1, 0)}


@dataclass(frozen=True)
class Conductance(Event):
    """A step in a load's P alone."""

    position: int
    added_pu: float

    def apply(self, conditions):
        conditions.shunts_pu[self.position] += self.added_pu


def run(system, case):
    """Times from the event, and every row of memory at each."""
    event, unit, clear_s = case["event"], "{bus}:{machine_id}", 0.0
    if event["kind"] == "branch_trip":
        events = (Open("{from_bus}-{to_bus}-{circuit}".format(**event)),)
    elif event["kind"] == "generator_trip":
        events = (TripUnit(unit.format(**event)),)
    elif event["kind"] == "bus_fault":
        events = (Fault(event["bus"], x_pu=1e-6), Clear())
        clear_s = event["clear_time_s"] - event["time_s"]
    elif event["kind"] == "load_set":
        grid = system.grid
        bus = grid.find_bus(event["bus"])
        change = event["new_value_mw"] / grid.base_mva - grid.buses.load_pu[bus].real.sum()
        events = (Conductance(bus, change / system.base_start.flows[0].voltage_pu[bus] ** 2),)
    else:
        reference = system.base_start.values[0, system.row[unit.format(**event), "v_ref"]]
        events = (SetPointStep(unit.format(**event), "voltage", event["new_value_pu"] - reference),)
    step_s = safe_step_s(system)
    if row_s := case.get("row_step_s"):  # No row is then read from both sides of the clearing.
        step_s = row_s / np.ceil(row_s / step_s)
    if case["name"] == BRIEF:  # It lasts 0.07 s, and every row counts.
        step_s = case["psse_step_s"]
    physics = Physics(step_s, case["end_time_s"] - event["time_s"])
    every_row = Recording(np.arange(len(system.row)))
    results = run_batch(Cases.of(system, [events], clear_s), physics, every_row)
    assert results.status[0] == 0
    reached = np.isfinite(results.times_s[0])
    return results.times_s[0, reached], results.frames[0, reached]


def lost_power(system, table):
    """Generation less load, on a grid with no losses."""
    grid, made = system.grid, table.filter(like="pelec_pu").sum(axis=1)
    assert not grid.branches.impedance_pu.real.any()
    voltage = table[[f"voltage_pu:{number}" for number in grid.buses.number]].to_numpy()
    return (made - (voltage / voltage[0]) ** 2 @ grid.buses.load_pu.real.sum(axis=1)).to_numpy()


def run_losing(system, case, time_s, lost):
    """As `run`, with a conductance at the load that draws the power `lost`."""
    grid, starts = system.grid, system.base_start
    trip = [(Open("{from_bus}-{to_bus}-{circuit}".format(**case["event"])),)]
    load, rows = grid.buses.load_pu.real.sum(axis=1).argmax(), np.arange(len(system.row))
    times, frames = [0.0], [starts.values[0]]
    for end_s in time_s[time_s > 1e-9]:
        matrices = starts.matrices.copy()
        mean = np.interp((times[-1] + end_s) / 2, time_s, lost)
        matrices[0, load] += mean / grid.buses.voltage_pu[load] ** 2
        now = replace(starts, values=frames[-1][None], matrices=matrices)
        results = run_batch(
            Cases.of(system, trip, starts=now), Physics(0.005, end_s - times[-1]), Recording(rows)
        )
        frames.append(results.frames[0, np.nanargmax(results.times_s[0])])
        times.append(end_s)
    return np.array(times), np.array(frames)


def column(system, frames, title):
    grid, (quantity, *where) = system.grid, title.split(":")

    def voltage(number):
        return frames[:, system.voltage_rows([grid.find_bus(int(number))])] @ [1, 1j]

    if quantity == "voltage_pu":
        return np.abs(voltage(where[0]))
    if quantity == "bus_angle_deg":
        return np.degrees(np.unwrap(np.angle(voltage(where[0]))))
    if "flow" in quantity:
        k = grid.find_branch("-".join(where))
        forward = grid.branches.from_bus[k] == grid.find_bus(int(where[0]))
        own, other = grid.branches.admittance_pu[k, [0, 1] if forward else [3, 2]]
        power = voltage(where[0]) * np.conj(own * voltage(where[0]) + other * voltage(where[1]))
        return grid.base_mva * (power.real if quantity == "p_flow_mw" else power.imag)
    unit = ":".join(where)
    values = frames[:, system.row[unit, SIGNALS[quantity]]]
    if quantity in ("pelec_pu", "qelec_pu"):
        return values * grid.generators.mva[grid.find_generator(unit)] / grid.base_mva
    return np.degrees(values) if quantity == "rotor_angle_deg" else values


def test_the_traces_are_found():
    assert set(OURS) >= {path.name for path in shared("traces").iterdir() if path.is_dir()}
    assert set(REACHED) == set(OURS)
    assert set(CASES) - set(OURS) <= {"dera"}


def opened(name, dyr=None):
    folder, case = FOLDERS[name], CASES[name]
    choices = {} if dyr else LOADS.get(case["load_model"], {})
    grid = load_grid(folder / "grid.raw", dyr or folder / "grid.dyr", **choices)
    expected = pd.read_csv(folder / "expected.csv")
    row_s = case["psse_step_s"] if name == BRIEF else 0.005
    time_s = (expected.pop("time_s") / row_s).round() * row_s - case["event"]["time_s"]
    return System(replace(grid, frequency_hz=case["base_frequency_hz"])), time_s, expected


def misses(name, system, time_s, expected, times, frames):
    """The columns that are out of tolerance, with their errors."""
    ours = pd.DataFrame({t: np.interp(time_s, times, column(system, frames, t)) for t in expected})
    expected, angles = expected.copy(), [title for title in expected if "angle" in title]
    if angles and all(site.source.inertia_s for site in system.machines):
        for table in (ours, expected):  # With no infinite bus, only differences mean anything.
            table[angles] = table[angles].sub(table[angles[0]], axis=0)
    skipped_s = 0.0 if name == BRIEF else 0.05
    errors = (ours - expected)[(time_s < 1e-9) | (time_s > skipped_s + 1e-9)].abs().max()
    rounding = 1e-5 * expected.abs().max().clip(lower=1)  # Exports have six digits.
    allowed = {}
    for title in expected:
        quantity = title.split(":")[0]
        ceiling = CEILINGS.get(quantity, 0.03 * np.ptp(expected[title]) + rounding[title])
        ceiling = ABOVE_CEILING.get((name, quantity), ceiling)
        allowed[title] = min(2 * REACHED[name][quantity], ceiling)
    return {
        title: (error, allowed[title]) for title, error in errors.items() if error > allowed[title]
    }


@pytest.mark.parametrize("name", [name for name in OURS if name != UNBALANCED])
def test_a_run_matches_its_trace(name):
    system, time_s, expected = opened(name)
    assert misses(name, system, time_s, expected, *run(system, CASES[name])) == {}


@pytest.mark.parametrize(("name", "n"), [("load-constant-current", 1), ("load-constant-power", 0)])
def test_a_load_record_matches_the_trace_of_its_exponent(tmp_path, name, n):
    machines = shared("traces", name, "grid.dyr").read_text()
    (tmp_path / "g.dyr").write_text(f"{machines}\n0 'IEELAL' * 1 0 0 1 0 0 0 0 {n} 0 0 {n} 0 0 /\n")
    system, time_s, expected = opened(name, tmp_path / "g.dyr")
    assert misses(name, system, time_s, expected, *run(system, CASES[name])) == {}


def test_the_unbalanced_trace_matches_once_its_lost_power_is_drawn():
    """PSS/E's network solution loses up to 1.9 MW here, where outputs move by about 5 MW."""
    system, time_s, expected = opened(UNBALANCED)
    plain = misses(UNBALANCED, system, time_s, expected, *run(system, CASES[UNBALANCED]))
    assert not [title for title in plain if title.split(":")[0] in CEILINGS]
    lost = lost_power(system, expected)
    assert 0.015 < lost.max() < 0.02
    replayed = run_losing(system, CASES[UNBALANCED], time_s.to_numpy(), lost)
    assert misses(UNBALANCED, system, time_s, expected, *replayed) == {}
