"""Governors and the delay alone: transfer functions, limits, and the public files' records."""

import re
from collections import defaultdict
from dataclasses import astuple, dataclass, replace

import numpy as np
import pytest
from frequency_response import S, response
from support import SHARED, shared

from tsabench_hub import TsabenchError, load_grid
from tsabench_hub.dynamics.devices.delay import delay
from tsabench_hub.dynamics.devices.governors.ggov1 import GGOV1
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.governors.ieesgo import IEESGO
from tsabench_hub.dynamics.devices.governors.wsieg1 import WSIEG1
from tsabench_hub.dynamics.devices.library import known_models, model_of
from tsabench_hub.dynamics.devices.machines.gencls import GENCLS
from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.unit import Start, Unit
from tsabench_hub.dynamics.engine.inspection import inspect_grid
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.grid.psse.dyr import read_dyr

GAS = GGOV1(1, 1, 0.04, 1, 0.05, -0.05, 10, 2, 0, 1, 1, 0.15, 0.5, 1.5, 0.2, 0.1, 0, 0, 3, 2, 0.67,
            1, 0, 1, -1, 0, 0.01, 10, 0.1, 0, 0, 4, 5, 99, -99)  # fmt: skip
FREE = replace(GAS, ka=0, kp_load=0, ki_load=0, flag=0)
STEAM = IEESGO(0.1, 0.3, 0.2, 0.25, 7, 0.4, 20, 0.7, 0.4, 0.9, 0.3)
WECC = WSIEG1(0, "0", 20, 0, 0, 0.2, 1, -1, 1, 0, 0, 1, *[0] * 23, 0)
CURVED = replace(WECC, gv1=0.2, pgv1=0.1, gv2=0.6, pgv2=0.9)
STEP_S = 0.01


class Rig:
    """A governor on a 100 MVA machine whose speed is imposed."""

    def __init__(self, model, power=0.6):
        self.model, self.grid, self.memory = model, load_grid("smib"), defaultdict(float)
        self.site = Site("unit", 0, 100, 0, GENCLS(1, 0), (model,))
        unit = Unit(self.grid, self.site, self.memory, Start(np.ones(1, complex), 0, np.zeros(1)))
        unit["p_mech"] = unit["p_elec"] = power
        model.start(unit)
        model.derivatives(unit)
        self.states = unit.states
        self.breaches = [cause for broken, cause, *_ in unit.start.breaches if np.any(broken)]

    def run(self, speed, end_s, follows=False):
        """The mechanical power at each of Euler's steps. The load `follows` it, or stays."""
        unit, powers = Unit(self.grid, self.site, self.memory), []
        for time_s in np.arange(0, end_s, STEP_S):
            unit["speed"] = speed(time_s) if callable(speed) else speed
            self.model.derivatives(unit)
            powers.append(float(unit["p_mech"]))
            if follows:
                unit["p_elec"] = unit["p_mech"]
            for state in self.states:
                self.memory[state] = self.memory[state] + STEP_S * self.memory["rate", state]
        return np.array(powers)


@dataclass(frozen=True)
class Delayed(Governor):
    delay_s: float

    def derivatives(self, unit):
        unit["p_mech"] = delay(unit, "delay", unit["speed"], self.delay_s)


@pytest.mark.parametrize("delay_s", [0, 0.02, 0.0399, 0.04, 0.0699, 0.07, 0.1, 0.102, 0.25, 0.5])
def test_a_delay_is_near_the_exact_one_and_adds_no_fast_mode(delay_s):
    error = np.abs(response(Delayed(delay_s), "speed", "p_mech") - np.exp(-delay_s * S))
    assert error[S.imag < 2.01 * np.pi].max() < (0.031 if delay_s < 0.04 else 0.025)
    assert error[S.imag < 0.7 * np.pi].max() < 0.004
    rig, columns = Rig(Delayed(delay_s)), []
    for state in rig.states:
        memory = defaultdict(float, {state: 1.0})
        rig.model.derivatives(Unit(rig.grid, rig.site, memory))
        columns.append([memory["rate", each] for each in rig.states])
    assert not columns or np.abs(np.linalg.eigvals(columns)).max() < 50.01


PI, ACTUATOR, TURBINE = 10 + 2 / S, 1 / (1 + 0.5 * S), 1.5 / (1 + 0.1 * S)


@pytest.mark.parametrize(
    ("model", "signal", "expected"),
    [
        (GAS, "speed", (0.6 - PI * ACTUATOR) * TURBINE),
        (GAS, "p_elec", -0.04 / (1 + S) * PI * ACTUATOR * TURBINE),
        (replace(FREE, rating_mw=80), "speed", -0.8 * PI * ACTUATOR * TURBINE),
        (replace(FREE, rating_mw=80), "p_elec", -0.04 / (1 + S) * PI * ACTUATOR * TURBINE),
        (replace(FREE, ki_mw=0.01), "p_elec",
         -(0.04 + 0.01 / S) / (1 + S) * PI * ACTUATOR * TURBINE),
        (replace(FREE, r_select=-1), "speed",
         -PI * ACTUATOR / (1 + 0.04 * PI * ACTUATOR) * TURBINE),
        (replace(FREE, r_select=-2), "speed",
         -PI / (1 + 0.04 * PI / (1 + 0.02 * S)) * ACTUATOR * TURBINE),
        (replace(FREE, r_select=0, kd_gov=3, td_gov_s=0.2, tc_s=0.3, dm=0.5), "speed",
         -(PI + 3 * S / (1 + 0.2 * S)) * ACTUATOR * TURBINE * (1 + 0.3 * S) - 0.5),
        (replace(GAS, kp_gov=0, flag=0, ki_load=0), "speed", -2 / S * ACTUATOR * TURBINE),
        (replace(GAS, ki_gov=0, t_act_s=0, tb_s=0, kp_load=0, kd_gov=1, td_gov_s=0), "speed",
         1.5 * (0.6 - 10) + 0 * S),
        (replace(FREE, t_engine_s=0.05), "speed",
         -PI * ACTUATOR * TURBINE * (1 - 0.025 * S) / (1 + 0.025 * S)),
        (STEAM, "speed",
         -20 * (1 + 0.3 * S) / ((1 + 0.1 * S) * (1 + 0.2 * S) * (1 + 0.25 * S))
         * (0.3 + 0.7 / (1 + 7 * S) * (0.6 + 0.4 / (1 + 0.4 * S)))),
        (replace(STEAM, t3_s=0, k2=0), "speed",
         -20 * (1 + 0.3 * S) / ((1 + 0.1 * S) * (1 + 0.25 * S))),
        (replace(CURVED, t4_s=0.3), "speed", -20 * 2 / ((1 + 0.2 * S) * (1 + 0.3 * S))),
    ],
)  # fmt: skip
def test_a_governor_has_its_transfer_function(model, signal, expected):
    assert response(model, signal, "p_mech") == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "speed", "settled"),
    [
        (FREE, -0.03, 1.5 * (1 - 0.2)),
        (replace(FREE, v_max=1.3), -0.03, 1.5 * (1 - 0.2)),
        (replace(FREE, v_max=0.8), -0.03, 1.5 * (0.8 - 0.2)),
        (FREE, 0.03, 1.5 * (0.15 - 0.2)),
        (replace(GAS, load_limit=0.8), -0.03, 0.8),
        (replace(GAS, load_limit=0.8, kp_load=0, ki_load=0.3, tsb_s=0, tf_load_s=1), -0.03, 0.8),
        (replace(GAS, load_limit=0.8, dm=-2), -0.03, (0.8 + 0.3) * 0.97**2 - 0.3),
        (replace(FREE, ki_gov=0, max_error=0.01), -0.03, 0.6 + 1.5 * 10 * 0.01),
        (replace(FREE, ki_gov=0, min_error=-0.02), 0.03, 0.6 - 1.5 * 10 * 0.02),
        (replace(FREE, ki_gov=0, db=0.02), 0.03, 0.6 - 1.5 * 10 * 0.01),
        (STEAM, -0.03, 0.9),
        (STEAM, 0.03, 0.3),
        (WECC, -0.03, 1),
        (WECC, 0.04, 0),
        (replace(WECC, block=1), 0.01, 0.6),
        (replace(WECC, block=2, p_max=0), -0.01, 0.6),
        (replace(WECC, block=3, p_min=0.1), 0.01, 0.4),
        (replace(WECC, db1=0.004), 0.01, 0.6 - 20 * 0.006),
        (CURVED, -0.01, 0.9 + 0.25 * (0.45 + 0.2 - 0.6)),
        (CURVED, 0.015, 0.5 * (0.45 - 0.3)),
    ],
)
def test_a_governor_settles_at_its_limit(model, speed, settled):
    rig = Rig(model)
    assert (rig.breaches, rig.run(0.0, 0.5)) == ([], pytest.approx(0.6))
    assert rig.run(speed, 40)[-1] == pytest.approx(settled, abs=2e-3)


@pytest.mark.parametrize(
    ("changes", "speed", "valve_rate"),
    [
        ({"r_open": 0.05}, -0.03, 0.05),
        ({"r_close": -0.04}, 0.03, -0.04),
        ({"ka": 10, "a_set": 0.005, "ki_gov": 200, "t_act_s": 0.1}, -0.001, 10 * 0.005),
        # Accelerating at 0.004 pu/s, where the governor alone would close far more slowly.
        ({"ka": 10, "a_set": 0.001, "kp_gov": 1, "ki_gov": 0.1, "t_act_s": 0.1},
         lambda time_s: 0.004 * time_s, 10 * (0.001 - 0.004)),
    ],
)  # fmt: skip
def test_ggov1_moves_its_valve_no_faster_than_allowed(changes, speed, valve_rate):
    power = Rig(replace(FREE, **changes)).run(speed, 3)
    assert (power[-1] - power[-101]) / 1.5 == pytest.approx(valve_rate, rel=1e-3)


def test_ggov1_does_not_wind_up():
    rig = Rig(replace(GAS, load_limit=0.8, flag=0, ka=0))
    rig.run(-0.03, 40)
    assert rig.run(0.002, 2)[-1] < 0.8 - 1.5 * 10 * 0.002


def test_the_power_controller_of_ggov1_undoes_droop_up_to_its_limit():
    model = replace(FREE, ki_mw=0.004, r=0.01, kp_gov=50, ki_gov=50, t_pelec_s=0)
    assert Rig(model).run(0.005, 40, follows=True)[-1] == pytest.approx(0.6, abs=5e-3)
    assert Rig(model).run(0.013, 40, follows=True)[-1] == pytest.approx(0.6 - 0.2, abs=5e-3)


@pytest.mark.parametrize(
    "changes",
    [{}, {"rating_mw": 80}, {"r_select": -1}, {"r_select": 0}, {"ki_gov": 0},
     {"r_select": -2, "ki_gov": 0}],
)  # fmt: skip
def test_a_step_in_the_set_point_of_ggov1_settles_at_that_much(changes):
    rig = Rig(replace(GAS, **{"ki_gov": 8, "ka": 0} | changes))
    rig.memory["unit", "power_step"] = 0.01
    assert rig.run(0.0, 20, follows=True)[-1] == pytest.approx(0.61, abs=1e-4)


def test_wsieg1_has_hysteresis_and_backlash():
    rig = Rig(replace(WECC, db1=0.004, hysteresis=0.003))
    settled = [rig.run(speed, 3)[-1] for speed in (0.003, 0.005, 0.003, 0.0005, 0.003, -0.005)]
    assert settled == pytest.approx([0.6, 0.52, 0.56, 0.6, 0.6, 0.68], abs=1e-4)
    # The servo closes its loop on the valve, so it crosses the backlash at a steady rate.
    rig = Rig(replace(WECC, db2=0.05))
    power = rig.run(-0.001, 4)
    assert np.argmax(power > 0.6 + 1e-9) * STEP_S == pytest.approx(0.05 / (0.02 / 0.2), abs=0.02)
    assert np.argmax(rig.run(0.0, 4) < power[-1] - 1e-9) * STEP_S == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (replace(GAS, v_max=0.5), "the valve starts at .*, above"),
        (replace(GAS, v_min=0.7), "the valve starts at .*, below"),
        (replace(GAS, load_limit=0.5), "the load starts at .*, above"),
        (replace(GAS, r_close=0.1), "the valve's rate starts at .*, below"),
        (replace(STEAM, p_max=0.5), "the power starts at .*, above"),
        (replace(WECC, u_open=-1), "the valve's rate starts at .*, above"),
        (replace(WECC, gv1=0.5, pgv1=0.5, gv2=1, pgv2=0.5), "the valve's curve ends too soon"),
    ],
)
def test_a_start_outside_a_limit_is_reported(model, cause):
    assert re.match(cause, Rig(model).breaches[0])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (replace(GAS, r_select=2), "Rselect must be"),
        (replace(GAS, ki_gov=-1), "cannot be negative"),
        (replace(WECC, block=4), "IBLOCK must be"),
        (replace(CURVED, gv2=0.1), "GV must rise"),
    ],
)
def test_impossible_data_is_refused(model, message):
    with pytest.raises(TsabenchError, match=message):
        model.check()


def test_every_public_governor_record_is_read():
    shared("more-cases")
    governors = {name for name, kind in known_models().items() if issubclass(kind, Governor)}
    files = [path for path in SHARED.glob("*cases/*/*") if path.suffix.lower() == ".dyr"]
    models = [model_of(r) for path in files for r in read_dyr(path) if r.model in governors]
    assert {type(model).__name__ for model in models} >= {"GGOV1", "IEESGO", "WSIEG1", "HYGOV"}


def test_ggov1_starts_at_rest_beyond_its_limits_once_they_are_widened(tmp_path):
    weak = replace(GAS, k_turb=0.6, load_limit=0.5)
    record = f"1 'GGOV1' 1 {' '.join(map(str, astuple(weak)))} /\n"
    (tmp_path / "g.dyr").write_text(load_grid("smib").dyr.read_text() + record)
    (obstacle,), widened = inspect_grid(load_grid("smib", tmp_path / "g.dyr"))
    assert (obstacle.key, len(obstacle.causes)) == ("widen", 2)
    assert System(widened).base_start.breaches == [[]]
