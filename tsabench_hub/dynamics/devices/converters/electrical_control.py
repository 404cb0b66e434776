"""What REECA1 and REECB1 share: current commands from power and voltage references."""

from typing import ClassVar

import numpy as np

from tsabench_hub.dynamics.devices.blocks import (
    clip,
    lag,
    limit,
    limited_pi,
    limited_state,
    set_limited_rate,
)
from tsabench_hub.dynamics.devices.converters.conventions import (
    band_excess,
    band_remarks,
    ramp_limit,
    ramp_remarks,
)
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.model import Model, Role, applying
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value

_NO_LIMIT_PU = 1e3


class ElectricalControl(Model):
    """An active and a reactive path, which freeze in a voltage dip and share a current limit."""

    remote_bus: int
    pf_flag: int
    v_flag: int
    q_flag: int
    pq_flag: int
    v_dip: float
    v_up: float
    trv_s: float
    deadband_low: float
    deadband_high: float
    kqv: float
    iq_high: float
    iq_low: float
    v_ref0: float
    tp_s: float
    q_max: float
    q_min: float
    v_max: float
    v_min: float
    kqp: float
    kqi: float
    kvp: float
    kvi: float
    tiq_s: float
    dp_max: float
    dp_min: float
    p_max: float
    p_min: float
    i_max: float
    tp_order_s: float

    role = Role.CONVERTER_CONTROL
    needs = ("ip_command", "iq_command", "p_elec", "q_elec")
    drives = ("ip_command", "iq_command")
    offers: ClassVar[tuple[str, ...]] = ("p_ref", "q_ref")

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "q_per_p" if self.pf_flag else "q_ref", "power": "p_ref"}

    @property
    def remarks(self) -> list[str]:
        found = applying(
            {
                "a current limit of 0 is taken as no limit": not self.i_max,
                "Iql1 is above Iqh1, so they change places": self.iq_low > self.iq_high,
            }
        )
        if self.kqv:
            found += band_remarks((self.deadband_low, self.deadband_high))
        return found + ramp_remarks([self.dp_max], [self.dp_min])

    def in_dip(self, unit: Unit) -> Value:
        """Whether the voltage is so low or so high that the regulators freeze."""
        voltage = unit.voltage_magnitude(self.remote_bus)
        return (voltage < self.v_dip) | (voltage > self.v_up)

    def wanted_power(self, unit: Unit) -> Value:
        return unit["p_ref"]

    def voltage_bias(self) -> float:
        """What is added to the reference where that is a voltage."""
        return 0.0

    def support(self, unit: Unit, voltage: Value) -> Value:
        """The reactive current that is added to hold the voltage."""
        error = band_excess(unit["v_ref0"] - voltage, self.deadband_low, self.deadband_high)
        return clip(self.kqv * error, *sorted((self.iq_low, self.iq_high)))

    def most_reactive(self, voltage: Value, room: Value) -> Value:
        """The limit of the reactive current, given the room under the total limit."""
        return room

    def most_active(self, unit: Unit, voltage: Value, room: Value) -> Value:
        """The limit of the active current, given the room under the total limit."""
        return room

    def start(self, unit: Unit) -> None:
        voltage = unit.voltage_magnitude(self.remote_bus)
        unit["v_ref0"] = self.v_ref0 or voltage
        unit["p_ref"] = unit["power order"] = unit["ip_command"] * voltage
        current = unit["reactive order"] = unit["iq_command"] - self.support(unit, voltage)
        unit["voltage order"] = voltage
        if not self.q_flag:
            unit["q_ref"] = current * voltage
        elif self.v_flag or self.pf_flag:
            unit["q_ref"] = unit["q_elec"]
        else:
            unit["q_ref"] = voltage - self.voltage_bias()
        unit["voltage bias"] = voltage - unit["q_ref"]
        # At no power there is no power factor, and the reactive power is held instead.
        producing = np.abs(unit["p_elec"]) > 1e-9
        unit["q_per_p"] = unit["q_ref"] / np.where(producing, unit["p_elec"], np.inf)
        unit["q at no power"] = np.where(producing, 0.0, unit["q_ref"])

    def derivatives(self, unit: Unit) -> None:
        free = np.where(self.in_dip(unit), 0.0, 1.0)
        measured = unit.voltage_magnitude(self.remote_bus)
        voltage = lag(unit, "control voltage sensor", measured, self.trv_s)
        divisor = np.maximum(voltage, 0.01)
        order = unit["p_order"] = self._power_order(unit, free)
        total = self.i_max or _NO_LIMIT_PU

        def room_beside(current: Value) -> Value:
            return np.sqrt(np.maximum(total**2 - current * current, 0.0))

        def active(room: Value) -> Value:
            most = self.most_active(unit, voltage, room)
            unit["ip_command"] = limit(unit, "active current order", order / divisor, 0.0, most)
            return unit["ip_command"]

        most = self.most_reactive(voltage, room_beside(active(total)) if self.pq_flag else total)
        wanted = self._reactive(unit, voltage, divisor, free, most) + self.support(unit, voltage)
        unit["iq_command"] = limit(unit, "reactive current order", wanted, -most, most)
        if not self.pq_flag:
            active(room_beside(unit["iq_command"]))

    def _power_order(self, unit: Unit, free: Value) -> Value:
        """With no lag, the order follows at once, and its state serves the ramp and the freeze."""
        lag_s = self.tp_order_s or ONE_STEP_S
        order = limited_state(unit, "power order", self.p_min, self.p_max)
        rate = (self.wanted_power(unit) - order) / lag_s
        rate = free * clip(rate, -ramp_limit(self.dp_min), ramp_limit(self.dp_max))
        set_limited_rate(unit, "power order", rate, self.p_min, self.p_max)
        if self.tp_order_s:
            return order
        return limit(unit, "power order", order + lag_s * rate, self.p_min, self.p_max)

    def _reactive(
        self, unit: Unit, voltage: Value, divisor: Value, free: Value, most: Value
    ) -> Value:
        wanted = unit["q_ref"]
        if self.pf_flag:
            power = lag(unit, "power sensor", unit["p_elec"], self.tp_s)
            wanted = unit["q_per_p"] * power + unit["q at no power"]
        if not self.q_flag:
            order = unit["reactive order"]
            change = free * (wanted / divisor - order)
            unit.set_rate("reactive order", change / (self.tiq_s or ONE_STEP_S))
            return order if self.tiq_s else order + change
        if self.v_flag:
            wanted = limit(unit, "reactive power order", wanted, self.q_min, self.q_max)
            error = wanted - unit["q_elec"]
            parts = self.kqp * error, free * self.kqi * error
            wanted = limited_pi(unit, "voltage order", *parts, self.v_min, self.v_max)
        else:
            wanted = wanted + unit["voltage bias"]
            wanted = limit(unit, "voltage order", wanted, self.v_min, self.v_max)
        error = wanted - voltage
        return limited_pi(
            unit, "reactive order", self.kvp * error, free * self.kvi * error, -most, most
        )
