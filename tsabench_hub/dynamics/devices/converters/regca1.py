"""REGCA1: the renewable generator and converter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, lag, limit, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.converters.conventions import (
    ramp_limit,
    ramp_remarks,
    zero_lag_remarks,
)
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.loads.zip_load import Follower
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

# At a fault the voltage has no angle to follow, so below this the current fades in proportion.
_LOCKED_ABOVE_PU = 0.1


@dataclass(frozen=True)
class REGCA1(Follower):
    """Grid-following converter: a current source with low- and high-voltage logic."""

    lvpl_switch: int = parameter("-", "1 enables the low-voltage power logic (LVPL)")
    tg_s: float = parameter("s", "Converter lag; 0 is taken as 0.02")
    ramp_up: float = parameter("pu/s", "Fastest rise of the active current, or 0 for no limit")
    breakpoint: float = parameter("pu", "Voltage above which LVPL sets no limit")
    zero_crossing: float = parameter("pu", "Voltage at which LVPL allows no current")
    lvpl1: float = parameter("pu", "Current that LVPL allows at the breakpoint")
    v_high: float = parameter("pu", "Voltage above which reactive current is absorbed")
    v_full: float = parameter("pu", "Lvpnt1, voltage above which all active current flows")
    v_zero: float = parameter("pu", "Lvpnt0, voltage below which no active current flows")
    i_least: float = parameter("pu", "Lower limit of the reactive current")
    t_filter_s: float = parameter("s", "Lag of the voltage sensor of LVPL")
    k_high: float = parameter("pu", "Gain of the high-voltage logic")
    iq_ramp_max: float = parameter("pu/s", "Fastest rise of the reactive current, or 0")
    iq_ramp_min: float = parameter("pu/s", "Fastest fall of the reactive current, or 0")
    acceleration: float = parameter("-", "Factor for the solver of PSS/E, not used")

    offers = ("ip_command", "iq_command", "p_elec", "q_elec")
    is_converter = True
    checked_against = "PSS/E traces"

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "iq_command", "power": "power_step"}

    @property
    def remarks(self) -> list[str]:
        ramps = ramp_remarks([self.ramp_up, self.iq_ramp_max], [self.iq_ramp_min])
        return zero_lag_remarks(Tg=self.tg_s) + ramps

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
        lag_s = self.tg_s or ONE_STEP_S
        rate = np.minimum((command - active) / lag_s, ramp_limit(self.ramp_up))
        set_limited_rate(unit, "active current", rate, -np.inf, most)
        rate = (unit["iq_command"] - unit["reactive current"]) / lag_s
        rising = np.minimum(rate, ramp_limit(self.iq_ramp_max))
        falling = np.maximum(rate, -ramp_limit(self.iq_ramp_min))
        unit.set_rate("reactive current", np.where(unit["q_start"] > 0, rising, falling))

    def _active_gain(self, voltage: Value) -> Value:
        return clip((voltage - self.v_zero) / (self.v_full - self.v_zero), 1e-12, 1.0)

    def _currents(self, unit: Unit) -> tuple[Value, Value]:
        voltage = unit.voltage_magnitude()
        reactive = unit["reactive current"] - self.k_high * np.maximum(voltage - self.v_high, 0.0)
        reactive = limit(unit, "reactive current", reactive, self.i_least, np.inf)
        return unit["active current"] * self._active_gain(voltage), reactive
