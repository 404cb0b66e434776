"""EXAC2: the IEEE type AC2 exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import limit
from tsabench_hub.dynamics.devices.exciters.rotating import AcExciter
from tsabench_hub.dynamics.devices.model import applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value

_SHORTEST_LIMITER_S = 0.005


@dataclass(frozen=True)
class EXAC2(AcExciter):
    """Alternator and rectifier of high initial response, with a field current limiter."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    tc_s: float = parameter("s", "Lead of the lead-lag")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    va_max: float = parameter("pu", "Upper limit of the amplifier")
    va_min: float = parameter("pu", "Lower limit of the amplifier")
    kb: float = parameter("pu", "Gain of the second stage", positive=True)
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    te_s: float = parameter("s", "Exciter time constant", positive=True)
    kl: float = parameter("pu", "Gain of the field current limiter, or 0 for none")
    kh: float = parameter("pu", "Gain of the field current feedback")
    kf: float = parameter("pu s", "Rate feedback gain")
    tf_s: float = parameter("s", "Rate feedback lag")
    kc: float = parameter("pu", "Rectifier loading factor")
    kd: float = parameter("pu", "Demagnetising factor")
    ke: float = parameter("pu", "Exciter field constant")
    vlr: float = parameter("pu", "Limit of the exciter's field current")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")

    checked_against = "ANDES; its transfer function"

    @property
    def remarks(self) -> list[str]:
        remark = (
            "the field current limiter is too fast for the step, so KL is lowered, and VLR is "
            "raised to hold the same current"
        )
        return super().remarks + applying({remark: self._limiter != (self.kl, self.vlr)})

    def start_regulator(self, unit: Unit, output: Value) -> None:
        super().start_regulator(unit, output / self.kb + self.kh * output)

    def regulator(self, unit: Unit, error: Value) -> Value:
        current = self.field_current(unit)
        demand = super().regulator(unit, error) - self.kh * current
        if self.kl:  # The lower of the demand and KL (VLR - VFE), written as a limit at VLR.
            kl, vlr = self._limiter
            asked = current + demand / kl
            allowed = limit(unit, "exciter field current", asked, -np.inf, vlr)
            demand = demand + kl * (allowed - asked)
        return limit(unit, "regulator output", self.kb * demand, self.vr_min, self.vr_max)

    @property
    def _limiter(self) -> tuple[float, float]:
        """KL and VLR, or a slower pair that holds the same current.

        The limiter is idle at rest, where the step is chosen, so it must not be far faster.
        """
        loop = self.kb * self.kl
        most = max(self.kb * self.kh, self.te_s / _SHORTEST_LIMITER_S)
        if loop <= most:
            return self.kl, self.vlr
        return most / self.kb, self.vlr * (1 + 1 / most) / (1 + 1 / loop)
