"""ESST3A: the IEEE type ST3A static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lead_lag, limit, limited_lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.exciters.rectifier import (
    COMPOUND_NEEDS,
    compound_supply,
    share_of_supply,
)
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ESST3A(Exciter):
    """Static exciter with a field voltage regulator and a compound source."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    vi_max: float = parameter("pu", "Upper limit of the voltage error")
    vi_min: float = parameter("pu", "Lower limit of the voltage error")
    km: float = parameter("pu", "Gain of the field voltage regulator", positive=True)
    tc_s: float = parameter("s", "Lead of the lead-lag")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    kg: float = parameter("pu", "Gain of the field voltage feedback")
    kp: float = parameter("pu", "Gain of the source on the terminal voltage")
    ki: float = parameter("pu", "Gain of the source on the terminal current")
    vb_max: float = parameter("pu", "Upper limit of the rectified source", positive=True)
    kc: float = parameter("pu", "Rectifier loading factor")
    xl: float = parameter("pu", "Reactance of the source")
    vg_max: float = parameter("pu", "Upper limit of the field voltage feedback")
    theta_p_deg: float = parameter("degrees", "Phase angle of KP")
    tm_s: float = parameter("s", "Lag of the field voltage regulator")
    vm_max: float = parameter("pu", "Upper limit of the field voltage regulator")
    vm_min: float = parameter("pu", "Lower limit of the field voltage regulator")

    needs = COMPOUND_NEEDS
    checked_against = "ANDES; its transfer function"

    def start(self, unit: Unit) -> None:
        firing = unit["inner regulator"] = share_of_supply(unit, unit["efd"], self._supply(unit))
        demand = firing / self.km + np.minimum(self.kg * unit["efd"], self.vg_max)
        self.start_reference(unit, demand / self.ka)

    def derivatives(self, unit: Unit) -> None:
        error, supply = self.voltage_error(unit, self.tr_s), self._supply(unit)
        error = limit(unit, "voltage error", error, self.vi_min, self.vi_max)
        demand = self.ka * lead_lag(unit, "exciter lead-lag", error, self.tc_s, self.tb_s)
        demand = limited_lag(unit, "regulator", demand, self.ta_s, self.vr_min, self.vr_max)
        loop = self.kg * supply
        # With no lag, the loop through KG is solved for the regulator's output.
        firing = unit["inner regulator"] if self.tm_s else self.km * demand / (1 + self.km * loop)
        wanted = self.km * (demand - np.minimum(loop * firing, self.vg_max))
        unit["efd"] = supply * limited_lag(
            unit, "inner regulator", wanted, self.tm_s, self.vm_min, self.vm_max
        )

    def _supply(self, unit: Unit) -> Value:
        supply = compound_supply(unit, self.kp, self.ki, self.kc, self.xl, self.theta_p_deg)
        return np.minimum(supply, self.vb_max)
