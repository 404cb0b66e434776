"""WTARA1: a wind turbine's aerodynamics."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.model import Model, Role
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class WTARA1(Model):
    """Wind turbine aerodynamics: the power that pitching sheds, in a steady wind."""

    ka: float = parameter("pu/deg²", "Aerodynamic gain")
    pitch0: float = parameter("deg", "Starting pitch angle")

    role = Role.AERODYNAMICS
    accepts = ("turbine_power",)
    drives = ("turbine_power",)
    offers = ("pitch",)
    checked_against = "its transfer function"

    @classmethod
    def in_order(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        """Some files add a zero, which has no use."""
        return values[:2] if values[2:] == ("0",) else values

    def start(self, unit: Unit) -> None:
        unit["pitch"], unit["wind power"] = self.pitch0, unit["turbine_power"]

    def derivatives(self, unit: Unit) -> None:
        shed = self.ka * unit["pitch"] * (unit["pitch"] - self.pitch0)
        unit["turbine_power"] = unit["wind power"] - shed
