"""WTPTA1: a wind turbine's pitch control."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, limited_pi, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.converters.conventions import (
    ramp_limit,
    ramp_remarks,
    zero_lag_remarks,
)
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.model import Model, Role, applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.devices.wind.wtdta1 import WTDTA1


@dataclass(frozen=True)
class WTPTA1(Model):
    """Wind turbine pitch control, on excess speed and excess power."""

    kiw: float = parameter("deg/pu/s", "Integral gain on the speed error")
    kpw: float = parameter("deg/pu", "Proportional gain on the speed error")
    kic: float = parameter("deg/pu/s", "Integral gain on the power error")
    kpc: float = parameter("deg/pu", "Proportional gain on the power error")
    kcc: float = parameter("pu", "Share of the power error that is added to the speed error")
    tp_s: float = parameter("s", "Lag of the blades; 0 is taken as 0.02")
    pitch_max: float = parameter("deg", "Upper limit of the pitch")
    pitch_min: float = parameter("deg", "Lower limit of the pitch")
    rate_max: float = parameter("deg/s", "Fastest rise of the pitch, or 0 for no limit")
    rate_min: float = parameter("deg/s", "Fastest fall of the pitch, or 0 for no limit")

    role = Role.PITCH_CONTROL
    needs = ("pitch", "p_order", "p_ref", "generator_speed", "turbine_speed", "speed_ref")
    drives = ("pitch",)
    checked_against = "its transfer function"

    @property
    def remarks(self) -> list[str]:
        found = zero_lag_remarks(Tp=self.tp_s) + ramp_remarks([self.rate_max], [self.rate_min])
        remark = "the pitch compensation's lower limit is 0, in place of a TetaMin above that"
        return found + applying({remark: self.pitch_min > 0})

    def start(self, unit: Unit) -> None:
        unit["pitch for speed"], unit["pitch for power"] = unit["pitch"], 0.0
        unit["power error at rest"] = unit["p_order"] - unit["p_ref"]

    def derivatives(self, unit: Unit) -> None:
        low, high = self.pitch_min, self.pitch_max
        power = unit["p_order"] - unit["p_ref"] - unit["power error at rest"]
        train = unit.site.controller(WTDTA1)
        speed = unit["turbine_speed" if train and train.has_shaft else "generator_speed"]
        speed = speed - unit["speed_ref"] + self.kcc * power
        order = limited_pi(unit, "pitch for speed", self.kpw * speed, self.kiw * speed, low, high)
        order = order + limited_pi(
            unit, "pitch for power", self.kpc * power, self.kic * power, min(low, 0.0), high
        )
        rate = (order - limited_state(unit, "pitch", low, high)) / (self.tp_s or ONE_STEP_S)
        rate = clip(rate, -ramp_limit(self.rate_min), ramp_limit(self.rate_max))
        set_limited_rate(unit, "pitch", rate, low, high)
