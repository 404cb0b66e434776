"""GGOV1: the general governor and turbine."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import (
    deadband,
    lag,
    lead_lag,
    limit,
    limited_state,
    limits_in_force,
    set_limited_rate,
    washout,
)
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S, delay
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.model import applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

_POWER, _ISOCHRONOUS, _VALVE, _REQUEST = 1, 0, -1, -2


@dataclass(frozen=True)
class GGOV1(Governor):
    """General governor: the least of a PID on speed, a load limiter and an acceleration limiter.

    `fsr` is the fuel stroke that is requested. The integrators of the PID and of the load limiter
    track it, so that neither winds up while the other is in control.
    """

    r_select: int = parameter("-", "Droop on power (1), nothing (0), valve (-1) or request (-2)")
    flag: int = parameter("-", "1 if the fuel flow is proportional to the speed, else 0")
    r: float = parameter("pu", "Permanent droop")
    t_pelec_s: float = parameter("s", "Lag of the power transducer")
    max_error: float = parameter("pu", "Upper limit of the speed error")
    min_error: float = parameter("pu", "Lower limit of the speed error")
    kp_gov: float = parameter("pu", "Proportional gain of the governor")
    ki_gov: float = parameter("pu/s", "Integral gain of the governor")
    kd_gov: float = parameter("pu s", "Derivative gain of the governor")
    td_gov_s: float = parameter("s", "Lag of the derivative; zero removes the derivative")
    v_max: float = parameter("pu", "Upper limit of the valve")
    v_min: float = parameter("pu", "Lower limit of the valve")
    t_act_s: float = parameter("s", "Actuator lag")
    k_turb: float = parameter("pu", "Turbine gain", positive=True)
    wf_no_load: float = parameter("pu", "Fuel flow at no load")
    tb_s: float = parameter("s", "Turbine lag")
    tc_s: float = parameter("s", "Turbine lead")
    t_engine_s: float = parameter("s", "Transport delay of a diesel engine")
    tf_load_s: float = parameter("s", "Lag of the load limiter")
    kp_load: float = parameter("pu", "Proportional gain of the load limiter")
    ki_load: float = parameter("pu/s", "Integral gain of the load limiter")
    load_limit: float = parameter("pu", "Reference of the load limiter")
    dm: float = parameter("pu", "Damping; if negative, the exponent of speed in the temperature")
    r_open: float = parameter("pu/s", "Fastest opening of the valve")
    r_close: float = parameter("pu/s", "Fastest closing of the valve, negative")
    ki_mw: float = parameter("pu/s", "Integral gain of the power controller")
    a_set: float = parameter("pu/s", "Set-point of the acceleration limiter")
    ka: float = parameter("pu", "Gain of the acceleration limiter; zero removes the limiter")
    ta_s: float = parameter("s", "Lag of the acceleration; zero removes the limiter")
    rating_mw: float = parameter("MW", "Turbine rating, the base of this model; zero for MBASE")
    db: float = parameter("pu", "Deadband of the speed error, on each side")
    tsa_s: float = parameter("s", "Lead of the temperature detection")
    tsb_s: float = parameter("s", "Lag of the temperature detection")
    r_up: float = parameter("pu/s", "Fastest rise of the load limit, not used")
    r_down: float = parameter("pu/s", "Fastest fall of the load limit, not used")

    needs = (*Governor.needs, "p_elec")
    checked_against = "OpenIPSL trace; its transfer function"

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "power_step"}

    @property
    def remarks(self) -> list[str]:
        return applying(
            {
                "Tdgov = 0, so Kdgov is left out": self.kd_gov and not self.td_gov_s,
                "Ta = 0, so the acceleration limiter is left out": self.ka and not self.ta_s,
                "a negative Trate or db is taken as 0": min(self.rating_mw, self.db) < 0,
                "the delay Teng is approximated by a transfer function": self.t_engine_s,
            }
        )

    @property
    def _has_droop(self) -> bool:
        return bool(self.r_select != _ISOCHRONOUS and self.r and (self.kp_gov or self.ki_gov))

    @property
    def _droop_on_request(self) -> bool:
        asked = self.r_select == _REQUEST or (self.r_select == _VALVE and not self.t_act_s)
        return self._has_droop and asked

    @property
    def _limits_load(self) -> bool:
        return bool(self.kp_load or self.ki_load)

    @property
    def _limits_acceleration(self) -> bool:
        return bool(self.ka and self.ta_s)

    def _to_rating(self, unit: Unit) -> float:
        return unit.site.mva / self.rating_mw if self.rating_mw > 0 else 1.0

    def _most_load(self, unit: Unit) -> Value:
        return limits_in_force(unit, "load", -np.inf, self.load_limit)[1]

    def check(self) -> None:
        if self.r_select not in (_POWER, _ISOCHRONOUS, _VALVE, _REQUEST):
            raise TsabenchError(f"Rselect must be 1, 0, -1 or -2, not {self.r_select}.")
        if self.flag not in (0, 1):
            raise TsabenchError(f"Flag must be 0 or 1, not {self.flag}.")
        if min(self.kp_gov, self.ki_gov, self.kp_load, self.ki_load, self.ka, self.a_set) < 0:
            raise TsabenchError("Kpgov, Kigov, Kpload, Kiload, Ka and Aset cannot be negative.")

    def start(self, unit: Unit) -> None:
        power = unit["p_mech"] * self._to_rating(unit)
        stroke = power / self.k_turb + self.wf_no_load
        unit["valve"] = unit["last fsr"] = unit["governor integral"] = stroke
        unit["p_set"] = unit["p_elec"] * self._to_rating(unit)
        unit["droop_ref"] = unit["p_set"] if self.r_select == _POWER else stroke
        unit["power_step"] = unit["power controller"] = 0.0
        unit["full stroke"] = np.maximum(stroke, 1.0)
        if self._limits_load:
            limit(unit, "load", power, -np.inf, self.load_limit)
            margin = (self._most_load(unit) - power) / self.k_turb
            lead = self.ki_load / _tracking_per_s(self.kp_load, self.ki_load) - self.kp_load
            unit["load integral"] = stroke + (lead * margin if self.ki_load else 0.0)

    def derivatives(self, unit: Unit) -> None:
        error = self._speed_error(unit)
        fsr = fsrn = self._pid(unit, error)
        if self._limits_acceleration:
            acceleration = washout(unit, "acceleration", unit["speed"], 1.0, self.ta_s)
            allowed = self.ka * ONE_STEP_S * (self.a_set - acceleration)
            fsr = np.minimum(fsr, unit["last fsr"] + allowed)
        if self._limits_load:
            margin = self._most_load(unit) / self.k_turb + self.wf_no_load - self._temperature(unit)
            fsrt = unit["load integral"] + self.kp_load * margin
            fsr = np.minimum(fsr, fsrt)
        if self.v_max > 1:
            fsr = np.minimum(fsr, unit["full stroke"])
        fsr = limit(unit, "valve", fsr, self.v_min, self.v_max)

        _track(unit, "governor integral", self.kp_gov, self.ki_gov, error, fsr - fsrn)
        if self._limits_load:
            _track(unit, "load integral", self.kp_load, self.ki_load, margin, fsr - fsrt)
        if self._limits_acceleration or self._droop_on_request or not self.t_act_s:
            unit.set_rate("last fsr", (fsr - unit["last fsr"]) / ONE_STEP_S)
        if self.t_act_s:
            moving = (fsr - unit["valve"]) / self.t_act_s
            unit.set_rate("valve", limit(unit, "valve's rate", moving, self.r_close, self.r_open))

        fuel = self._fuel_flow(unit, unit["valve"] if self.t_act_s else fsr)
        burnt = delay(unit, "engine", self.k_turb * (fuel - self.wf_no_load), self.t_engine_s)
        power = lead_lag(unit, "turbine", burnt, self.tc_s, self.tb_s)
        if self.dm > 0:
            power = power - self.dm * unit["speed"]
        unit["p_mech"] = power / self._to_rating(unit)

    def _speed_error(self, unit: Unit) -> Value:
        error, step = -unit["speed"], unit["power_step"] * self._to_rating(unit)
        if self._has_droop:
            if self.r_select == _POWER or self.ki_mw:
                power = unit["p_elec"] * self._to_rating(unit)
                fed_back = power = lag(unit, "measured power", power, self.t_pelec_s)
            if self.ki_mw:
                band = 1.1 * abs(self.r)
                error = error + limited_state(unit, "power controller", -band, band)
                resetting = self.ki_mw * (unit["p_set"] + step - power)
                set_limited_rate(unit, "power controller", resetting, -band, band)
            if self.r_select != _POWER:
                fed_back = unit["last fsr" if self._droop_on_request else "valve"]
                step = step / self.k_turb
            if self.ki_gov:
                fed_back = fed_back - step
            elif self.r_select == _POWER:
                fed_back = fed_back - step * (1 + 1 / (self.r * self.kp_gov * self.k_turb))
            else:
                fed_back = fed_back - step * (1 + 1 / (self.r * self.kp_gov))
            error = error + self.r * (unit["droop_ref"] - fed_back)
        if self.db > 0:
            error = deadband(error, -self.db, self.db)
        return limit(unit, "speed error", error, self.min_error, self.max_error)

    def _pid(self, unit: Unit, error: Value) -> Value:
        fsrn = unit["governor integral"] + self.kp_gov * error
        if self.kd_gov and self.td_gov_s:
            fsrn = fsrn + washout(unit, "derivative", error, self.kd_gov, self.td_gov_s)
        if not self._has_droop:  # There is no power reference, so a step moves the valve itself.
            fsrn = fsrn + self._to_rating(unit) / self.k_turb * unit["power_step"]
        return fsrn

    def _fuel_flow(self, unit: Unit, valve: Value) -> Value:
        return valve + valve * unit["speed"] if self.flag else valve

    def _temperature(self, unit: Unit) -> Value:
        """The exhaust temperature, as the fuel flow that would give it."""
        heat = self._fuel_flow(unit, unit["valve" if self.t_act_s else "last fsr"])
        if self.dm < 0:
            heat = heat * np.maximum(1 + unit["speed"], 0.1) ** self.dm
        detected = lead_lag(unit, "temperature detection", heat, self.tsa_s, self.tsb_s)
        return lag(unit, "temperature", detected, self.tf_load_s)


def _tracking_per_s(kp: float, ki: float) -> float:
    return min(ki / kp, 1 / ONE_STEP_S) if kp and ki else 1 / ONE_STEP_S


def _track(unit: Unit, name: str, kp: float, ki: float, error: Value, overruled: Value) -> None:
    """A PI's integrator, which is drawn back by how far its output is overruled."""
    if ki:
        unit.set_rate(name, ki * error + _tracking_per_s(kp, ki) * overruled)
