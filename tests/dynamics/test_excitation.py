"""Exciters and stabilisers alone: their transfer functions, their limits and their odd data."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from support import shared

from tsabench_hub import TsabenchError, load_grid
from tsabench_hub.dynamics.devices.exciters.rectifier import rectified, source_behind
from tsabench_hub.dynamics.devices.library import known_models, model_of
from tsabench_hub.dynamics.devices.machines.gencls import GENCLS
from tsabench_hub.dynamics.devices.model import Role, Site
from tsabench_hub.dynamics.devices.saturation import quadratic_excess
from tsabench_hub.dynamics.devices.unit import Start, Unit
from tsabench_hub.grid.network import DynamicRecord
from tsabench_hub.grid.psse.dyr import read_dyr

S = 2j * np.pi * np.logspace(-2, 1, 13)
GRID = load_grid("smib")
AT_REST = {"p_mech": 0.6, "p_elec": 0.6, "q_elec": 0.2, "efd": 1.8, "ifd": 1.8, "speed": 0.0}
RECORDS = {
    "ESST4B": "0.02 3 2 9 -9 0.04 0.8 4 9 -9 0.3 6 0 20 0 0 0",
    "ESST3A": "0.02 9 -9 7 1 5 50 0.05 99 -99 1 4 0 20 0 0 99 0 0.4 99 -99",
    "EXPIC1": "0.02 3 0.8 9 -9 0.05 0.3 0.1 9 -9 0.06 1.2 0.4 99 -99 1 0.5 0 0 0 0 6 0 0",
    "EXAC2": "0.02 2 1 100 0.05 999 -999 2 999 -999 0.8 4 0.5 0.06 1.2 0 0.4 1 999 0 0 0 0",
    "ESAC6A": "0.02 500 15 3 0.2 0.9 999 -999 999 -999 0.5 99 2 9 0.3 0.1 0 0.4 1 0 0 0 0",
    "SCRX": "0.1 10 100 0.05 -99 99 1 0",
    "IEEET2": "0.02 40 0.05 99 -99 1 0.5 0.06 1.2 0.4 0 0 0 0",
    "EXDC1": "0.02 40 0.05 2 0.4 99 -99 1 0.5 0.06 1.2 0 0 0 0 0",
    "EXST1": "0.02 9 -9 1 10 200 0 99 -99 0 0.06 1.2",
    "ESST1A": "1 1 0.02 9 -9 1 10 0.3 0.1 200 0 99 -99 99 -99 0 0.06 1.2 2 1",
    "PSS2A": "1 0 3 0 4 2 2 3 0.02 4 5 2 0.2 0.9 0.4 0.1 10 0.3 0.05 0.2 0.04 9 -9",
    "PSS2B": "1 0 3 0 4 2 2 3 0.02 4 5 2 0.2 0.9 0.4 0.1 10 0.3 0.05 0.2 0.04 0.5 0.1 "
    "9 -9 9 -9 9 -9",
    "ST2CUT": "1 0 3 0 10 -0.2 0.03 0.1 4 5 0.15 0.05 0.3 0.1 0.2 0.4 9 -9 0 0",
    "STAB2A": "1.1 4.5 0.87 2 0.087 0.9 0.03 9",
    "IEEEST": "1 0 0 0 0 0 0 0 0 0 0 0 0 0 1 9 -9 0 0",
}


def model(name, **changes):
    return replace(model_of(DynamicRecord("1", name, "1", RECORDS[name].split(), 1)), **changes)


class Bench:
    """A controller at rest, whose inputs are then held at will."""

    def __init__(self, controller):
        self.model = controller
        self.site = Site("unit", 0, 100, 0, GENCLS(1, 0), (controller,))
        self.memory = defaultdict(float)
        self.hold(voltage=1.0, stabiliser_gain=1.0, **AT_REST)
        unit = Unit(GRID, self.site, self.memory, Start(np.ones(1, complex), 0, np.zeros(1)))
        controller.start(unit)
        controller.derivatives(unit)
        self.states = unit.states
        self.breaches = [cause for broken, cause in unit.start.breaches if broken]
        self.output = "efd" if controller.role is Role.EXCITER else "v_stabiliser"

    @staticmethod
    def row(signal):
        return {"voltage": ("v_re", 0), "angle": ("v_im", 0)}.get(signal, ("unit", signal))

    def hold(self, **signals):
        self.memory.update({self.row(signal): value for signal, value in signals.items()})

    def evaluate(self, memory):
        """The rates, and then the output."""
        self.model.derivatives(Unit(GRID, self.site, memory))
        rows = [*(("rate", state) for state in self.states), ("unit", self.output)]
        return np.array([memory[row] for row in rows], float)

    def response(self, signal):
        def nudged(row, by):
            return self.evaluate(defaultdict(float, self.memory | {row: self.memory[row] + by}))

        assert self.breaches == []
        assert nudged("nothing", 0)[:-1] == pytest.approx(0, abs=1e-9)
        rows = [*self.states, self.row(signal)]
        slopes = np.array([(nudged(row, 1e-7) - nudged(row, -1e-7)) / 2e-7 for row in rows]).T
        a, b, c, d = slopes[:-1, :-1], slopes[:-1, -1], slopes[-1, :-1], slopes[-1, -1]
        return np.array([c @ np.linalg.solve(s * np.eye(len(a)) - a, b) + d for s in S])

    def run(self, seconds, step_s=0.01, **signals):
        """The output at each of Euler's steps."""
        self.hold(**signals)
        outputs = []
        for _ in range(round(seconds / step_s)):
            *rates, output = self.evaluate(self.memory)
            outputs.append(output)
            for state, rate in zip(self.states, rates, strict=True):
                self.memory[state] += step_s * rate
        return np.array(outputs)


def ratio(lead_s, lag_s):
    return (1 + lead_s * S) / (1 + lag_s * S)


def lag(lag_s):
    return ratio(0, lag_s)


def washout(time_s):
    return time_s * S * lag(time_s)


def closed(forward, back):
    return forward / (1 + forward * back)


RATE = 0.06 * S * lag(1.2)
PI, INNER, FILTER = 3 * (1 + 0.8 * S) / S, 0.8 + 4 / S, ratio(0.3, 0.05) * lag(0.1)
RAMP = (ratio(0.4, 0.1) * lag(0.1) ** 3) ** 2
LEADS = 10 * ratio(0.3, 0.05) * ratio(0.2, 0.04)
ON_SPEED = washout(2) * washout(3) * lag(0.02) * LEADS
ON_POWER = 0.2 * washout(4) * lag(2) * (0.9 * RAMP - 1) * LEADS
CUT = 4 * S * lag(5) * ratio(0.15, 0.05) * ratio(0.3, 0.1) * ratio(0.2, 0.4)
AC6A = 500 * ratio(3, 15) * ratio(0.9, 0.2)
# A model, changes to its record, the input, and the block diagram's transfer function.
TRANSFERS = [
    ("ESST4B", {}, "v_ref", (3 + 2 / S) * lag(0.04) * closed(6 * INNER, 0.3)),
    ("ESST4B", {"kir": 0, "kim": 0, "ta_s": 0}, "v_ref", 3 * closed(6 * 0.8, 0.3) + 0 * S),
    ("ESST4B", {"kc": 0.1, "kg": 0, "kim": 0}, "ifd", -0.0577 * 1.8 / (6 - 0.0577 * 1.8) + 0 * S),
    ("ESST3A", {}, "v_ref", 50 * ratio(1, 5) * lag(0.05) * closed(4 * 7 * lag(0.4), 1)),
    ("ESST3A", {"tm_s": 0}, "v_ref", 50 * ratio(1, 5) * lag(0.05) * closed(4 * 7, 1)),
    ("ESST3A", {"tm_s": 0, "vg_max": 1}, "v_ref", 50 * ratio(1, 5) * lag(0.05) * 4 * 7),
    ("EXPIC1", {}, "v_ref", 6 * closed(PI * FILTER, RATE * lag(0.4)) * lag(0.5)),
    ("EXPIC1", {"tf2_s": 0, "ta4_s": 0, "te_s": 0, "kp": 0}, "v_ref",
     closed(PI * ratio(0.3, 0.05), RATE)),
    ("EXAC2", {}, "v_ref",
     closed(100 * ratio(1, 2) * lag(0.05) * closed(2 * lag(0.8), 0.5), RATE)),
    ("EXAC2", {"ka": 1e-9, "kl": 0}, "ifd", -0.4 * 2 / (2 + 0.8 * S)),
    ("ESAC6A", {}, "voltage", -lag(0.02) * AC6A * lag(0.5)),
    ("ESAC6A", {"vfe_limit": 2}, "v_ref", AC6A * closed(lag(0.5), 2 * ratio(0.1, 0.3))),
    ("SCRX", {}, "voltage", -100 * ratio(1, 10) * lag(0.05)),
    ("SCRX", {"solid_fed": 0}, "voltage", 1.8 - 100 * ratio(1, 10) * lag(0.05)),
    ("IEEET2", {}, "voltage", -lag(0.02) * closed(40 * lag(0.05), RATE * lag(0.4)) * lag(0.5)),
    ("IEEET2", {"ta_s": 0, "tf2_s": 0}, "v_ref", closed(40, RATE) * lag(0.5)),
    ("EXDC1", {}, "v_ref", closed(40 * ratio(0.4, 2) * lag(0.05) * lag(0.5), RATE)),
    ("EXDC1", {}, "speed", 1.8 + 0 * S),
    ("EXST1", {}, "v_ref", closed(200 * ratio(1, 10), RATE)),
    ("ESST1A", {}, "v_ref", closed(200 * ratio(1, 10) * ratio(0.3, 0.1), RATE)),
    ("ESST1A", {}, "ifd", -2 / (1 + 200 * ratio(1, 10) * ratio(0.3, 0.1) * RATE)),
    ("PSS2A", {}, "speed", ON_SPEED * RAMP),
    ("PSS2A", {"m": 0, "n": 0}, "speed", ON_SPEED),
    ("PSS2A", {"tw4_s": 0}, "p_elec", ON_POWER),
    ("PSS2B", {}, "p_elec", ON_POWER * washout(5) * ratio(0.5, 0.1)),
    ("ST2CUT", {}, "speed", 10 * lag(0.03) * CUT),
    ("ST2CUT", {}, "p_elec", -0.2 * lag(0.1) * CUT),
    ("ST2CUT", {"t3_s": 0}, "speed", 10 * lag(0.03) * CUT / (4 * S)),
    ("STAB2A", {}, "p_elec",
     -((1.1 * washout(4.5)) ** 3) * (0.87 * lag(2) + 0.087) * (0.9 * lag(0.03)) ** 2),
    ("IEEEST", {"input_code": 0}, "speed", 0 * S),
    ("IEEEST", {"input_code": 2}, "angle", S * lag(0.04) / (2 * np.pi * GRID.frequency_hz)),
    ("IEEEST", {"input_code": 4}, "p_elec", -1 + 0 * S),
    ("IEEEST", {"input_code": 4}, "p_mech", 1 + 0 * S),
    ("IEEEST", {"input_code": 6}, "voltage", S * lag(0.02)),
]  # fmt: skip


@pytest.mark.parametrize(("name", "changes", "signal", "expected"), TRANSFERS)
def test_a_controller_has_its_diagrams_transfer_function(name, changes, signal, expected):
    found = Bench(model(name, **changes)).response(signal)
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-6)


LOW, HIGH = {"v_ref": 3}, {"v_ref": -1}  # The voltage is far under its reference, or far over.
FAST, SLOW = {"speed": 0.1}, {"speed": -0.1}
FAST_EXCITER = {"te_s": 0.1, "kf": 0}
STATIC = {"te_s": 0, "kf": 0}
# A model, a limit and other changes, the held inputs, and where the field voltage must settle.
CEILINGS = [
    ("ESST4B", {"vr_max": 1}, LOW, 1 / 0.3),
    ("ESST4B", {"vr_min": -0.5}, HIGH, -0.5 / 0.3),
    ("ESST4B", {"vm_max": 1}, LOW, 6),
    ("ESST4B", {"vm_min": -0.5}, HIGH, -3),
    ("ESST4B", {"vm_max": 1, "vb_max": 5}, LOW, 5),
    ("ESST3A", {"vi_max": 0.1, "tb_s": 0}, LOW, 5 * 28 / 29),
    ("ESST3A", {"vi_min": -0.1, "tb_s": 0}, HIGH, -5 * 28 / 29),
    ("ESST3A", {"vr_max": 3}, LOW, 3 * 28 / 29),
    ("ESST3A", {"vr_min": -3}, HIGH, -3 * 28 / 29),
    ("ESST3A", {"vr_max": 3, "vg_max": 2, "tm_s": 0.2}, LOW, 28),
    ("ESST3A", {"vm_max": 1, "vb_max": 3}, LOW, 3),
    ("ESST3A", {"vm_min": -1}, HIGH, -4),
    ("EXPIC1", {"vr1": 1, **STATIC}, LOW, 6),
    ("EXPIC1", {"vr2": -0.5, **STATIC}, HIGH, -3),
    ("EXPIC1", {"vr_max": 0.5, **STATIC}, LOW, 3),
    ("EXPIC1", {"vr_min": -0.2, **STATIC}, HIGH, -1.2),
    ("EXPIC1", {"efd_min": 0, **STATIC}, HIGH, 0),
    # The saturation is 0.1 (Efd - 1)^2.
    ("EXPIC1", {"efd_max": 4.9, "e1": 2, "se1": 0.05, "e2": 4, "se2": 0.225, **FAST_EXCITER},
     LOW, 4),
    ("EXAC2", {"va_max": 5, **FAST_EXCITER}, LOW, 5 - 0.72),
    ("EXAC2", {"va_min": 2, **FAST_EXCITER}, HIGH, 2 - 0.72),
    ("EXAC2", {"vr_max": 6, **FAST_EXCITER}, LOW, 6 - 0.72),
    ("EXAC2", {"vr_min": 1, **FAST_EXCITER}, HIGH, 1 - 0.72),
    ("EXAC2", {"vlr": 9, **FAST_EXCITER}, LOW, 9 * 8 / 9 - 0.72),
    ("EXAC2", FAST_EXCITER, HIGH, 0),
    ("ESAC6A", {"va_max": 5, "te_s": 0.1}, LOW, 5 - 0.72),
    ("ESAC6A", {"va_min": 2, "te_s": 0.1}, HIGH, 2 - 0.72),
    ("ESAC6A", {"vr_max": 8, "te_s": 0.1}, {"voltage": 0.5}, 4 - 0.72),
    ("ESAC6A", {"vr_min": 2, "te_s": 0.1}, {"voltage": 1.2}, 2.4 - 0.72),
    ("ESAC6A", {"va_max": 9, "vfe_limit": 3, "te_s": 0.1}, LOW, 5 - 0.72),
    ("ESAC6A", {"va_max": 9, "vfe_limit": 3, "vh_max": 1, "te_s": 0.1}, LOW, 8 - 0.72),
    ("SCRX", {"e_max": 5}, {"voltage": 0.4}, 5),
    ("SCRX", {"e_max": 5, "solid_fed": 0}, {"voltage": 0.4}, 2),
    ("SCRX", {"e_min": -4}, HIGH | {"ifd": -0.1}, -4),
    ("SCRX", {"e_min": -4, "rc_over_rfd": 10}, HIGH, -4),
    ("SCRX", {"e_min": -4, "rc_over_rfd": 10}, HIGH | {"ifd": -0.1}, 1),
    ("IEEET2", {"vr_max": 5, "te_s": 0.1}, LOW, 5),
    ("IEEET2", {"vr_min": -4, "te_s": 0.1}, HIGH, -4),
    ("EXDC1", {"vr_max": 5, "te_s": 0.1}, LOW | FAST, 5.5),
    ("EXDC1", {"vr_min": -4, "te_s": 0.1}, HIGH, -4),
]  # fmt: skip


@pytest.mark.parametrize(("name", "changes", "inputs", "settled"), CEILINGS)
def test_an_exciter_settles_at_each_limit(name, changes, inputs, settled):
    bench = Bench(model(name, **changes))
    assert bench.breaches == []
    assert bench.run(2.5, **inputs)[-1] == pytest.approx(settled, abs=0.002)


def test_a_very_fast_field_current_limiter_holds_its_current_at_an_ordinary_step():
    bench = Bench(model("EXAC2", kb=20, kl=10, te_s=0.3, vlr=4.4))
    assert bench.run(0.5, 1 / 240, **LOW)[-20:] == pytest.approx(4.4 * 200 / 201 - 0.72)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("ESST4B", {"vr_max": 1, "kg": 0, "kim": 0}),
        ("ESST4B", {"vm_max": 1, "kir": 0}),
        ("EXPIC1", {"vr1": 1, **STATIC}),
        ("ESAC6A", {"va_max": 5, "tk_s": 15, "tc_s": 0.5, "tb_s": 2, "te_s": 0.1}),
    ],
)
def test_a_regulator_leaves_its_limit_as_soon_as_the_error_is_gone(name, changes):
    bench = Bench(model(name, **changes))
    reference = bench.memory["unit", "v_ref"]
    ceiling = bench.run(2, v_ref=reference + 2)[-1]
    assert bench.run(0.2, v_ref=reference)[-1] < 0.95 * ceiling


@pytest.mark.parametrize(
    ("name", "changes", "limit"),
    [
        ("ESST4B", {"vr_max": 0.5}, "the regulator starts"),
        ("ESST4B", {"vm_max": 0.2}, "the inner regulator starts"),
        ("ESST4B", {"kp": 0}, "the rectifier starts with no voltage"),
        ("ESST3A", {"vm_max": 0.2}, "the inner regulator starts"),
        ("EXPIC1", {"efd_max": 1}, "the rectifier output starts"),
        ("EXAC2", {"vlr": 2.7}, "the exciter field current starts"),
        ("ESAC6A", {"va_max": 2}, "the regulator starts"),
        ("SCRX", {"e_max": 1}, "the field voltage starts"),
    ],
)
def test_a_start_outside_a_limit_is_reported_once(name, changes, limit):
    (breach,) = Bench(model(name, **changes)).breaches
    assert breach.startswith(limit)


@pytest.mark.parametrize(
    ("name", "lagless", "lagged"),
    [
        ("EXST1", {"vi_max": 0.05, "vi_min": -0.05}, "ta_s"),
        ("ESST1A", {"vi_max": 0.1, "va_min": -1, "tc1_s": 0.1}, "ta_s"),
        ("IEEET2", {"vr_max": 4, "vr_min": -1, "ta_s": 0, "tf2_s": 0}, "ta_s"),
        ("EXPIC1", {"vr1": 0.8, "vr_min": -0.2, "tf2_s": 0, "ta2_s": 0, "ta4_s": 0}, "tf2_s"),
    ],
)
def test_a_loop_with_no_lag_acts_as_one_with_a_short_lag_within_its_limits(name, lagless, lagged):
    runs = []
    for lag_s in (0, 0.002):
        bench = Bench(model(name, **lagless | {lagged: lag_s}))
        runs.append([bench.run(0.15, 0.0005, v_ref=value)[-1] for value in (1.5, 0.4, 1.02)])
    assert runs[0] == pytest.approx(runs[1], abs=0.02)


@pytest.mark.parametrize(
    ("name", "changes", "inputs", "ends"),
    [
        ("PSS2A", {"vst_max": 0.02, "vst_min": -0.03}, "speed", (0.02, -0.03)),
        ("PSS2B", {"vst_max": 0.02, "vst_min": -0.03}, "speed", (0.02, -0.03)),
        ("ST2CUT", {"ls_max": 0.02, "ls_min": -0.03}, "speed", (0.02, -0.03)),
        ("STAB2A", {"h_limit": 0.02}, "p_elec", (-0.02, 0.02)),
    ],
)
def test_a_stabiliser_is_held_at_each_limit(name, changes, inputs, ends):
    for step, end in zip((0.5, -0.5), ends, strict=True):
        assert Bench(model(name, **changes)).run(0.4, **{inputs: AT_REST[inputs] + step})[-1] == end


@pytest.mark.parametrize(
    ("signal", "limit", "end"),
    [
        ("speed", "vs1_max", 0.01),
        ("speed", "vs1_min", -0.01),
        ("p_elec", "vs2_max", 0.7),
        ("p_elec", "vs2_min", 0.5),
    ],
)
def test_pss2b_limits_its_inputs(signal, limit, end):
    past = Bench(model("PSS2B", **{limit: end})).run(0.2, **{signal: 2 * end - AT_REST[signal]})
    assert past[-1] != 0
    assert past == pytest.approx(Bench(model("PSS2B")).run(0.2, **{signal: end}))


@pytest.mark.parametrize(("voltage", "acts"), [(1.06, False), (1.04, True), (0.89, False)])
def test_st2cut_is_cut_off_by_the_change_of_voltage(voltage, acts):
    outputs = Bench(model("ST2CUT", vcu=0.05, vcl=-0.1)).run(0.1, voltage=voltage, speed=0.01)
    assert outputs.any() == acts


@pytest.mark.parametrize("name", ["PSS2A", "PSS2B", "ST2CUT", "STAB2A"])
def test_the_factor_on_stabilisers_scales_each(name):
    whole, half = (
        Bench(model(name)).run(0.1, speed=0.001, p_elec=0.61, stabiliser_gain=gain)
        for gain in (1, 0.5)
    )
    assert whole.any()
    assert half == pytest.approx(whole / 2)


@pytest.mark.parametrize("voltage", [1.0, 0.3, 1e-6])
def test_a_compound_source_is_the_phasor_sum_even_in_a_bolted_fault(voltage):
    changes = {"ki": 2, "xl": 0.1, "theta_p_deg": 20, "vm_max": 1, "kg": 0, "vb_max": 99}
    terminal, current = voltage * np.exp(0.7j), 3 * np.exp(-0.4j)
    power, kp = terminal * current.conjugate(), 6 * np.exp(1j * np.radians(20))
    held = {"voltage": terminal.real, "angle": terminal.imag, "v_ref": 9}
    efd = Bench(model("ESST4B", **changes)).run(0.3, p_elec=power.real, q_elec=power.imag, **held)
    assert efd[-1] == pytest.approx(abs(kp * terminal + 1j * (2 + kp * 0.1) * current))


def test_the_rectifier_follows_its_three_modes_and_can_be_inverted():
    loading = np.array([-0.1, 0.2, 0.6, 0.9, 1.2])
    expected = [1, 1 - 0.577 * 0.2, np.sqrt(0.75 - 0.36), 1.732 * 0.1, 0]
    assert rectified(2.0, 2 * loading) / 2 == pytest.approx(expected)
    output, load = np.random.default_rng(0).uniform(0.01, 5, (2, 500))
    assert rectified(source_behind(output, load), load) == pytest.approx(output, rel=1e-3)


def test_saturation_that_falls_begins_above_both_points_and_only_in_an_exciter():
    exciter = model("EXAC2", e1=4, se1=0.01, e2=3, se2=0.03)
    assert exciter.saturation_falls
    # 0.01 (E - 6)^2 passes through both points.
    assert exciter.saturation(np.array([3, 4, 6, 8.0])) == pytest.approx([0, 0, 0, 0.04])
    with pytest.raises(TsabenchError, match="must be positive and rise"):
        quadratic_excess(1.0, (1.0, 0.3), (1.2, 0.1))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("ESST4B", {"kpm": 0, "kim": 0}, "each regulator needs a gain"),
        ("PSS2A", {"m": 10**9}, "M times N is at most 20"),
        ("PSS2B", {"n": -1}, "cannot be negative"),
        ("ST2CUT", {"input_code2": 7}, "input code 7 is not supported"),
    ],
)
def test_impossible_parameters_are_refused(name, changes, message):
    with pytest.raises(TsabenchError, match=message):
        model(name, **changes).check()


@pytest.mark.parametrize("folder", ["cases", "more-cases"])
def test_every_public_record_starts_at_rest_or_names_a_limit(folder):
    ours = {n for n, kind in known_models().items() if kind.role in (Role.EXCITER, Role.STABILISER)}
    records = (record for path in shared(folder).glob("*/*.dyr") for record in read_dyr(path))
    distinct = {model_of(record) for record in records if record.model in ours}
    assert len(distinct) > 300
    for controller in distinct:
        bench = Bench(controller)
        *rates, output = bench.evaluate(bench.memory)
        at_rest = [0] * len(rates) + [1.8 if controller.role is Role.EXCITER else 0]
        assert bench.breaches or [*rates, output] == pytest.approx(at_rest, abs=1e-6), controller
