"""EXST1: the IEEE type ST1 static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lead_lag, limit, limited_lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.support.errors import TsabenchError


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

    def check(self) -> None:
        if self.kf and not self.ta_s:
            raise TsabenchError("rate feedback (KF) needs a regulator lag (TA) above zero.")

    def start(self, unit: Unit) -> None:
        unit["regulator"] = unit["efd"]
        self.start_reference(unit, unit["efd"] / self.ka)

    def derivatives(self, unit: Unit) -> None:
        error = self.voltage_error(unit, self.tr_s)
        if self.kf:
            error = error - self.rate_feedback(unit, unit["regulator"], self.kf, self.tf_s)
        error = limit(unit, "voltage error", error, self.vi_min, self.vi_max)
        demand = self.ka * lead_lag(unit, "exciter lead-lag", error, self.tc_s, self.tb_s)
        output = limited_lag(unit, "regulator", demand, self.ta_s, -np.inf, np.inf)
        voltage, drop = unit.voltage_magnitude(), self.kc * unit["ifd"]
        ends = (voltage * self.vr_min - drop, voltage * self.vr_max - drop)
        unit["efd"] = limit(unit, "field voltage", output, *ends)
