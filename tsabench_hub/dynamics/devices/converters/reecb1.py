"""REECB1: the electrical controls of a large solar plant."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import (
    clip,
    deadband,
    lag,
    limit,
    limited_pi,
    limited_state,
    set_limited_rate,
)
from tsabench_hub.dynamics.devices.model import Model, Role, Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class REECB1(Model):
    """Converter controls: reactive current by Q or voltage, under a current limit."""

    remote_bus: int = parameter("bus", "Bus whose voltage is measured, or 0 for the terminal")
    pf_flag: int = parameter("-", "Hold the power factor (1) or follow a reference (0)")
    v_flag: int = parameter("-", "With QFLAG = 1, follow Q (1) or voltage (0)")
    q_flag: int = parameter("-", "Use the PI regulators (1) or bypass them (0)")
    pq_flag: int = parameter("-", "Active (1) or reactive (0) current has priority")
    v_dip: float = parameter("pu", "Voltage below which the regulators freeze")
    v_up: float = parameter("pu", "Voltage above which the regulators freeze")
    trv_s: float = parameter("s", "Lag of the voltage sensor")
    deadband_low: float = parameter("pu", "Lower end of the deadband of voltage support")
    deadband_high: float = parameter("pu", "Upper end of the deadband of voltage support")
    kqv: float = parameter("pu", "Gain of voltage support")
    iq_high: float = parameter("pu", "Upper limit of the supporting current")
    iq_low: float = parameter("pu", "Lower limit of the supporting current")
    v_ref0: float = parameter("pu", "Reference of voltage support, or 0 for the starting voltage")
    tp_s: float = parameter("s", "Lag of the power sensor")
    q_max: float = parameter("pu", "Upper limit of the reactive power order")
    q_min: float = parameter("pu", "Lower limit of the reactive power order")
    v_max: float = parameter("pu", "Upper limit of the voltage order")
    v_min: float = parameter("pu", "Lower limit of the voltage order")
    kqp: float = parameter("pu", "Proportional gain of the Q regulator")
    kqi: float = parameter("pu/s", "Integral gain of the Q regulator")
    kvp: float = parameter("pu", "Proportional gain of the voltage regulator")
    kvi: float = parameter("pu/s", "Integral gain of the voltage regulator")
    tiq_s: float = parameter("s", "Lag of the reactive current order", positive=True)
    dp_max: float = parameter("pu/s", "Fastest rise of the power order")
    dp_min: float = parameter("pu/s", "Fastest fall of the power order, negative")
    p_max: float = parameter("pu", "Upper limit of the power order")
    p_min: float = parameter("pu", "Lower limit of the power order")
    i_max: float = parameter("pu", "Limit of the total current", positive=True)
    tp_order_s: float = parameter("s", "Lag of the power order", positive=True)

    role = Role.CONVERTER_CONTROL
    needs = ("ip_command", "iq_command", "p_elec", "q_elec")
    drives = ("ip_command", "iq_command")
    offers = ("p_ref", "q_ref")
    checked_against = "PSS/E traces"

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "q_per_p" if self.pf_flag else "q_ref", "power": "p_ref"}

    def start(self, unit: Unit) -> None:
        voltage = unit.voltage_magnitude(self.remote_bus)
        unit["v_ref0"] = self.v_ref0 or voltage
        unit["p_ref"] = unit["power order"] = unit["ip_command"] * voltage
        current = unit["reactive order"] = unit["iq_command"] - self._support(unit, voltage)
        unit["voltage order"] = voltage
        if not self.q_flag:
            unit["q_ref"] = current * voltage
        else:
            unit["q_ref"] = unit["q_elec"] if self.v_flag else voltage
        unit["q_per_p"] = unit["q_ref"] / np.where(
            np.abs(unit["p_elec"]) > 1e-9, unit["p_elec"], np.inf
        )

    def derivatives(self, unit: Unit) -> None:
        measured = unit.voltage_magnitude(self.remote_bus)
        free = np.where((measured < self.v_dip) | (measured > self.v_up), 0.0, 1.0)
        voltage = lag(unit, "control voltage sensor", measured, self.trv_s)
        divisor = np.maximum(voltage, 0.01)
        order = limited_state(unit, "power order", self.p_min, self.p_max)
        rate = clip((unit["p_ref"] - order) / self.tp_order_s, self.dp_min, self.dp_max)
        set_limited_rate(unit, "power order", free * rate, self.p_min, self.p_max)

        def active(most: Value) -> Value:
            unit["ip_command"] = limit(unit, "active current order", order / divisor, 0.0, most)
            return self._room_beside(unit["ip_command"])

        most = active(self.i_max) if self.pq_flag else self.i_max
        wanted = self._reactive(unit, voltage, divisor, free, most) + self._support(unit, voltage)
        unit["iq_command"] = limit(unit, "reactive current order", wanted, -most, most)
        if not self.pq_flag:
            active(self._room_beside(unit["iq_command"]))

    def _room_beside(self, current: Value) -> Value:
        return np.sqrt(np.maximum(self.i_max**2 - current * current, 0.0))

    def _support(self, unit: Unit, voltage: Value) -> Value:
        error = deadband(unit["v_ref0"] - voltage, self.deadband_low, self.deadband_high)
        return clip(self.kqv * error, self.iq_low, self.iq_high)

    def _reactive(
        self, unit: Unit, voltage: Value, divisor: Value, free: Value, most: Value
    ) -> Value:
        wanted = unit["q_ref"]
        if self.pf_flag:
            wanted = unit["q_per_p"] * lag(unit, "power sensor", unit["p_elec"], self.tp_s)
        if not self.q_flag:
            unit.set_rate(
                "reactive order", free * (wanted / divisor - unit["reactive order"]) / self.tiq_s
            )
            return unit["reactive order"]
        if self.v_flag:
            error = (
                limit(unit, "reactive power order", wanted, self.q_min, self.q_max) - unit["q_elec"]
            )
            parts = self.kqp * error, free * self.kqi * error
            wanted = limited_pi(unit, "voltage order", *parts, self.v_min, self.v_max)
        error = limit(unit, "voltage order", wanted, self.v_min, self.v_max) - voltage
        return limited_pi(
            unit, "reactive order", self.kvp * error, free * self.kvi * error, -most, most
        )
