"""IEEET2: the IEEE type 2 exciter of 1968."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import (
    limited_lag,
)
from tsabench_hub.dynamics.devices.exciters.regulators import (
    around_lagged_feedback,
)
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class IEEET2(DcExciter):
    """DC exciter with a rate feedback from the regulator's output."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    vr_max: float = parameter("pu", "Upper limit of the regulator output, or 0 to compute both")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    ke: float = parameter("pu", "Exciter field constant, or 0 to compute it")
    te_s: float = parameter("s", "Exciter time constant", positive=True)
    kf: float = parameter("pu s", "Rate feedback gain")
    tf1_s: float = parameter("s", "First lag of the rate feedback")
    tf2_s: float = parameter("s", "Second lag of the rate feedback")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")

    checked_against = "its transfer function"

    def check(self) -> None:
        super().check()
        if self.kf and not (self.tf1_s and self.tf2_s):
            raise TsabenchError("rate feedback (KF) needs both of its lags above zero.")

    def feedback(self, unit: Unit, signal: Value) -> Value:
        return 0.0

    def regulator(self, unit: Unit, error: Value) -> Value:
        def amplifier(error: Value) -> Value:
            return limited_lag(
                unit, "regulator", self.ka * error, self.ta_s, *self.regulator_limits
            )

        return around_lagged_feedback(unit, error, amplifier, self.kf, self.tf1_s, self.tf2_s)
