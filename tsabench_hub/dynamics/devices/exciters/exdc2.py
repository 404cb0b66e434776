"""EXDC2: the IEEE type DC2 exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.exciters.ieeex1 import IEEEX1
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class EXDC2(IEEEX1):
    """IEEEX1, with a regulator fed from the machine's terminals."""

    checked_against = "ANDES's ESDC2A; its transfer function"

    def supply(self, unit: Unit) -> Value:
        return unit.voltage_magnitude()
