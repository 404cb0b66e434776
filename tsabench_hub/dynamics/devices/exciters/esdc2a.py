"""ESDC2A: the IEEE type DC2A exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.exciters.esdc1a import ESDC1A
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ESDC2A(ESDC1A):
    """ESDC1A, with a regulator fed from the machine's terminals."""

    def supply(self, unit: Unit) -> Value:
        return unit.voltage_magnitude()
