"""EXPIC1: the exciter with a proportional and integral regulator."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lag, lead_lag, limit
from tsabench_hub.dynamics.devices.exciters.feedback_loop import solved_output
from tsabench_hub.dynamics.devices.exciters.rectifier import (
    COMPOUND_NEEDS,
    compound_supply,
    share_of_supply,
)
from tsabench_hub.dynamics.devices.exciters.regulators import pi_regulator
from tsabench_hub.dynamics.devices.exciters.rotating import RotatingExciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class EXPIC1(RotatingExciter):
    """PI regulator on a compound source, with or without a rotating exciter."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    ka: float = parameter("pu/s", "Integral gain of the regulator", positive=True)
    ta1_s: float = parameter("s", "Lead of the regulator: its proportional gain divided by KA")
    vr1: float = parameter("pu", "Upper limit of the PI regulator")
    vr2: float = parameter("pu", "Lower limit of the PI regulator")
    ta2_s: float = parameter("s", "First lag of the filter")
    ta3_s: float = parameter("s", "Lead of the filter")
    ta4_s: float = parameter("s", "Second lag of the filter")
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    kf: float = parameter("pu s", "Rate feedback gain")
    tf1_s: float = parameter("s", "First lag of the rate feedback")
    tf2_s: float = parameter("s", "Second lag of the rate feedback")
    efd_max: float = parameter("pu", "Upper limit of the rectifier output")
    efd_min: float = parameter("pu", "Lower limit of the rectifier output")
    ke: float = parameter("pu", "Exciter field constant")
    te_s: float = parameter("s", "Exciter time constant, or 0 for a static exciter")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")
    kp: float = parameter(
        "pu", "Gain of the source on the terminal voltage. The source is 1 if KP = KI = 0"
    )
    ki: float = parameter("pu", "Gain of the source on the terminal current")
    kc: float = parameter("pu", "Rectifier loading factor")

    needs = COMPOUND_NEEDS
    checked_against = "its transfer function"

    def start(self, unit: Unit) -> None:
        applied = unit["efd"]
        if self.te_s:
            unit["exciter"] = unit["efd"]
            applied = self._field_current(unit["exciter"])
        unit["regulator"] = share_of_supply(unit, applied, self._supply(unit))
        self.start_reference(unit, 0.0)

    def derivatives(self, unit: Unit) -> None:
        applied = self._supply(unit) * self.regulator(unit, self.voltage_error(unit, self.tr_s))
        applied = limit(unit, "rectifier output", applied, self.efd_min, self.efd_max)
        if self.te_s:
            unit.set_rate("exciter", (applied - self._field_current(unit["exciter"])) / self.te_s)
        unit["efd"] = unit["exciter"] if self.te_s else applied

    def regulator(self, unit: Unit, error: Value) -> Value:
        if self.kf:
            error = error - self.feedback(unit, self._present_output(unit, error))
        gains = self.ka * self.ta1_s, self.ka
        output = pi_regulator(unit, "regulator", error, *gains, self.vr2, self.vr1)
        return limit(
            unit, "regulator output", self._filtered(unit, output), self.vr_min, self.vr_max
        )

    def feedback(self, unit: Unit, signal: Value) -> Value:
        return self.rate_feedback(unit, signal, self.kf, self.tf1_s, self.tf2_s)

    def _present_output(self, unit: Unit, error: Value) -> Value:
        if unit.starting:
            return unit["regulator"]
        direct = self.ka * self.ta1_s
        return solved_output(
            unit,
            unit["regulator"] + direct * error,
            lambda copy, output: direct * self.feedback(copy, output),
            ("regulator", self.vr2, self.vr1),
            self._filtered,
            ("regulator output", self.vr_min, self.vr_max),
        )

    def _filtered(self, unit: Unit, signal: Value) -> Value:
        plain_s, led_s = sorted((self.ta2_s, self.ta4_s))  # The lead needs a lag. Either will do.
        signal = lead_lag(unit, "exciter lead-lag", signal, self.ta3_s, led_s)
        return lag(unit, "regulator lag", signal, plain_s)

    def _supply(self, unit: Unit) -> Value:
        return compound_supply(unit, self.kp, self.ki, self.kc) if self.kp or self.ki else 1.0

    def _field_current(self, output: Value) -> Value:
        return self.ke * output + self.saturation(output)
