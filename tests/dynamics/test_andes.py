"""Models as they ship, against recorded runs of ANDES 2.0.0 with the initial torque added to D."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import andes_events, converter_traces
from benchmarks.andes_traces import CLEAR_S, FAULT_BUS, FAULT_X_PU, FOLDER, HORIZON_S, write_dyr
from tsabench_hub import Clear, Fault, load_grid, simulate
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import System

CHECKED = [name for name, model in known_models().items() if "ANDES" in model.checked_against]
CHECKED = [name for name in CHECKED if name not in converter_traces.MODELS]  # In test_converters.
LARGER_DEG = {"IEEEG1": 0.1, "IEEET1": 0.2}  # OpenIPSL's traces hold these two far more closely.


@pytest.mark.parametrize("model", CHECKED)
def test_a_run_matches_andes(tmp_path, model):
    system = System(load_grid("kundur", write_dyr(model, tmp_path / "grid.dyr")))
    signals = [("1:1", "angle"), ("4:1", "angle"), ("1:1", "efd"), ("1:1", "p_mech")]
    rows = np.append(system.rows(signals), system.voltage_rows([0]))
    event = Cases.of(system, [(Fault(FAULT_BUS, x_pu=FAULT_X_PU), Clear())], CLEAR_S)
    physics = Physics(safe_step_s(system), HORIZON_S)
    run = run_batch(event, physics, Recording(rows))
    expected, reached = pd.read_csv(FOLDER / f"{model.lower()}.csv"), np.isfinite(run.times_s[0])
    expected = expected[~expected["time_s"].between(CLEAR_S, CLEAR_S + 0.05)]  # As for PSS/E.
    first, last, efd, p_mech, real, imaginary = (
        np.interp(expected["time_s"], run.times_s[0, reached], values)
        for values in run.frames[0, reached].T
    )
    error_deg = np.abs(np.degrees(first - last) - expected["angle_deg"]).max()
    assert error_deg < LARGER_DEG.get(model, 0.05)
    assert np.abs(np.hypot(real, imaginary) - expected["voltage_pu"]).max() < 0.001
    for name, values in (("efd", efd), ("p_mech", p_mech)):
        assert np.abs(values - expected[name]).max() < 0.03 * np.ptp(expected[name]) + 1e-5


@pytest.mark.parametrize("name", andes_events.EVENTS)
def test_two_lines_reclosing_and_a_load_step_agree_within_one_percent_of_the_movement(name):
    run = simulate("ieee39", **andes_events.EVENTS[name][0], horizon_s=andes_events.HORIZON_S)
    table, expected = pd.DataFrame(run.trajectory), pd.read_csv(FOLDER / f"{name}.csv")
    ours = {
        "spread_deg": np.ptp(table.filter(like="rotor_angle_deg").to_numpy(), axis=1),
        "frequency_hz": table["frequency_hz"].to_numpy(),
        "lowest_voltage_pu": table.filter(like="voltage_pu").min(axis=1).to_numpy(),
    }
    for title, values in ours.items():
        movement = np.abs(expected[title] - values[0]).max()
        found = np.interp(expected["time_s"], table["time_s"], values)
        assert found == pytest.approx(expected[title].to_numpy(), abs=0.01 * movement), title
