"""The models that no PSS/E trace covers, against recorded runs of ANDES 2.0.0."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.andes_traces import CLEAR_S, FAULT_BUS, FAULT_X_PU, FOLDER, HORIZON_S, write_dyr
from tsabench_hub import Clear, Fault, load_grid
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import System

CHECKED = [name for name, model in known_models().items() if "ANDES" in model.checked_against]


@pytest.mark.parametrize("model", CHECKED)
def test_a_run_matches_andes(tmp_path, monkeypatch, model):
    monkeypatch.setattr(known_models()[model], "gives_power", False)  # As ANDES takes it.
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
    assert np.abs(np.degrees(first - last) - expected["angle_deg"]).max() < 0.3
    assert np.abs(np.hypot(real, imaginary) - expected["voltage_pu"]).max() < 0.001
    for name, values in (("efd", efd), ("p_mech", p_mech)):
        assert np.abs(values - expected[name]).max() < 0.03 * np.ptp(expected[name]) + 1e-5
