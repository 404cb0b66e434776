"""GAST: the gas turbine and governor."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lag, limit, limited_lag, limits_in_force
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class GAST(Governor):
    """Gas turbine: droop, a limited fuel valve and an exhaust temperature limit."""

    r: float = parameter("pu", "Permanent droop", positive=True)
    t1_s: float = parameter("s", "Fuel valve lag")
    t2_s: float = parameter("s", "Fuel system lag")
    t3_s: float = parameter("s", "Lag of the exhaust temperature", positive=True)
    load_limit: float = parameter("pu", "Load limit at ambient temperature")
    kt: float = parameter("pu", "Gain of the temperature limiter")
    v_max: float = parameter("pu", "Upper limit of the valve")
    v_min: float = parameter("pu", "Lower limit of the valve")
    d_turbine: float = parameter("pu", "Turbine damping")

    checked_against = "PSS/E traces"

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "p_ref"}

    def start(self, unit: Unit) -> None:
        unit["p_ref"] = unit["exhaust"] = unit["p_mech"]
        limit(unit, "load", unit["p_mech"], -np.inf, self.load_limit)

    def derivatives(self, unit: Unit) -> None:
        _, most = limits_in_force(unit, "load", -np.inf, self.load_limit)
        allowed = most + self.kt * (most - unit["exhaust"])
        demand = np.minimum(unit["p_ref"] - unit["speed"] / self.r, allowed)
        valve = limited_lag(unit, "valve", demand, self.t1_s, self.v_min, self.v_max)
        fuel = lag(unit, "fuel flow", valve, self.t2_s)
        unit.set_rate("exhaust", (fuel - unit["exhaust"]) / self.t3_s)
        unit["p_mech"] = fuel - self.d_turbine * unit["speed"]
