"""Every PSS/E trace whose models we have, within the project's own tolerances."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import SHARED, shared

from tsabench_hub import load_grid
from tsabench_hub.dynamics.batch import Events, Physics, Recording, run_batch
from tsabench_hub.dynamics.jacobian import safe_step_s
from tsabench_hub.dynamics.loads import ZipLoad
from tsabench_hub.dynamics.sites import known_models
from tsabench_hub.dynamics.system import System

CASES = {
    path.parent.name: tomllib.loads(path.read_text()) for path in SHARED.glob("traces/*/case.toml")
}
OURS = sorted(name for name, case in CASES.items() if set(case["models"]) <= set(known_models()))
TOLERANCES = {"rotor_angle_deg": 0.3, "bus_angle_deg": 0.3, "voltage_pu": 0.001, "speed_pu": 0.0001}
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
LOADS = {"constant_current": ZipLoad(current_share=1), "constant_power": ZipLoad(power_share=1)}


def run(system, case):
    """Times from the event, and every row of memory at each."""
    grid, event, starts = system.grid, case["event"], system.base_start
    rest = starts.values[0].copy()
    if event["kind"] == "branch_trip":
        events = Events.of(branch=grid.find_branch("{from_bus}-{to_bus}-{circuit}".format(**event)))
    elif event["kind"] == "generator_trip":
        events = Events.of(generator=grid.find_generator("{bus}:{machine_id}".format(**event)))
    else:
        events = Events.of()
        starts.values[0, system.row["{bus}:{machine_id}".format(**event), "v_ref"]] = event[
            "new_value_pu"
        ]
    physics = Physics(safe_step_s(system), case["end_time_s"] - event["time_s"])
    results = run_batch(system, starts, events, physics, Recording(np.arange(len(system.row))))
    assert results.status[0] == 0
    results.frames[0, 0] = rest
    reached = np.isfinite(results.times_s[0])
    return results.times_s[0, reached], results.frames[0, reached]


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
    shared("traces")
    assert {"gencls-omib", "genrou", "sexs", "ieeest-filter", "load-constant-power"} <= set(OURS)


@pytest.mark.parametrize("name", OURS)
def test_a_run_matches_psse(name):
    folder, case = shared("traces", name), CASES[name]
    grid = load_grid(folder / "grid.raw", folder / "grid.dyr")
    system = System(
        replace(grid, frequency_hz=case["base_frequency_hz"]),
        LOADS.get(case["load_model"], ZipLoad()),
    )
    expected = pd.read_csv(folder / "expected.csv")
    time_s = (expected.pop("time_s") / 0.005).round() * 0.005 - case["event"]["time_s"]
    times, frames = run(system, case)
    ours = pd.DataFrame({t: np.interp(time_s, times, column(system, frames, t)) for t in expected})
    angles = [title for title in expected if "angle" in title]
    if angles and all(site.source.inertia_s for site in system.machines):
        for table in (ours, expected):  # With no infinite bus, only differences mean anything.
            table[angles] = table[angles].sub(table[angles[0]], axis=0)
    errors = (ours - expected)[(time_s < 1e-9) | (time_s > 0.05 + 1e-9)].abs().max()
    allowed = {
        t: TOLERANCES.get(t.split(":")[0], 0.03 * np.ptp(expected[t]) + 1e-5) for t in expected
    }
    assert {
        title: (error, allowed[title]) for title, error in errors.items() if error > allowed[title]
    } == {}
