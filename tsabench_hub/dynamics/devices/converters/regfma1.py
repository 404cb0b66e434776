"""REGFMA1: the grid-forming inverter with droop control."""

import math
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, limit, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.converters.conventions import BRIEF_LAG_S
from tsabench_hub.dynamics.devices.machines.machine import times
from tsabench_hub.dynamics.devices.model import Rotor, Source, Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class REGFMA1(Source):
    """Grid-forming inverter: a voltage behind ZSORCE, with droops and a current limit."""

    v_flag: int = parameter("-", "Regulate the terminal voltage (1) or set the internal one (0)")
    qv_flag: int = parameter("-", "A plant controller sets the Q (0) or voltage (1) reference")
    tp_s: float = parameter("s", "Lag of the active power sensor; 0 is taken as 0.02")
    tq_s: float = parameter("s", "Lag of the reactive power sensor; 0 is taken as 0.02")
    tv_s: float = parameter("s", "Lag of the voltage sensor; 0 is taken as 0.02")
    i_max: float = parameter("pu", "ImaxF, limit of the current, or 0 for none")
    e_max: float = parameter("pu", "Upper limit of the internal voltage")
    e_min: float = parameter("pu", "Lower limit of the internal voltage")
    p_max: float = parameter("pu", "Upper limit of the active power")
    p_min: float = parameter("pu", "Lower limit of the active power")
    q_max: float = parameter("pu", "Upper limit of the reactive power")
    q_min: float = parameter("pu", "Lower limit of the reactive power")
    mp: float = parameter("pu", "Droop of the frequency with active power", positive=True)
    mq: float = parameter("pu", "Droop of the voltage with reactive power")
    kp_p: float = parameter("pu", "Proportional gain of the active power limiter")
    ki_p: float = parameter("pu/s", "Integral gain of the active power limiter")
    kp_q: float = parameter("pu", "Proportional gain of the reactive power limiter")
    ki_q: float = parameter("pu/s", "Integral gain of the reactive power limiter")
    kpv: float = parameter("pu", "Proportional gain of the voltage regulator")
    kiv: float = parameter("pu/s", "Integral gain of the voltage regulator")

    offers = ("p_ref", "q_ref", "p_elec", "q_elec")
    rotor = Rotor("angle", "speed")
    is_converter = True
    checked_against = "closed forms; its equations, integrated by SciPy"

    @classmethod
    def in_order(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        """Some files have no QVFlag, which matters only under a plant controller."""
        return (values[0], "0", *values[1:]) if len(values) == 19 else values

    @property
    def inertia_s(self) -> float:
        """A droop on filtered power is a swing equation, with 2 H = Tp / mp and D = 1 / mp."""
        return (self.tp_s or BRIEF_LAG_S) / (2 * self.mp)

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "q_ref" if self.qv_flag else "v_ref", "power": "p_ref"}

    def admittance(self, source_impedance: complex) -> complex:
        if source_impedance == 0:
            raise TsabenchError("the raw file gives this unit no coupling impedance (ZR, ZX).")
        return 1 / source_impedance

    def start(self, unit: Unit) -> None:
        start = unit.start
        internal = start.voltage + start.current / unit.site.admittance_pu
        power = start.voltage * start.current.conj()
        if self.i_max:
            limit(unit, "current", np.abs(start.current), 0.0, self.i_max)
        unit["angle"] = start.angle_rad + np.angle(internal / start.voltage)
        unit["p_ref"] = unit["P"] = limit(unit, "active power", power.real, self.p_min, self.p_max)
        unit["Q"] = limit(unit, "reactive power", power.imag, self.q_min, self.q_max)
        unit["V"] = np.abs(start.voltage)
        unit["E"] = limit(unit, "internal voltage", np.abs(internal), self.e_min, self.e_max)
        held = unit["V" if self.v_flag else "E"]
        unit["q_ref"] = held + self.mq * power.imag if self.qv_flag else power.imag
        unit["v_ref"] = held
        for name in ("P", "Q"):
            unit[f"{name} too high"] = unit[f"{name} too low"] = 0.0

    def inject(self, unit: Unit) -> None:
        magnitude = self._voltage_order(unit)
        if self.v_flag:
            magnitude = unit["E"] + self.kpv * (magnitude - unit["V"])
        magnitude = clip(magnitude, self.e_min, self.e_max)
        unit["e_re"] = magnitude * np.cos(unit["angle"])
        unit["e_im"] = magnitude * np.sin(unit["angle"])
        unit.inject(*times(unit.site.admittance_pu, *self._limited_voltage(unit)))

    def measure(self, unit: Unit) -> None:
        (e_re, e_im), (v_re, v_im) = self._limited_voltage(unit), unit.voltage()
        i_re, i_im = times(unit.site.admittance_pu, e_re - v_re, e_im - v_im)
        unit["p_elec"] = unit["online"] * (v_re * i_re + v_im * i_im)
        unit["q_elec"] = unit["online"] * (v_im * i_re - v_re * i_im)

    def derivatives(self, unit: Unit) -> None:
        unit.set_rate("P", (unit["p_elec"] - unit["P"]) / (self.tp_s or BRIEF_LAG_S))
        unit.set_rate("Q", (unit["q_elec"] - unit["Q"]) / (self.tq_s or BRIEF_LAG_S))
        _integrate_limiter(unit, "P", self.ki_p, self.p_min, self.p_max)
        _integrate_limiter(unit, "Q", self.ki_q, self.q_min, self.q_max)
        droop = self.mp * (unit["p_ref"] - unit["P"])
        unit["speed"] = droop + _limiter(unit, "P", self.kp_p, self.p_min, self.p_max)
        unit.set_rate("angle", math.tau * unit.grid.frequency_hz * unit["speed"])
        if self.v_flag:
            unit.set_rate("V", (unit.voltage_magnitude() - unit["V"]) / (self.tv_s or BRIEF_LAG_S))
            limited_state(unit, "E", self.e_min, self.e_max)
            rate = self.kiv * (self._voltage_order(unit) - unit["V"])
            set_limited_rate(unit, "E", rate, self.e_min, self.e_max)

    def _limited_voltage(self, unit: Unit) -> tuple[Value, Value]:
        """The internal voltage, drawn towards the terminal's so far that the limit holds."""
        e_re, e_im = unit["e_re"], unit["e_im"]
        if not self.i_max:
            return e_re, e_im
        (v_re, v_im), most = unit.voltage(), self.i_max / abs(unit.site.admittance_pu)
        d_re, d_im = e_re - v_re, e_im - v_im
        drop = np.maximum(np.sqrt(d_re * d_re + d_im * d_im), most)
        cut = (drop - most) / drop
        return e_re - cut * d_re, e_im - cut * d_im

    def _voltage_order(self, unit: Unit) -> Value:
        wanted = unit["q_ref"] if self.qv_flag else unit["v_ref"] + self.mq * unit["q_ref"]
        return wanted - self.mq * unit["Q"] + _limiter(unit, "Q", self.kp_q, self.q_min, self.q_max)


def _limiter(unit: Unit, name: str, gain: float, low: float, high: float) -> Value:
    """Two one-sided PI regulators, which act only to bring a power back between its limits."""
    down = np.minimum(gain * (high - unit[name]) + unit[f"{name} too high"], 0.0)
    return down + np.maximum(gain * (low - unit[name]) + unit[f"{name} too low"], 0.0)


def _integrate_limiter(unit: Unit, name: str, gain: float, low: float, high: float) -> None:
    """Each integrator slows as it nears zero, where it rests. A hard stop has no Jacobian."""
    for state, bound, slower in (
        (f"{name} too high", high, np.minimum),
        (f"{name} too low", low, np.maximum),
    ):
        unit.set_rate(state, slower(gain * (bound - unit[name]), unit[state] / -BRIEF_LAG_S))
