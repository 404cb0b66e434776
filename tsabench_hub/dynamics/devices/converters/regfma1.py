"""REGFMA1: the grid-forming inverter with droop control."""

import math
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import (
    clip,
    limit,
    limited_state,
    limits_in_force,
    set_limited_rate,
)
from tsabench_hub.dynamics.devices.converters.conventions import zero_lag_remarks
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.machines.machine import times
from tsabench_hub.dynamics.devices.model import Rotor, Source, applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

_P, _Q, _V, _E = "active power", "reactive power", "sensed voltage", "internal voltage"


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
        return (self.tp_s or ONE_STEP_S) / (2 * self.mp)

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "q_ref" if self.qv_flag else "v_ref", "power": "p_ref"}

    @property
    def remarks(self) -> list[str]:
        lags_s = {"TPf": self.tp_s, "TQf": self.tq_s} | ({"TVf": self.tv_s} if self.v_flag else {})
        unlimited = applying({"a current limit of 0 is taken as no limit": not self.i_max})
        return zero_lag_remarks(**lags_s) + unlimited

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
        unit["p_ref"] = unit[_P] = limit(unit, _P, power.real, self.p_min, self.p_max)
        unit[_Q] = limit(unit, _Q, power.imag, self.q_min, self.q_max)
        unit[_V] = np.abs(start.voltage)
        unit[_E] = limit(unit, _E, np.abs(internal), self.e_min, self.e_max)
        held = unit[_V if self.v_flag else _E]
        unit["q_ref"] = held + self.mq * power.imag if self.qv_flag else power.imag
        unit["v_ref"] = held
        for name in (_P, _Q):
            unit[f"{name} too high"] = unit[f"{name} too low"] = 0.0

    def inject(self, unit: Unit) -> None:
        magnitude = self._voltage_order(unit)
        if self.v_flag:
            magnitude = unit[_E] + self.kpv * (magnitude - unit[_V])
        magnitude = clip(magnitude, *limits_in_force(unit, _E, self.e_min, self.e_max))
        unit["e_re"] = magnitude * np.cos(unit["angle"])
        unit["e_im"] = magnitude * np.sin(unit["angle"])
        unit.inject(*times(unit.site.admittance_pu, *self._limited_voltage(unit)))

    def measure(self, unit: Unit) -> None:
        (e_re, e_im), (v_re, v_im) = self._limited_voltage(unit), unit.voltage()
        i_re, i_im = times(unit.site.admittance_pu, e_re - v_re, e_im - v_im)
        unit["p_elec"] = unit["online"] * (v_re * i_re + v_im * i_im)
        unit["q_elec"] = unit["online"] * (v_im * i_re - v_re * i_im)

    def derivatives(self, unit: Unit) -> None:
        unit.set_rate(_P, (unit["p_elec"] - unit[_P]) / (self.tp_s or ONE_STEP_S))
        unit.set_rate(_Q, (unit["q_elec"] - unit[_Q]) / (self.tq_s or ONE_STEP_S))
        p_loop, q_loop = self._limiter_loops(unit)
        _integrate_limiter(unit, _P, self.ki_p, self.p_min, self.p_max, p_loop)
        _integrate_limiter(unit, _Q, self.ki_q, self.q_min, self.q_max, q_loop)
        droop = self.mp * (unit["p_ref"] - unit[_P])
        unit["speed"] = droop + _limiter(unit, _P, self.kp_p, self.p_min, self.p_max)
        unit.set_rate("angle", math.tau * unit.grid.frequency_hz * unit["speed"])
        if self.v_flag:
            unit.set_rate(_V, (unit.voltage_magnitude() - unit[_V]) / (self.tv_s or ONE_STEP_S))
            limited_state(unit, _E, self.e_min, self.e_max)
            rate = self.kiv * (self._voltage_order(unit) - unit[_V])
            set_limited_rate(unit, _E, rate, self.e_min, self.e_max)

    def _limited_voltage(self, unit: Unit) -> tuple[Value, Value]:
        """The internal voltage, drawn towards the terminal's so far that the limit holds."""
        e_re, e_im = unit["e_re"], unit["e_im"]
        if not self.i_max:
            return e_re, e_im
        most = limits_in_force(unit, "current", 0.0, self.i_max)[1] / abs(unit.site.admittance_pu)
        v_re, v_im = unit.voltage()
        d_re, d_im = e_re - v_re, e_im - v_im
        drop = np.maximum(np.sqrt(d_re * d_re + d_im * d_im), most)
        cut = (drop - most) / drop
        return e_re - cut * d_re, e_im - cut * d_im

    def _limiter_loops(self, unit: Unit) -> tuple[list[float], list[float]]:
        """The characteristic polynomials while each limiter acts, at a fixed terminal voltage."""
        y, omega = abs(unit.site.admittance_pu), math.tau * unit.grid.frequency_hz
        # The regulator turns the voltage order into E by (direct + integral / s).
        direct, integral = (self.kpv, self.kiv) if self.v_flag else (1.0, 0.0)
        kp, ki = y * (self.mq + self.kp_q), y * self.ki_q
        return (
            [self.tp_s or ONE_STEP_S, 1, omega * y * (self.mp + self.kp_p), omega * y * self.ki_p],
            [self.tq_s or ONE_STEP_S, 1 + kp * direct, kp * integral + ki * direct, ki * integral],
        )

    def _voltage_order(self, unit: Unit) -> Value:
        wanted = unit["q_ref"] if self.qv_flag else unit["v_ref"] + self.mq * unit["q_ref"]
        return wanted - self.mq * unit[_Q] + _limiter(unit, _Q, self.kp_q, self.q_min, self.q_max)


def _limiter(unit: Unit, name: str, gain: float, low: float, high: float) -> Value:
    """Two one-sided PI regulators, which act only to bring a power back between its limits."""
    low, high = limits_in_force(unit, name, low, high)
    down = np.minimum(gain * (high - unit[name]) + unit[f"{name} too high"], 0.0)
    return down + np.maximum(gain * (low - unit[name]) + unit[f"{name} too low"], 0.0)


def _integrate_limiter(
    unit: Unit, name: str, gain: float, low: float, high: float, loop: list[float]
) -> None:
    """Each integrator comes to rest at zero as fast as the limiter's loop moves.

    A dead stop would have no Jacobian. This one also shows the loop's speed in the Jacobian at
    rest, which sets the step: a limiter that is idle there may be the grid's fastest mode.
    """
    low, high = limits_in_force(unit, name, low, high)
    rate_per_s = float(np.abs(np.roots(loop)).max())
    for side, bound, slower in (("high", high, np.minimum), ("low", low, np.maximum)):
        state = f"{name} too {side}"
        unit.set_rate(state, slower(gain * (bound - unit[name]), -rate_per_s * unit[state]))
