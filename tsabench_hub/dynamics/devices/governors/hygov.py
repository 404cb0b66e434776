"""HYGOV: the hydro turbine and governor."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, lag, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.model import Model, Role, Unit

_SHUT = 1e-4
# The water column's mode is 2 / (Tw gate), which no step could follow as the gate shuts.
_FASTEST_PER_S = 60


@dataclass(frozen=True)
class HYGOV(Model):
    """Hydro turbine: temporary droop, a limited gate and an inelastic water column."""

    r: float
    temporary_r: float
    tr_s: float
    tf_s: float
    tg_s: float
    gate_speed: float
    g_max: float
    g_min: float
    tw_s: float
    at: float
    d_turbine: float
    q_no_load: float

    role = Role.GOVERNOR
    needs = ("speed", "p_mech")
    positive = ("temporary_r", "tr_s", "tf_s", "tw_s", "at")
    gives_power = True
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
