"""IEEEG1: the IEEE type 1 steam turbine and governor."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import (
    clip,
    lag,
    lead_lag,
    limited_state,
    set_limited_rate,
)
from tsabench_hub.dynamics.devices.model import Model, Role, Unit
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class IEEEG1(Model):
    """Steam turbine with four stages, on one shaft."""

    second_bus: int
    second_unit: str
    k: float
    t1_s: float
    t2_s: float
    t3_s: float
    u_open: float
    u_close: float
    p_max: float
    p_min: float
    t4_s: float
    k1: float
    k2: float
    t5_s: float
    k3: float
    k4: float
    t6_s: float
    k5: float
    k6: float
    t7_s: float
    k7: float
    k8: float

    role = Role.GOVERNOR
    needs = ("speed", "p_mech")
    positive = ("t3_s",)
    gives_power = True
    checked_against = "ANDES; its transfer function"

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
        unit["p_ref"] = unit["valve"] = unit["p_mech"] / self._turbine_gain
        unit["power_step"] = 0.0

    def derivatives(self, unit: Unit) -> None:
        steam = limited_state(unit, "valve", self.p_min, self.p_max)
        droop = self.k * lead_lag(unit, "governor lead-lag", unit["speed"], self.t2_s, self.t1_s)
        reference = unit["p_ref"] + unit["power_step"] / self._turbine_gain
        moving = clip((reference - droop - steam) / self.t3_s, self.u_close, self.u_open)
        set_limited_rate(unit, "valve", moving, self.p_min, self.p_max)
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
