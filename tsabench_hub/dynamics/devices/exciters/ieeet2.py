"""IEEET2: the IEEE type 2 exciter of 1968."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limited_lag
from tsabench_hub.dynamics.devices.exciters.feedback_loop import amplifier_output
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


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

    def feedback(self, unit: Unit, signal: Value) -> Value:
        """None comes from the winding."""
        return 0.0

    def start_regulator(self, unit: Unit, output: Value) -> None:
        unit["regulator"] = output
        super().start_regulator(unit, output)

    def regulator(self, unit: Unit, error: Value) -> Value:
        last = "regulator", *self.regulator_limits
        loop = self._regulator_feedback, None, lambda _, signal: self.ka * signal, last
        output = amplifier_output(unit, self.ta_s, error, *loop)
        demand = self.ka * (error - self._regulator_feedback(unit, output))
        return limited_lag(unit, "regulator", demand, self.ta_s, *self.regulator_limits)

    def _regulator_feedback(self, unit: Unit, output: Value) -> Value:
        return self.rate_feedback(unit, output, self.kf, self.tf1_s, self.tf2_s)
