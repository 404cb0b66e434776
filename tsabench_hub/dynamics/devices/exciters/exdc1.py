"""EXDC1: the IEEE type DC1 exciter, on the machine's shaft."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.exciters.ieeex1 import IEEEX1
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class EXDC1(IEEEX1):
    """IEEEX1, with a field voltage in proportion to the speed."""

    needs = ("efd", "ifd", "speed")
    checked_against = "ANDES's EXDC2; its transfer function"

    def derivatives(self, unit: Unit) -> None:
        super().derivatives(unit)
        unit["efd"] = unit["exciter"] * (1 + unit["speed"])
