"""ESST4B: the IEEE type ST4B static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.exciters.rectifier import (
    COMPOUND_NEEDS,
    compound_supply,
    share_of_supply,
)
from tsabench_hub.dynamics.devices.exciters.regulators import pi_regulator, start_pi
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class ESST4B(Exciter):
    """Static exciter with two PI regulators and a compound source."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    kpr: float = parameter("pu", "Proportional gain of the voltage regulator")
    kir: float = parameter("pu/s", "Integral gain of the voltage regulator")
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    ta_s: float = parameter("s", "Regulator lag")
    kpm: float = parameter("pu", "Proportional gain of the field voltage regulator")
    kim: float = parameter("pu/s", "Integral gain of the field voltage regulator")
    vm_max: float = parameter("pu", "Upper limit of the field voltage regulator")
    vm_min: float = parameter("pu", "Lower limit of the field voltage regulator")
    kg: float = parameter("pu", "Gain of the field voltage feedback")
    kp: float = parameter("pu", "Gain of the source on the terminal voltage")
    ki: float = parameter("pu", "Gain of the source on the terminal current")
    vb_max: float = parameter("pu", "Upper limit of the rectified source", positive=True)
    kc: float = parameter("pu", "Rectifier loading factor")
    xl: float = parameter("pu", "Reactance of the source")
    theta_p_deg: float = parameter("degrees", "Phase angle of KP")

    needs = COMPOUND_NEEDS
    checked_against = "OpenIPSL trace; ANDES; its transfer function"

    def check(self) -> None:
        if not (self.kpr or self.kir) or not (self.kpm or self.kim):
            raise TsabenchError("each regulator needs a gain: KPR or KIR, and KPM or KIM.")

    def start(self, unit: Unit) -> None:
        firing = share_of_supply(unit, unit["efd"], self._supply(unit))
        demand = start_pi(unit, "inner regulator", firing, self.kpm, self.kim)
        demand = demand + self.kg * unit["efd"]
        self.start_reference(unit, start_pi(unit, "regulator", demand, self.kpr, self.kir))

    def derivatives(self, unit: Unit) -> None:
        error, supply = self.voltage_error(unit, self.tr_s), self._supply(unit)
        demand = pi_regulator(
            unit, "regulator", error, self.kpr, self.kir, self.vr_min, self.vr_max
        )
        error = lag(unit, "regulator lag", demand, self.ta_s)
        if self.kg:  # The loop through KG and KPM has no lag, so it is solved for its error.
            loop, held = self.kg * supply, unit["inner regulator"] if self.kim else 0.0
            error = (error - loop * held) / (1 + loop * self.kpm)
        unit["efd"] = supply * pi_regulator(
            unit, "inner regulator", error, self.kpm, self.kim, self.vm_min, self.vm_max
        )

    def _supply(self, unit: Unit) -> Value:
        supply = compound_supply(unit, self.kp, self.ki, self.kc, self.xl, self.theta_p_deg)
        return np.minimum(supply, self.vb_max)
