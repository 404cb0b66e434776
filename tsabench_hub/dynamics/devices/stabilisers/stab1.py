"""STAB1: the speed-sensitive stabiliser."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, lead_lag, washout
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.stabiliser import Stabiliser
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class STAB1(Stabiliser):
    """Stabiliser on speed: a washout and two lead-lags."""

    k_over_t: float = parameter("pu/s", "Gain divided by the washout time constant")
    t_s: float = parameter("s", "Washout time constant")
    t1_over_t3: float = parameter("-", "First lead divided by its lag")
    t3_s: float = parameter("s", "First lag")
    t2_over_t4: float = parameter("-", "Second lead divided by its lag")
    t4_s: float = parameter("s", "Second lag")
    h_limit: float = parameter("pu", "Limit of the output, either way")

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
