"""STAB1: the speed-sensitive stabiliser."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, lead_lag, washout
from tsabench_hub.dynamics.devices.model import Model, Role, Unit


@dataclass(frozen=True)
class STAB1(Model):
    """Stabiliser on speed: a washout and two lead-lags."""

    k_over_t: float
    t_s: float
    t1_over_t3: float
    t3_s: float
    t2_over_t4: float
    t4_s: float
    h_limit: float

    role = Role.STABILISER
    needs = ("speed", "efd")
    checked_against = "PSS/E trace"

    def derivatives(self, unit: Unit) -> None:
        signal = washout(
            unit, "stabiliser washout", unit["speed"], self.k_over_t * self.t_s, self.t_s
        )
        for name, ratio, lag_s in (
            ("first", self.t1_over_t3, self.t3_s),
            ("second", self.t2_over_t4, self.t4_s),
        ):
            signal = lead_lag(unit, f"{name} stabiliser lead-lag", signal, ratio * lag_s, lag_s)
        unit["v_stabiliser"] = clip(unit["stabiliser_gain"] * signal, -self.h_limit, self.h_limit)
