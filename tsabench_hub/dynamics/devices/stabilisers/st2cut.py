"""ST2CUT: the dual-input stabiliser with a cut-off."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, lag, lead_lag
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.stabiliser import (
    TwoInputs,
    cut_off,
    input_signal,
    washout_or_lag,
)
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ST2CUT(TwoInputs):
    """Stabiliser on the sum of two inputs: a washout and three lead-lags."""

    k1: float = parameter("pu", "Gain of the first input")
    k2: float = parameter("pu", "Gain of the second input")
    t1_s: float = parameter("s", "Lag of the first input")
    t2_s: float = parameter("s", "Lag of the second input")
    t3_s: float = parameter("s", "Washout gain")
    t4_s: float = parameter("s", "Washout lag")
    t5_s: float = parameter("s", "First lead")
    t6_s: float = parameter("s", "First lag")
    t7_s: float = parameter("s", "Second lead")
    t8_s: float = parameter("s", "Second lag")
    t9_s: float = parameter("s", "Third lead")
    t10_s: float = parameter("s", "Third lag")
    ls_max: float = parameter("pu", "Upper limit of the output")
    ls_min: float = parameter("pu", "Lower limit of the output")
    vcu: float = parameter(
        "pu", "Change of voltage above which the output is cut off, or 0 for none"
    )
    vcl: float = parameter(
        "pu", "Change of voltage below which the output is cut off, or 0 for none"
    )

    checked_against = "ANDES; its transfer function"

    def start(self, unit: Unit) -> None:
        unit["starting voltage"] = unit.voltage_magnitude()

    def derivatives(self, unit: Unit) -> None:
        signal: Value = 0.0
        for name, code, bus, gain, lag_s in (
            ("first stabiliser input", self.input_code1, self.remote_bus1, self.k1, self.t1_s),
            ("second stabiliser input", self.input_code2, self.remote_bus2, self.k2, self.t2_s),
        ):
            if code and gain:
                signal = signal + gain * lag(unit, name, input_signal(unit, name, code, bus), lag_s)
        signal = washout_or_lag(unit, signal, self.t3_s, self.t4_s)
        signal = lead_lag(unit, "first stabiliser lead-lag", signal, self.t5_s, self.t6_s)
        signal = lead_lag(unit, "second stabiliser lead-lag", signal, self.t7_s, self.t8_s)
        signal = lead_lag(unit, "third stabiliser lead-lag", signal, self.t9_s, self.t10_s)
        output = clip(unit["stabiliser_gain"] * signal, self.ls_min, self.ls_max)
        unit["v_stabiliser"] = cut_off(unit, output, self.vcl, self.vcu, unit["starting voltage"])
