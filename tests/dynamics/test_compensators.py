"""The static var compensator, behind a line from an infinite bus."""

import numpy as np
import pytest

from tsabench_hub import Clear, Fault, SetPointStep, TripUnit, load_grid
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import System

RAW = """0, 100, 33


1,'SOURCE',230,3
2,'SVC',230,2
0
0
0
1,'1',0,0,999,-999,1,0,100,0,1e-7
2,'1',0,0,40,-60,1,0,100,0,9999
0
1,2,'1',0,0.1
0
Q
"""


def voltage(folder, regulator, limits, events, clear_s=0.0):
    (folder / "g.raw").write_text(RAW)
    record = f"2 'CSVGN1' 1 20 {regulator} 0.02 {limits} 40 /\n"
    (folder / "g.dyr").write_text("1 'GENCLS' 1 0 0 /\n" + record)
    system = System(load_grid(folder / "g.raw", folder / "g.dyr"))
    rows = Recording(system.voltage_rows([1]))
    results = run_batch(Cases.of(system, [events], clear_s), Physics(0.005, 2), rows)
    return np.hypot(*results.frames[0, np.isfinite(results.times_s[0])].T)


@pytest.mark.parametrize(
    ("regulator", "limits", "step", "reactor"),
    [
        ("0 1 0.1 1", "0 0.8 0", -0.3, 0.8),
        ("0 0.05 0.1 0", "0 2 0", -0.3, 1),
        ("0.1 0 0.1 0.2", "0 1 0.1", 0.3, 0.1),
        ("0.02 0.1 0.1 0.2", "25 1 0", 0.3, 0.25),
    ],
)
def test_the_reactor_stops_at_each_limit(tmp_path, regulator, limits, step, reactor):
    found = voltage(tmp_path, regulator, limits, (SetPointStep("2:1", "voltage", step),))
    assert found[[0, -1]] == pytest.approx([1, 1 / (1 - 0.1 * (0.4 - reactor))], abs=1e-5)


def test_the_regulator_does_not_wind_up_in_a_fault(tmp_path):
    found = voltage(tmp_path, "0 1 0.1 1", "0 1 0", (Fault(2), Clear()), 0.5)
    assert found[101] > 1.03
    assert found[140] == pytest.approx(1, abs=1e-3)


def test_a_tripped_compensator_draws_nothing(tmp_path):
    events = SetPointStep("2:1", "voltage", 0.3), TripUnit("2:1", at_s=1.0)
    found = voltage(tmp_path, "0 1 0.1 1", "0 1 0", events)
    assert found[[190, -1]] == pytest.approx([1 / 0.96, 1], abs=1e-5)
