"""ESST1A: the IEEE type ST1A static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lead_lag, limit, limited_lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.exciters.feedback_loop import amplifier_output
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ESST1A(Exciter):
    """Static exciter with two lead-lags and a field current limiter."""

    uel_input: int = parameter("-", "Input point of the under-excitation limiter, not used")
    stabiliser_input: int = parameter(
        "-", "The stabiliser enters before (1) or after (2) the regulator"
    )
    tr_s: float = parameter("s", "Lag of the voltage sensor")
    vi_max: float = parameter("pu", "Upper limit of the voltage error")
    vi_min: float = parameter("pu", "Lower limit of the voltage error")
    tc_s: float = parameter("s", "Lead of the lead-lag")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    tc1_s: float = parameter("s", "Lead of the second lead-lag")
    tb1_s: float = parameter("s", "Lag of the second lead-lag")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    va_max: float = parameter("pu", "Upper limit of the amplifier")
    va_min: float = parameter("pu", "Lower limit of the amplifier")
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    kc: float = parameter("pu", "Rectifier loading factor")
    kf: float = parameter("pu s", "Rate feedback gain")
    tf_s: float = parameter("s", "Rate feedback lag")
    klr: float = parameter("pu", "Gain of the field current limiter")
    ilr: float = parameter("pu", "Field current at which the limiter acts")

    checked_against = "PSS/E trace; ANDES; its transfer function"

    def start(self, unit: Unit) -> None:
        unit["regulator"] = unit["efd"] - self._after_regulator(unit)
        self.start_reference(unit, unit["regulator"] / self.ka + self._late_stabiliser(unit))

    def derivatives(self, unit: Unit) -> None:
        error = self.voltage_error(unit, self.tr_s) - self._late_stabiliser(unit)
        added = self._after_regulator(unit)

        def feedback(unit: Unit, output: Value) -> Value:
            return self.rate_feedback(unit, output + added, self.kf, self.tf_s)

        if self.kf:
            first = "voltage error", self.vi_min, self.vi_max
            loop = feedback, first, self._amplified, ("regulator", self.va_min, self.va_max)
            error = error - feedback(unit, amplifier_output(unit, self.ta_s, error, *loop))
        demand = self._amplified(
            unit, limit(unit, "voltage error", error, self.vi_min, self.vi_max)
        )
        output = limited_lag(unit, "regulator", demand, self.ta_s, self.va_min, self.va_max)
        voltage = unit.voltage_magnitude()
        ends = (voltage * self.vr_min, voltage * self.vr_max - self.kc * unit["ifd"])
        unit["efd"] = limit(unit, "field voltage", output + added, *ends)

    def _amplified(self, unit: Unit, error: Value) -> Value:
        error = lead_lag(unit, "first exciter lead-lag", error, self.tc_s, self.tb_s)
        return self.ka * lead_lag(unit, "second exciter lead-lag", error, self.tc1_s, self.tb1_s)

    def _late_stabiliser(self, unit: Unit) -> Value:
        return self.stabiliser_output(unit) if self.stabiliser_input == 2 else 0.0

    def _after_regulator(self, unit: Unit) -> Value:
        excess = np.maximum(self.klr * (unit["ifd"] - self.ilr), 0.0)
        return self._late_stabiliser(unit) - excess
