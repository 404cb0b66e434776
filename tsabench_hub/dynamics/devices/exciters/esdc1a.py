"""ESDC1A: the IEEE type DC1A exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.exciters.ieeex1 import IEEEX1


@dataclass(frozen=True)
class ESDC1A(IEEEX1):
    """IEEEX1, with a field voltage that cannot reverse."""

    checked_against = "ANDES's IEEEX1; its transfer function"

    @property
    def least_output(self) -> float:
        return 0.0
