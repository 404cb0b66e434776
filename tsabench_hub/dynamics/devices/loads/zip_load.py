"""Sources whose current follows their voltage, such as loads that hold their power."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.model import Source, Unit
from tsabench_hub.dynamics.engine.tracer import Value

_LOW_VOLTAGE_PU = 0.7


@dataclass(frozen=True)
class Follower(Source):
    """A source with no angle of its own.

    The admittance that it shows at the start is in the matrix, and it injects only the difference.
    A turn of all angles is then solved exactly, and the network needs few iterations.
    """

    def start_admittance(self, unit: Unit) -> Value:
        admittance = -unit.start.current / unit.start.voltage
        unit["g"], unit["b"] = admittance.real, admittance.imag
        return admittance

    def inject_admittance(self, unit: Unit, g: Value, b: Value, factor: Value = 1.0) -> None:
        """Draw `factor` (g + jb) V. The matrix holds `factor` times the admittance at rest."""
        g, b, (v_re, v_im) = factor * (unit["g"] - g), factor * (unit["b"] - b), unit.voltage()
        unit.inject(g * v_re - b * v_im, g * v_im + b * v_re)


@dataclass(frozen=True)
class ZipLoad(Follower):
    """The shares of a load held at constant current and constant power. The rest is impedance.

    Below 0.7 pu all of it turns to impedance. `load_factor` scales the whole load, and whoever
    changes it scales the load's admittance in the matrix too.
    """

    current_share: float = 0.0
    power_share: float = 0.0

    def start(self, unit: Unit) -> None:
        unit["load_factor"] = 1.0
        unit["v_start"] = np.maximum(unit.voltage_magnitude(), _LOW_VOLTAGE_PU)

    def inject(self, unit: Unit) -> None:
        if self.current_share or self.power_share:
            ratio = unit["v_start"] / np.maximum(unit.voltage_magnitude(), _LOW_VOLTAGE_PU)
            scale = 1 + self.current_share * (ratio - 1) + self.power_share * (ratio * ratio - 1)
            self.inject_admittance(unit, scale * unit["g"], scale * unit["b"], unit["load_factor"])
