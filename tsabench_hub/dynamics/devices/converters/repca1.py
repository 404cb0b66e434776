"""REPCA1: the renewable plant controller."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, deadband, lag, lead_lag, limited_pi
from tsabench_hub.dynamics.devices.model import Model, Role, Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class REPCA1(Model):
    """Plant controller, on its own unit's flows and without frequency droop."""

    remote_bus: int = parameter("bus", "Bus whose voltage is measured, or 0 for the terminal")
    from_bus: int = parameter("bus", "One end of a monitored branch, which must be 0")
    to_bus: int = parameter("bus", "Its other end, which must be 0")
    circuit: str = parameter("-", "Its circuit id, not used")
    vc_flag: int = parameter("-", "Line drop compensation (1) or reactive droop (0)")
    ref_flag: int = parameter("-", "Control the voltage (1) or the reactive power (0)")
    f_flag: int = parameter("-", "1 enables the control of active power")
    t_filter_s: float = parameter("s", "Lag of the voltage or reactive power sensor")
    kp: float = parameter("pu", "Proportional gain of the reactive control")
    ki: float = parameter("pu/s", "Integral gain of the reactive control")
    tft_s: float = parameter("s", "Lead of the reactive order")
    tfv_s: float = parameter("s", "Lag of the reactive order")
    v_freeze: float = parameter("pu", "Voltage below which the integrator freezes")
    rc: float = parameter("pu", "Resistance of line drop compensation")
    xc: float = parameter("pu", "Reactance of line drop compensation")
    kc: float = parameter("pu", "Reactive droop")
    e_max: float = parameter("pu", "Upper limit of the error")
    e_min: float = parameter("pu", "Lower limit of the error")
    deadband_low: float = parameter("pu", "Lower end of the deadband")
    deadband_high: float = parameter("pu", "Upper end of the deadband")
    q_max: float = parameter("pu", "Upper limit of the reactive order")
    q_min: float = parameter("pu", "Lower limit of the reactive order")
    kpg: float = parameter("pu", "Proportional gain of the power control")
    kig: float = parameter("pu/s", "Integral gain of the power control")
    tp_s: float = parameter("s", "Lag of the power sensor")
    f_deadband_low: float = parameter("pu", "Lower end of the frequency deadband, not used")
    f_deadband_high: float = parameter("pu", "Upper end of the frequency deadband, not used")
    fe_max: float = parameter("pu", "Upper limit of the power error")
    fe_min: float = parameter("pu", "Lower limit of the power error")
    p_max: float = parameter("pu", "Upper limit of the power order")
    p_min: float = parameter("pu", "Lower limit of the power order")
    tg_s: float = parameter("s", "Lag of the power order")
    droop_down: float = parameter("pu", "Over-frequency droop, which must be 0 if FFLAG = 1")
    droop_up: float = parameter("pu", "Under-frequency droop, which must be 0 if FFLAG = 1")

    role = Role.PLANT_CONTROL
    needs = ("p_ref", "q_ref", "p_elec", "q_elec")
    checked_against = "PSS/E traces"

    @property
    def drives(self) -> tuple[str, ...]:
        return ("q_ref", "p_ref") if self.f_flag else ("q_ref",)

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "plant_ref"} | ({"power": "plant_power_step"} if self.f_flag else {})

    def check(self) -> None:
        if self.from_bus or self.to_bus:
            raise TsabenchError("a monitored branch is not supported.")
        if self.f_flag and (self.droop_down or self.droop_up):
            raise TsabenchError("frequency droop (Ddn, Dup) is not supported.")

    def start(self, unit: Unit) -> None:
        unit["plant reactive order"], unit["plant power order"] = unit["q_ref"], unit["p_ref"]
        unit["plant_ref"], unit["plant_p_ref"] = self._controlled(unit), unit["p_elec"]
        unit["plant_power_step"] = 0.0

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
            step = unit["plant_power_step"]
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
