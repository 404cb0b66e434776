"""WTTQA1: a wind turbine's torque control."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lag, limited_pi
from tsabench_hub.dynamics.devices.converters.conventions import curve
from tsabench_hub.dynamics.devices.converters.electrical_control import ElectricalControl
from tsabench_hub.dynamics.devices.model import Model, Role, applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class WTTQA1(Model):
    """Wind turbine torque control, on the error of the power or of the speed."""

    t_flag: int = parameter("-", "Control the speed (0) or the power (any other value)")
    kpp: float = parameter("pu", "Proportional gain")
    kip: float = parameter("pu/s", "Integral gain")
    tp_s: float = parameter("s", "Lag of the power sensor")
    tw_ref_s: float = parameter("s", "Lag of the speed reference")
    te_max: float = parameter("pu", "Upper limit of the torque")
    te_min: float = parameter("pu", "Lower limit of the torque")
    p1: float = parameter("pu", "Power of point 1 of the speed curve")
    speed1: float = parameter("pu", "Speed reference there")
    p2: float = parameter("pu", "Power of point 2")
    speed2: float = parameter("pu", "Speed reference there")
    p3: float = parameter("pu", "Power of point 3")
    speed3: float = parameter("pu", "Speed reference there")
    p4: float = parameter("pu", "Power of point 4")
    speed4: float = parameter("pu", "Speed reference there")
    rating_mw: float = parameter("MW", "Base of this model's power and torque, or 0 for MBASE")

    role = Role.TORQUE_CONTROL
    needs = ("p_input", "p_ref", "p_elec", "generator_speed", "speed_ref")
    drives = ("p_input", "speed_ref")
    checked_against = "its transfer function"

    @property
    def remarks(self) -> list[str]:
        return applying({"the curve's speeds are 0, so the speed is 1 pu": not self.speed1})

    def check(self) -> None:
        speeds = [speed for _, speed in self._points]
        if any(speeds) and min(speeds) <= 0:
            raise TsabenchError("the curve's speeds must be above zero, or all zero for 1 pu.")
        if self.rating_mw < 0:
            raise TsabenchError("the turbine's rating cannot be negative.")

    def speed_for(self, unit: Unit, power: Value) -> Value:
        """The speed at which the turbine best delivers that power."""
        return curve(power * self._scale(unit), self._points) if self.speed1 else 1.0

    def start(self, unit: Unit) -> None:
        unit["torque order"] = unit["p_input"] * self._scale(unit) / unit["generator_speed"]

    def derivatives(self, unit: Unit) -> None:
        speed, scale = unit["generator_speed"], self._scale(unit)
        power = lag(unit, "torque control sensor", unit["p_elec"], self.tp_s)
        unit["speed_ref"] = lag(unit, "speed reference", self.speed_for(unit, power), self.tw_ref_s)
        if self.t_flag:
            error = scale * (unit["p_ref"] - power) / np.maximum(speed, 0.01)
        else:
            error = speed - unit["speed_ref"]
        control = unit.site.controller(ElectricalControl)
        assert control
        parts = self.kpp * error, np.where(control.in_dip(unit), 0.0, self.kip * error)
        torque = limited_pi(unit, "torque order", *parts, self.te_min, self.te_max)
        unit["p_input"] = torque * speed / scale

    @property
    def _points(self) -> list[tuple[float, float]]:
        powers = self.p1, self.p2, self.p3, self.p4
        return list(zip(powers, (self.speed1, self.speed2, self.speed3, self.speed4), strict=True))

    def _scale(self, unit: Unit) -> float:
        return unit.site.mva / self.rating_mw if self.rating_mw else 1.0
