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
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class REECB1(Model):
    """Converter controls: reactive current by Q or voltage, under a current limit."""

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
    needs = ("ip_command", "iq_command")
    offers = ("p_ref", "q_ref")
    positive = ("tiq_s", "tp_order_s", "i_max")
    checked_against = "PSS/E traces, with QFLAG = 0"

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
