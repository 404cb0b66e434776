"""EXPIC1: the exciter with a proportional and integral regulator."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import (
    lag,
    lead_lag,
    limit,
)
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.exciters.rectifier import (
    COMPOUND_NEEDS,
    compound_supply,
    share_of_supply,
)
from tsabench_hub.dynamics.devices.exciters.regulators import (
    around_lagged_feedback,
    pi_regulator,
)
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.saturation import quadratic_excess
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class EXPIC1(Exciter):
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

    def check(self) -> None:
        if self.kf and not (self.tf1_s and self.tf2_s):
            raise TsabenchError("rate feedback (KF) needs both of its lags above zero.")

    def start(self, unit: Unit) -> None:
        applied = unit["efd"]
        if self.te_s:
            unit["exciter"] = unit["efd"]
            applied = self._field_current(unit["exciter"])
        unit["regulator"] = share_of_supply(unit, applied, self._supply(unit))
        self.start_reference(unit, 0.0)

    def derivatives(self, unit: Unit) -> None:
        def regulator(error: Value) -> Value:
            gains = self.ka * self.ta1_s, self.ka
            output = pi_regulator(unit, "regulator", error, *gains, self.vr2, self.vr1)
            # The lead needs a lag, and either will do.
            plain_s, led_s = sorted((self.ta2_s, self.ta4_s))
            output = lead_lag(unit, "exciter lead-lag", output, self.ta3_s, led_s)
            output = lag(unit, "regulator lag", output, plain_s)
            return limit(unit, "regulator output", output, self.vr_min, self.vr_max)

        error = self.voltage_error(unit, self.tr_s)
        firing = around_lagged_feedback(unit, error, regulator, self.kf, self.tf1_s, self.tf2_s)
        applied = self._supply(unit) * firing
        applied = limit(unit, "rectifier output", applied, self.efd_min, self.efd_max)
        if self.te_s:
            unit.set_rate("exciter", (applied - self._field_current(unit["exciter"])) / self.te_s)
        unit["efd"] = unit["exciter"] if self.te_s else applied

    def _supply(self, unit: Unit) -> Value:
        return compound_supply(unit, self.kp, self.ki, self.kc) if self.kp or self.ki else 1.0

    def _field_current(self, output: Value) -> Value:
        return self.ke * output + quadratic_excess(output, (self.e1, self.se1), (self.e2, self.se2))
