"""ESST1A: the IEEE type ST1A static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lead_lag, limit, limited_lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class ESST1A(Exciter):
    """Static exciter with two lead-lags and a field current limiter."""

    uel_input: int
    stabiliser_input: int
    tr_s: float
    vi_max: float
    vi_min: float
    tc_s: float
    tb_s: float
    tc1_s: float
    tb1_s: float
    ka: float
    ta_s: float
    va_max: float
    va_min: float
    vr_max: float
    vr_min: float
    kc: float
    kf: float
    tf_s: float
    klr: float
    ilr: float

    positive = ("ka",)
    checked_against = "ANDES; its transfer function"

    def check(self) -> None:
        if self.kf and not self.ta_s:
            raise TsabenchError("rate feedback (KF) needs a regulator lag (TA) above zero.")

    def start(self, unit: Unit) -> None:
        unit["regulator"] = unit["efd"] - self._after_regulator(unit)
        self.start_reference(unit, unit["regulator"] / self.ka + self._late_stabiliser(unit))

    def derivatives(self, unit: Unit) -> None:
        error = self.voltage_error(unit, self.tr_s) - self._late_stabiliser(unit)
        added = self._after_regulator(unit)
        if self.kf:
            error = error - self.rate_feedback(unit, unit["regulator"] + added, self.kf, self.tf_s)
        error = limit(unit, "voltage error", error, self.vi_min, self.vi_max)
        error = lead_lag(unit, "first exciter lead-lag", error, self.tc_s, self.tb_s)
        error = lead_lag(unit, "second exciter lead-lag", error, self.tc1_s, self.tb1_s)
        output = limited_lag(
            unit, "regulator", self.ka * error, self.ta_s, self.va_min, self.va_max
        )
        voltage = unit.voltage_magnitude()
        ends = (voltage * self.vr_min, voltage * self.vr_max - self.kc * unit["ifd"])
        unit["efd"] = limit(unit, "field voltage", output + added, *ends)

    def _late_stabiliser(self, unit: Unit) -> Value:
        return self.stabiliser_output(unit) if self.stabiliser_input == 2 else 0.0

    def _after_regulator(self, unit: Unit) -> Value:
        excess = np.maximum(self.klr * (unit["ifd"] - self.ilr), 0.0)
        return self._late_stabiliser(unit) - excess
