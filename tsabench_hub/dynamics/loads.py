"""Loads that hold their current or their power."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.device import Source, Unit

_LOW_VOLTAGE_PU = 0.7


@dataclass(frozen=True)
class ZipLoad(Source):
    """The shares of each load held at constant current and constant power. The rest is impedance.

    The whole load is in the admittance matrix, so this injects only the difference. Below 0.7 pu
    all of it turns to impedance.
    """

    current_share: float = 0.0
    power_share: float = 0.0

    def start(self, unit: Unit) -> None:
        admittance = -unit.start.current / unit.start.voltage
        unit["g"], unit["b"] = admittance.real, admittance.imag
        unit["v_start"] = np.maximum(unit.voltage_magnitude(), _LOW_VOLTAGE_PU)

    def inject(self, unit: Unit) -> None:
        ratio = unit["v_start"] / np.maximum(unit.voltage_magnitude(), _LOW_VOLTAGE_PU)
        relief = self.current_share * (1 - ratio) + self.power_share * (1 - ratio * ratio)
        g, b, (v_re, v_im) = unit["g"] * relief, unit["b"] * relief, unit.voltage()
        unit.inject(g * v_re - b * v_im, g * v_im + b * v_re)
