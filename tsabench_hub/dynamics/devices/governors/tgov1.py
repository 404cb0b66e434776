"""TGOV1: the steam turbine and governor."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lead_lag, limited_lag
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class TGOV1(Governor):
    """Steam governor: droop, a limited valve and a reheater."""

    r: float = parameter("pu", "Permanent droop", positive=True)
    t1_s: float = parameter("s", "Valve lag")
    v_max: float = parameter("pu", "Upper limit of the valve")
    v_min: float = parameter("pu", "Lower limit of the valve")
    t2_s: float = parameter("s", "Reheater lead")
    t3_s: float = parameter("s", "Reheater lag")
    dt: float = parameter("pu", "Turbine damping")

    checked_against = "PSS/E trace; its transfer function"

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "p_ref"}

    def start(self, unit: Unit) -> None:
        unit["p_ref"] = unit["p_mech"]

    def derivatives(self, unit: Unit) -> None:
        demand = unit["p_ref"] - unit["speed"] / self.r
        valve = limited_lag(unit, "valve", demand, self.t1_s, self.v_min, self.v_max)
        power = lead_lag(unit, "reheater", valve, self.t2_s, self.t3_s)
        unit["p_mech"] = power - self.dt * unit["speed"]
