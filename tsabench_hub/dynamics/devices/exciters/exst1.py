"""EXST1: the IEEE type ST1 static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lead_lag, limit, limited_lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.exciters.feedback_loop import amplifier_output
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class EXST1(Exciter):
    """Static exciter, with a ceiling that follows the terminal voltage."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    vi_max: float = parameter("pu", "Upper limit of the voltage error")
    vi_min: float = parameter("pu", "Lower limit of the voltage error")
    tc_s: float = parameter("s", "Lead of the lead-lag")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    kc: float = parameter("pu", "Rectifier loading factor")
    kf: float = parameter("pu s", "Rate feedback gain")
    tf_s: float = parameter("s", "Rate feedback lag")

    checked_against = "PSS/E trace"

    def start(self, unit: Unit) -> None:
        unit["regulator"] = unit["efd"]
        self.start_reference(unit, unit["efd"] / self.ka)

    def derivatives(self, unit: Unit) -> None:
        error = self.voltage_error(unit, self.tr_s)
        first, last = ("voltage error", self.vi_min, self.vi_max), ("regulator", -np.inf, np.inf)
        if self.kf:
            loop = self._feedback, first, self._amplified, last
            error = error - self._feedback(unit, amplifier_output(unit, self.ta_s, error, *loop))
        demand = self._amplified(
            unit, limit(unit, "voltage error", error, self.vi_min, self.vi_max)
        )
        output = limited_lag(unit, "regulator", demand, self.ta_s, -np.inf, np.inf)
        voltage, drop = unit.voltage_magnitude(), self.kc * unit["ifd"]
        ends = (voltage * self.vr_min - drop, voltage * self.vr_max - drop)
        unit["efd"] = limit(unit, "field voltage", output, *ends)

    def _amplified(self, unit: Unit, error: Value) -> Value:
        return self.ka * lead_lag(unit, "exciter lead-lag", error, self.tc_s, self.tb_s)

    def _feedback(self, unit: Unit, output: Value) -> Value:
        return self.rate_feedback(unit, output, self.kf, self.tf_s)
