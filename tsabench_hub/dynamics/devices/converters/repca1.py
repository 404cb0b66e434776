"""REPCA1: the renewable plant controller."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, deadband, lag, lead_lag, limited_pi
from tsabench_hub.dynamics.devices.model import Model, Role, Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class REPCA1(Model):
    """Plant controller, on its own unit's flows and without frequency droop."""

    remote_bus: int
    from_bus: int
    to_bus: int
    circuit: str
    vc_flag: int
    ref_flag: int
    f_flag: int
    t_filter_s: float
    kp: float
    ki: float
    tft_s: float
    tfv_s: float
    v_freeze: float
    rc: float
    xc: float
    kc: float
    e_max: float
    e_min: float
    deadband_low: float
    deadband_high: float
    q_max: float
    q_min: float
    kpg: float
    kig: float
    tp_s: float
    f_deadband_low: float
    f_deadband_high: float
    fe_max: float
    fe_min: float
    p_max: float
    p_min: float
    tg_s: float
    droop_down: float
    droop_up: float

    role = Role.PLANT_CONTROL
    needs = ("p_ref", "q_ref")
    checked_against = "PSS/E traces"

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "plant_ref"} | ({"power": "power_step"} if self.f_flag else {})

    def check(self) -> None:
        if self.from_bus or self.to_bus:
            raise TsabenchError("a monitored branch is not supported.")
        if self.f_flag and (self.droop_down or self.droop_up):
            raise TsabenchError("frequency droop (Ddn, Dup) is not supported.")

    def start(self, unit: Unit) -> None:
        unit["plant reactive order"], unit["plant power order"] = unit["q_ref"], unit["p_ref"]
        unit["plant_ref"], unit["plant_p_ref"] = self._controlled(unit), unit["p_elec"]
        unit["power_step"] = 0.0

    def derivatives(self, unit: Unit) -> None:
        error = unit["plant_ref"] - lag(
            unit, "plant sensor", self._controlled(unit), self.t_filter_s
        )
        error = clip(deadband(error, self.deadband_low, self.deadband_high), self.e_min, self.e_max)
        rate = np.where(
            unit.voltage_magnitude(self.remote_bus) < self.v_freeze, 0.0, self.ki * error
        )
        order = limited_pi(
            unit, "plant reactive order", self.kp * error, rate, self.q_min, self.q_max
        )
        unit["q_ref"] = lead_lag(unit, "plant lead-lag", order, self.tft_s, self.tfv_s)
        if self.f_flag:
            step = unit["power_step"]
            error = (
                unit["plant_p_ref"]
                + step
                - lag(unit, "plant power sensor", unit["p_elec"], self.tp_s)
            )
            error = clip(error, self.fe_min, self.fe_max)
            # With no integrator, the error alone would deliver only a part of a step.
            parts = self.kpg * error + (0.0 if self.kig else step), self.kig * error
            order = limited_pi(unit, "plant power order", *parts, self.p_min, self.p_max)
            unit["p_ref"] = lag(unit, "plant power lag", order, self.tg_s)

    def _controlled(self, unit: Unit) -> Value:
        p, q, voltage = unit["p_elec"], unit["q_elec"], unit.voltage_magnitude(self.remote_bus)
        if not self.ref_flag:
            return q
        if not self.vc_flag:
            return voltage + self.kc * q
        divisor = np.maximum(voltage, 0.01)
        along, across = (
            voltage - (self.rc * p + self.xc * q) / divisor,
            (self.xc * p - self.rc * q) / divisor,
        )
        return np.sqrt(along * along + across * across)
