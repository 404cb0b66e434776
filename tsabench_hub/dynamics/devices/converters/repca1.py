"""REPCA1: the renewable plant controller."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lag, lead_lag, limit, limited_pi
from tsabench_hub.dynamics.devices.bus_frequency import bus_frequency
from tsabench_hub.dynamics.devices.converters.conventions import band_excess, band_remarks
from tsabench_hub.dynamics.devices.model import Model, Role
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class REPCA1(Model):
    """Plant controller: voltage or Q, and power with frequency droop, at a bus and a branch."""

    remote_bus: int = parameter("bus", "Bus whose voltage is measured, or 0 for the terminal")
    from_bus: int = parameter("bus", "Measured end of the monitored branch, or 0 for the unit")
    to_bus: int = parameter("bus", "Its other end")
    circuit: str = parameter("-", "Its circuit id")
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
    f_deadband_low: float = parameter("pu", "Lower end of the frequency deadband")
    f_deadband_high: float = parameter("pu", "Upper end of the frequency deadband")
    fe_max: float = parameter("pu", "Upper limit of the power error")
    fe_min: float = parameter("pu", "Lower limit of the power error")
    p_max: float = parameter("pu", "Upper limit of the power order")
    p_min: float = parameter("pu", "Lower limit of the power order")
    tg_s: float = parameter("s", "Lag of the power order")
    droop_down: float = parameter("pu", "Ddn, fall of power for 1 pu of over-frequency")
    droop_up: float = parameter("pu", "Dup, rise of power for 1 pu of under-frequency")

    role = Role.PLANT_CONTROL
    needs = ("p_ref", "q_ref", "p_elec", "q_elec")
    checked_against = "PSS/E traces; ANDES; its transfer function"

    @property
    def drives(self) -> tuple[str, ...]:
        return ("q_ref", "p_ref") if self.f_flag else ("q_ref",)

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "plant_ref"} | ({"power": "plant_power_step"} if self.f_flag else {})

    @property
    def remarks(self) -> list[str]:
        bands = [(self.deadband_low, self.deadband_high)]
        if self.f_flag and (self.droop_down or self.droop_up):
            bands.append((self.f_deadband_low, self.f_deadband_high))
        return band_remarks(*bands)

    def start(self, unit: Unit) -> None:
        unit["plant reactive order"], unit["plant power order"] = unit["q_ref"], unit["p_ref"]
        p, q = self._flow(unit)
        unit["plant_ref"], unit["plant_p_ref"] = self._controlled(unit, p, q), p
        unit["plant_power_step"] = 0.0

    def derivatives(self, unit: Unit) -> None:
        p, q = self._flow(unit)
        sensed = lag(unit, "plant sensor", self._controlled(unit, p, q), self.t_filter_s)
        error = band_excess(unit["plant_ref"] - sensed, self.deadband_low, self.deadband_high)
        error = limit(unit, "plant error", error, self.e_min, self.e_max)
        rate = np.where(
            unit.voltage_magnitude(self.remote_bus) < self.v_freeze, 0.0, self.ki * error
        )
        order = limited_pi(
            unit, "plant reactive order", self.kp * error, rate, self.q_min, self.q_max
        )
        unit["q_ref"] = lead_lag(unit, "plant lead-lag", order, self.tft_s, self.tfv_s)
        if self.f_flag:
            step = unit["plant_power_step"]
            error = unit["plant_p_ref"] + step - lag(unit, "plant power sensor", p, self.tp_s)
            error = error + self._droop(unit)
            error = limit(unit, "plant power error", error, self.fe_min, self.fe_max)
            # With no integrator, the error alone would deliver only a part of a step.
            parts = self.kpg * error + (0.0 if self.kig else step), self.kig * error
            order = limited_pi(unit, "plant power order", *parts, self.p_min, self.p_max)
            unit["p_ref"] = lag(unit, "plant power lag", order, self.tg_s)

    @property
    def _monitors_branch(self) -> bool:
        return bool(self.from_bus and self.to_bus)

    def _flow(self, unit: Unit) -> tuple[Value, Value]:
        """The active and reactive power into the monitored branch, or out of the unit."""
        if not self._monitors_branch:
            return unit["p_elec"], unit["q_elec"]
        real, imaginary = unit.branch_current(self.from_bus, self.to_bus, self.circuit)
        v_re, v_im = unit.voltage(self.from_bus)
        return v_re * real + v_im * imaginary, v_im * real - v_re * imaginary

    def _controlled(self, unit: Unit, p: Value, q: Value) -> Value:
        if not self.ref_flag:
            return q
        if not self.vc_flag:
            return unit.voltage_magnitude(self.remote_bus) + self.kc * q
        # The drop is (Rc + jXc) (P - jQ) V / |V|², with V where the flow is measured.
        v_re, v_im = unit.voltage(self.from_bus if self._monitors_branch else 0)
        scale = 1 / np.maximum(v_re * v_re + v_im * v_im, 1e-4)
        along, across = scale * (self.rc * p + self.xc * q), scale * (self.xc * p - self.rc * q)
        real, imaginary = unit.voltage(self.remote_bus)
        real = real - (along * v_re - across * v_im)
        imaginary = imaginary - (along * v_im + across * v_re)
        return np.sqrt(real * real + imaginary * imaginary)

    def _droop(self, unit: Unit) -> Value:
        if not (self.droop_down or self.droop_up):
            return 0.0
        shortfall = -bus_frequency(unit, "plant", self.remote_bus)
        error = band_excess(shortfall, self.f_deadband_low, self.f_deadband_high)
        return np.minimum(self.droop_down * error, 0.0) + np.maximum(self.droop_up * error, 0.0)
