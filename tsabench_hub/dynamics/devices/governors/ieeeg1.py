"""IEEEG1: the IEEE type 1 steam turbine and governor."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import (
    lag,
    lead_lag,
    limit,
    limited_state,
    set_limited_rate,
)
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class IEEEG1(Governor):
    """Steam turbine with four stages, on one shaft."""

    second_bus: int = parameter("bus", "Bus of a low-pressure machine, which must be 0")
    second_unit: str = parameter("-", "Id of that machine, not used")
    k: float = parameter("pu", "Governor gain, the inverse of the droop")
    t1_s: float = parameter("s", "Governor lag")
    t2_s: float = parameter("s", "Governor lead")
    t3_s: float = parameter("s", "Valve servo lag", positive=True)
    u_open: float = parameter("pu/s", "Fastest opening of the valve")
    u_close: float = parameter("pu/s", "Fastest closing of the valve, negative")
    p_max: float = parameter("pu", "Upper limit of the valve")
    p_min: float = parameter("pu", "Lower limit of the valve")
    t4_s: float = parameter("s", "Steam chest lag, stage 1")
    k1: float = parameter("pu", "Share of the power from stage 1")
    k2: float = parameter("pu", "Low-pressure share of stage 1, not used")
    t5_s: float = parameter("s", "Lag of stage 2")
    k3: float = parameter("pu", "Share of the power from stage 2")
    k4: float = parameter("pu", "Low-pressure share of stage 2, not used")
    t6_s: float = parameter("s", "Lag of stage 3")
    k5: float = parameter("pu", "Share of the power from stage 3")
    k6: float = parameter("pu", "Low-pressure share of stage 3, not used")
    t7_s: float = parameter("s", "Lag of stage 4")
    k7: float = parameter("pu", "Share of the power from stage 4")
    k8: float = parameter("pu", "Low-pressure share of stage 4, not used")

    checked_against = "OpenIPSL trace; ANDES; its transfer function"

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "power_step"}

    @property
    def _turbine_gain(self) -> float:
        return self.k1 + self.k3 + self.k5 + self.k7

    def check(self) -> None:
        if self.second_bus:
            raise TsabenchError("a second, low-pressure machine is not supported.")
        if self._turbine_gain <= 0:
            raise TsabenchError("K1 + K3 + K5 + K7 must be above zero.")

    def start(self, unit: Unit) -> None:
        unit["p_ref"] = unit["valve"] = self.valve_at(unit, unit["p_mech"] / self._turbine_gain)
        unit["power_step"] = 0.0

    def valve_at(self, unit: Unit, steam: Value) -> Value:
        """The inverse of `steam_at`, for the start."""
        return steam

    def steam_at(self, valve: Value) -> Value:
        return valve

    def valve_limits(self, unit: Unit) -> tuple[Value, Value]:
        return self.p_min, self.p_max

    def sensed_speed(self, unit: Unit) -> Value:
        return unit["speed"]

    def valve_position(self, unit: Unit, servo: Value) -> Value:
        return servo

    def derivatives(self, unit: Unit) -> None:
        low, high = self.valve_limits(unit)
        valve = self.valve_position(unit, limited_state(unit, "valve", low, high))
        speed = self.sensed_speed(unit)
        droop = self.k * lead_lag(unit, "governor lead-lag", speed, self.t2_s, self.t1_s)
        reference = unit["p_ref"] + unit["power_step"] / self._turbine_gain
        moving = (reference - droop - valve) / self.t3_s
        moving = limit(unit, "valve's rate", moving, self.u_close, self.u_open)
        set_limited_rate(unit, "valve", moving, low, high)
        steam = self.steam_at(valve)
        stages = (
            (self.t4_s, self.k1),
            (self.t5_s, self.k3),
            (self.t6_s, self.k5),
            (self.t7_s, self.k7),
        )
        power = 0.0
        for number, (lag_s, share) in enumerate(stages, 1):
            steam = lag(unit, f"turbine stage {number}", steam, lag_s)
            power = power + share * steam
        unit["p_mech"] = power
