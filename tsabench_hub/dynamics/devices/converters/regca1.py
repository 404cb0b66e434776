"""REGCA1: the renewable generator and converter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, lag, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.loads.zip_load import Follower
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

# At a fault the voltage has no angle to follow, so below this the current fades in proportion.
_LOCKED_ABOVE_PU = 0.1


@dataclass(frozen=True)
class REGCA1(Follower):
    """Grid-following converter: a current source with low- and high-voltage logic."""

    lvpl_switch: int
    tg_s: float
    ramp_up: float
    breakpoint: float
    zero_crossing: float
    lvpl1: float
    v_high: float
    v_full: float
    v_zero: float
    i_least: float
    t_filter_s: float
    k_high: float
    iq_ramp_max: float
    iq_ramp_min: float
    acceleration: float

    offers = ("ip_command", "iq_command")
    positive = ("tg_s",)
    checked_against = "PSS/E traces"

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "iq_command", "power": "power_step"}

    def check(self) -> None:
        if self.v_full <= self.v_zero or (
            self.lvpl_switch and self.breakpoint <= self.zero_crossing
        ):
            raise TsabenchError("Lvpnt1 must be above Lvpnt0, and Brkpt above Zerox.")

    def start(self, unit: Unit) -> None:
        voltage = unit.voltage_magnitude()
        power = unit.start.voltage * unit.start.current.conj()
        unit.require(voltage > self.v_zero, "the voltage starts too low for active current")
        unit["active current"] = unit["ip_command"] = (
            power.real / voltage / self._active_gain(voltage)
        )
        absorbed = self.k_high * np.maximum(voltage - self.v_high, 0.0)
        unit["reactive current"] = unit["iq_command"] = power.imag / voltage + absorbed
        unit["q_start"], unit["power_step"] = power.imag, 0.0

    def inject(self, unit: Unit) -> None:
        active, reactive = self._currents(unit)
        scale = 1 / np.maximum(unit.voltage_magnitude(), _LOCKED_ABOVE_PU)
        self.inject_admittance(unit, -scale * active, scale * reactive)

    def measure(self, unit: Unit) -> None:
        voltage, (active, reactive) = unit.voltage_magnitude(), self._currents(unit)
        scale = unit["online"] * voltage * voltage / np.maximum(voltage, _LOCKED_ABOVE_PU)
        unit["p_elec"], unit["q_elec"] = scale * active, scale * reactive

    def derivatives(self, unit: Unit) -> None:
        most: Value = np.inf
        if self.lvpl_switch:
            sensed = lag(
                unit, "converter voltage sensor", unit.voltage_magnitude(), self.t_filter_s
            )
            share = (sensed - self.zero_crossing) / (self.breakpoint - self.zero_crossing)
            most = np.where(share < 1, self.lvpl1 * np.maximum(share, 0.0), np.inf)
        active = limited_state(unit, "active current", -np.inf, most)
        command = unit["ip_command"]
        if not unit.site.controllers:  # With controls, the power is theirs to set.
            voltage = np.maximum(unit.voltage_magnitude(), _LOCKED_ABOVE_PU)
            command = command + unit["power_step"] / voltage
        rate = np.minimum((command - active) / self.tg_s, self.ramp_up)
        set_limited_rate(unit, "active current", rate, -np.inf, most)
        rate = (unit["iq_command"] - unit["reactive current"]) / self.tg_s
        limited = np.minimum(rate, self.iq_ramp_max), np.maximum(rate, self.iq_ramp_min)
        unit.set_rate("reactive current", np.where(unit["q_start"] > 0, *limited))

    def _active_gain(self, voltage: Value) -> Value:
        return clip((voltage - self.v_zero) / (self.v_full - self.v_zero), 1e-12, 1.0)

    def _currents(self, unit: Unit) -> tuple[Value, Value]:
        voltage = unit.voltage_magnitude()
        reactive = unit["reactive current"] - self.k_high * np.maximum(voltage - self.v_high, 0.0)
        return unit["active current"] * self._active_gain(voltage), np.maximum(
            reactive, self.i_least
        )
