"""WTDTA1: a wind turbine's drive train."""

import math
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.model import Model, Role, applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.support.errors import TsabenchError

_SLOWEST_PU = 0.01  # Keeps the torque of a turbine that has stopped finite.


@dataclass(frozen=True)
class WTDTA1(Model):
    """Wind turbine drive train: one mass, or two on an elastic shaft."""

    h_s: float = parameter("s", "Inertia constant of turbine and generator", positive=True)
    damping: float = parameter("pu", "Damping of the generator's departure from its starting speed")
    turbine_share: float = parameter("-", "The turbine's share of the inertia; 0 or 1 for one mass")
    frequency_hz: float = parameter("Hz", "Resonant frequency of the shaft, or 0 for one mass")
    shaft_damping: float = parameter("pu", "Damping of the shaft, which one mass does not need")

    role = Role.DRIVE_TRAIN
    needs = ("generator_speed", "turbine_speed", "p_elec")
    offers = ("turbine_power",)
    checked_against = "ANDES; its transfer function"

    @property
    def drives(self) -> tuple[str, ...]:
        return ("generator_speed", "turbine_speed") if self.has_shaft else ("generator_speed",)

    @property
    def has_shaft(self) -> bool:
        """Whether the turbine has a speed of its own."""
        return 0 < self.turbine_share < 1 and self.frequency_hz != 0

    @property
    def remarks(self) -> list[str]:
        rigid = self.turbine_share and not self.has_shaft
        return applying({"Freq1 = 0 or Htfrac = 1, so the drive train is one mass": rigid})

    @classmethod
    def in_order(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        """A record whose Htfrac is zero has no shaft, and may end before the shaft's damping."""
        return (*values, "0") if len(values) == 4 and not values[2].strip("0.") else values

    def check(self) -> None:
        if not 0 <= self.turbine_share <= 1:
            raise TsabenchError("the turbine's share of the inertia must be from 0 to 1.")

    def start(self, unit: Unit) -> None:
        unit["starting speed"], unit["turbine_power"] = unit["generator_speed"], unit["p_elec"]
        unit["shaft torque"] = unit["p_elec"] / unit["generator_speed"]

    def derivatives(self, unit: Unit) -> None:
        generator, power = unit["generator_speed"], unit["turbine_power"]
        load = unit["p_elec"] / np.maximum(generator, _SLOWEST_PU)
        load = load + self.damping * (generator - unit["starting speed"])
        if not self.has_shaft:
            rate = (power / np.maximum(generator, _SLOWEST_PU) - load) / (2 * self.h_s)
            unit.set_rate("generator_speed", rate)
            return
        turbine, h_turbine = unit["turbine_speed"], self.turbine_share * self.h_s
        h_generator = self.h_s - h_turbine
        shaft = unit["shaft torque"] + self.shaft_damping * (turbine - generator)
        drive = power / np.maximum(turbine, _SLOWEST_PU)
        stiffness = 2 * h_turbine * h_generator / self.h_s * (math.tau * self.frequency_hz) ** 2
        unit.set_rate("turbine_speed", (drive - shaft) / (2 * h_turbine))
        unit.set_rate("generator_speed", (shaft - load) / (2 * h_generator))
        unit.set_rate("shaft torque", stiffness * (turbine - generator))
