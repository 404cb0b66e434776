"""STAB2A: the power-sensitive stabiliser."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, lag, washout
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.stabiliser import Stabiliser
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class STAB2A(Stabiliser):
    """Stabiliser on power: three washouts, a lag in parallel with a gain, and two lags."""

    k2: float = parameter("pu", "Gain of each washout")
    t2_s: float = parameter("s", "Time constant of each washout", positive=True)
    k3: float = parameter("pu", "Gain of the lagged path")
    t3_s: float = parameter("s", "Lag of the lagged path")
    k4: float = parameter("pu", "Gain of the direct path")
    k5: float = parameter("pu", "Gain of each output filter")
    t5_s: float = parameter("s", "Lag of each output filter")
    h_limit: float = parameter("pu", "Limit of the output, either way")

    checked_against = "its transfer function"

    def derivatives(self, unit: Unit) -> None:
        signal = -unit["p_elec"]
        for name in ("first", "second", "third"):
            signal = self.k2 * washout(
                unit, f"{name} stabiliser washout", signal, self.t2_s, self.t2_s
            )
        lagged = lag(unit, "stabiliser lag", signal, self.t3_s) if self.k3 else 0.0
        signal = self.k3 * lagged + self.k4 * signal
        for name in ("first", "second"):
            signal = self.k5 * lag(unit, f"{name} stabiliser filter", signal, self.t5_s)
        unit["v_stabiliser"] = clip(unit["stabiliser_gain"] * signal, -self.h_limit, self.h_limit)
