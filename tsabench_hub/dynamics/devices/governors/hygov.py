"""HYGOV: the hydro turbine and governor."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, lag, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.governors.governor import Governor
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit

_SHUT = 1e-4
# The water column's mode is 2 / (Tw gate), which no step could follow as the gate shuts.
_FASTEST_PER_S = 60


@dataclass(frozen=True)
class HYGOV(Governor):
    """Hydro turbine: temporary droop, a limited gate and an inelastic water column."""

    r: float = parameter("pu", "Permanent droop")
    temporary_r: float = parameter("pu", "Temporary droop", positive=True)
    tr_s: float = parameter("s", "Governor time constant", positive=True)
    tf_s: float = parameter("s", "Filter lag", positive=True)
    tg_s: float = parameter("s", "Gate servo lag")
    gate_speed: float = parameter("pu/s", "Limit of the gate speed")
    g_max: float = parameter("pu", "Upper limit of the gate")
    g_min: float = parameter("pu", "Lower limit of the gate")
    tw_s: float = parameter("s", "Water time constant", positive=True)
    at: float = parameter("pu", "Turbine gain", positive=True)
    d_turbine: float = parameter("pu", "Turbine damping")
    q_no_load: float = parameter("pu", "Water flow at no load")

    checked_against = "PSS/E traces"

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "power_step"}

    def start(self, unit: Unit) -> None:
        unit["water flow"] = unit["wanted gate"] = unit["p_mech"] / self.at + self.q_no_load
        unit["speed_ref"], unit["speed error"] = self.r * unit["wanted gate"], 0.0
        unit["power_step"] = 0.0

    def derivatives(self, unit: Unit) -> None:
        wanted = limited_state(unit, "wanted gate", self.g_min, self.g_max)
        error = unit["speed error"]
        reference = unit["speed_ref"] + self.r / self.at * unit["power_step"]
        change = (reference - unit["speed"] - self.r * wanted - error) / self.tf_s
        unit.set_rate("speed error", change)
        moving = clip(
            (change + error / self.tr_s) / self.temporary_r, -self.gate_speed, self.gate_speed
        )
        set_limited_rate(unit, "wanted gate", moving, self.g_min, self.g_max)
        gate, flow = np.maximum(lag(unit, "gate", wanted, self.tg_s), _SHUT), unit["water flow"]
        head = flow / gate * np.abs(flow / gate)
        unit.set_rate(
            "water flow", (1 - head) * np.minimum(_FASTEST_PER_S / 2 * gate, 1 / self.tw_s)
        )
        unit["p_mech"] = (
            self.at * head * (flow - self.q_no_load) - self.d_turbine * gate * unit["speed"]
        )
