"""Rotating exciters, DC and AC: a regulator that drives a saturating machine."""

from abc import ABC, abstractmethod

import numpy as np

from tsabench_hub.dynamics.devices.blocks import (
    lead_lag,
    limited_lag,
    limited_state,
    set_limited_rate,
)
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.exciters.rectifier import rectified, source_behind
from tsabench_hub.dynamics.devices.model import applying
from tsabench_hub.dynamics.devices.saturation import falls, quadratic_excess
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


class RotatingExciter(Exciter, ABC):
    """The parameters and the winding that both kinds have. Its state is `exciter`."""

    tr_s: float
    ka: float
    ke: float
    te_s: float
    kf: float
    tf_s: float
    e1: float
    se1: float
    e2: float
    se2: float

    @abstractmethod
    def regulator(self, unit: Unit, error: Value) -> Value:
        """The voltage on the exciter's field."""

    def start_regulator(self, unit: Unit, output: Value) -> None:
        self.start_reference(unit, output / self.ka)

    @property
    def saturation_falls(self) -> bool:
        """Whether its points are out of order, which leaves it unsaturated at both."""
        return falls((self.e1, self.se1), (self.e2, self.se2))

    @property
    def remarks(self) -> list[str]:
        remark = "E times SE(E) falls as E rises, so saturation begins only above both points"
        return super().remarks + applying({remark: self.te_s and self.saturation_falls})

    def saturation(self, output: Value) -> Value:
        return quadratic_excess(output, (self.e1, self.se1), (self.e2, self.se2), may_fall=True)

    def feedback(self, unit: Unit, signal: Value) -> Value:
        """What is taken from the voltage error, given a signal of the winding."""
        return self.rate_feedback(unit, signal, self.kf, self.tf_s)

    def drive(self, unit: Unit, fed_back: Value, field_current: Value, least: float) -> None:
        error = self.voltage_error(unit, self.tr_s) - self.feedback(unit, fed_back)
        rate = (self.regulator(unit, error) - field_current) / self.te_s
        set_limited_rate(unit, "exciter", rate, least, np.inf)


class DcExciter(RotatingExciter):
    """A commutator machine. As in PSS/E, a VRMAX or a KE of zero is worked out from the rest."""

    vr_max: float
    vr_min: float

    @property
    def least_output(self) -> float:
        return -np.inf

    @property
    def regulator_limits(self) -> tuple[float, float]:
        """VRMIN and VRMAX. A VRMAX of zero asks for the one that just holds the output at E2."""
        if self.vr_max:
            return self.vr_min, self.vr_max
        most = (self.se2 + max(self.ke, 0.0)) * self.e2
        return -most, most

    def check(self) -> None:
        if not self.vr_max and self.regulator_limits[1] <= 0:
            raise TsabenchError("VRMAX = 0 is worked out from E2 and SE(E2), so give those too.")

    def start(self, unit: Unit) -> None:
        output = unit["exciter"] = unit["efd"]
        # KE = 0 asks for the value at which the regulator starts at a tenth of its ceiling.
        unit["ke"] = self.ke or (self.regulator_limits[1] / 10 - self.saturation(output)) / output
        self.start_regulator(unit, unit["ke"] * output + self.saturation(output))

    def derivatives(self, unit: Unit) -> None:
        output = unit["efd"] = limited_state(unit, "exciter", self.least_output, np.inf)
        self.drive(unit, output, unit["ke"] * output + self.saturation(output), self.least_output)


class AcExciter(RotatingExciter):
    """An alternator behind a rectifier, which drops voltage as the field current rises."""

    tb_s: float
    tc_s: float
    ta_s: float
    va_max: float
    va_min: float
    kc: float
    kd: float

    def regulator(self, unit: Unit, error: Value) -> Value:
        demand = self.ka * lead_lag(unit, "exciter lead-lag", error, self.tc_s, self.tb_s)
        return limited_lag(unit, "regulator", demand, self.ta_s, self.va_min, self.va_max)

    def start(self, unit: Unit) -> None:
        unit["exciter"] = source_behind(unit["efd"], self.kc * unit["ifd"])
        self.start_regulator(unit, self.field_current(unit))

    def derivatives(self, unit: Unit) -> None:
        output = limited_state(unit, "exciter", 0.0, np.inf)
        current = self.field_current(unit)
        self.drive(unit, current, current, 0.0)
        unit["efd"] = rectified(output, self.kc * unit["ifd"]) if self.kc else output

    def field_current(self, unit: Unit) -> Value:
        """VFE, the current in the exciter's own field."""
        output = unit["exciter"]
        return self.ke * output + self.saturation(output) + self.kd * unit["ifd"]
