"""IEESGO: the IEEE standard turbine and governor of 1973."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lag, lead_lag, limit
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class IEESGO(Governor):
    """Steam governor: droop, a limit on power and a turbine with three stages."""

    t1_s: float = parameter("s", "Controller lag")
    t2_s: float = parameter("s", "Controller lead")
    t3_s: float = parameter("s", "Governor lag")
    t4_s: float = parameter("s", "Steam chest lag")
    t5_s: float = parameter("s", "Reheater lag")
    t6_s: float = parameter("s", "Crossover lag")
    k1: float = parameter("pu", "Governor gain, the inverse of the droop")
    k2: float = parameter("pu", "Share of the power that comes after the reheater")
    k3: float = parameter("pu", "Share of that which comes after the crossover")
    p_max: float = parameter("pu", "Upper limit of the power")
    p_min: float = parameter("pu", "Lower limit of the power")

    checked_against = "its transfer function"

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "p_ref"}

    def start(self, unit: Unit) -> None:
        unit["p_ref"] = unit["p_mech"]

    def derivatives(self, unit: Unit) -> None:
        demand = unit["p_ref"]
        if self.k1:
            # The lead goes with whichever lag there is.
            first_s, second_s = (self.t1_s, self.t3_s) if self.t3_s else (0.0, self.t1_s)
            sensed = lag(unit, "controller", unit["speed"], first_s)
            demand = demand - self.k1 * lead_lag(unit, "governor", sensed, self.t2_s, second_s)
        valve = limit(unit, "power", demand, self.p_min, self.p_max)
        high = lag(unit, "steam chest", valve, self.t4_s)
        middle = lag(unit, "reheater", high, self.t5_s) if self.k2 else 0.0
        low = lag(unit, "crossover", middle, self.t6_s) if self.k2 and self.k3 else 0.0
        unit["p_mech"] = (1 - self.k2) * high + self.k2 * ((1 - self.k3) * middle + self.k3 * low)
