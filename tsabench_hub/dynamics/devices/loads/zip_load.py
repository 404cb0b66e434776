"""Sources whose current follows their voltage, such as loads that hold their power."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from tsabench_hub.dynamics.devices.model import Source
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.grid.modelling import Shares
from tsabench_hub.support.arrays import Floats

# Below these voltages, PSS/E's curves take a load's power and its current to zero. The constants
# are those of OpenIPSL's PSS/E load.
_POWER_HOLDS_PU, _CURRENT_HOLDS_PU = 0.7, 0.5
_CURRENT_SCALE, _CURRENT_EXPONENT = 1.502, 1.769
_DEAD_PU = 1e-6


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

    `load_factor` scales the whole load, and whoever changes it scales the load's admittance in the
    matrix too.
    """

    current: Shares
    power: Shares

    def start(self, unit: Unit) -> None:
        unit["load_factor"] = 1.0
        for name, (_, curve) in self._parts.items():
            unit[name] = 1 / curve(_voltage(unit))

    def inject(self, unit: Unit) -> None:
        if not self._parts:
            return
        voltage = _voltage(unit)
        p_scale: Value = 1.0
        q_scale: Value = 1.0
        for name, (shares, curve) in self._parts.items():
            change = unit[name] * curve(voltage) - 1
            p_scale, q_scale = p_scale + shares.p * change, q_scale + shares.q * change
        self.inject_admittance(unit, p_scale * unit["g"], q_scale * unit["b"], unit["load_factor"])

    @property
    def _parts(self) -> dict[str, tuple[Shares, Callable[[Value], Value]]]:
        """The parts that are not impedance, by the signal that scales each to 1 at the start."""
        parts = {
            "current_scale": (self.current, _admittance_at_constant_current),
            "power_scale": (self.power, _admittance_at_constant_power),
        }
        return {name: part for name, part in parts.items() if part[0]}


def admittance_at_exponent(unit: Unit, exponent: float) -> Value:
    """Of a load that draws V^exponent while it can.

    At low voltage, an exponent under 1 follows the curve of constant power, and one under 2 that
    of constant current. A negative one stops rising where the curve begins.
    """
    if exponent == 2:
        return 1.0
    voltage = _voltage(unit)
    if exponent > 2:
        return voltage ** (exponent - 2)
    if exponent >= 1:
        return voltage ** (exponent - 1) * _admittance_at_constant_current(voltage)
    level = np.maximum(voltage, _POWER_HOLDS_PU) if exponent < 0 else voltage
    return level**exponent * _admittance_at_constant_power(voltage)


def _voltage(unit: Unit) -> Value:
    return np.maximum(unit.voltage_magnitude(), _DEAD_PU)


@functools.cache
def _current_series() -> list[float]:
    """The current's curve over √V, as a polynomial in ⁴√V, with the highest power first.

    It gives the curve within 1e-5. exp and log are not vectorised, and would double a run's time.
    """

    def curve(root: Floats) -> Floats:
        rising = root ** (4 * _CURRENT_EXPONENT)
        slope = _CURRENT_SCALE * _CURRENT_EXPONENT * rising / root**6
        return slope * np.exp(-_CURRENT_SCALE * rising)

    series = Chebyshev.interpolate(curve, 11, domain=(0, _CURRENT_HOLDS_PU**0.25))
    return [float(factor) for factor in series.convert(kind=Polynomial).coef[::-1]]


def _admittance_at_constant_current(voltage: Value) -> Value:
    """Of a load that draws 1 pu of current while it can.

    The curve ends 0.35% above 1. It is cut off at 1, because the network's solution would
    otherwise jump back and forth across that step.
    """
    square_root = np.sqrt(np.minimum(voltage, _CURRENT_HOLDS_PU))
    fourth_root = np.sqrt(square_root)
    total: Value = 0.0
    for factor in _current_series():
        total = total * fourth_root + factor
    return np.minimum(total * square_root, 1.0) / voltage


def _admittance_at_constant_power(voltage: Value) -> Value:
    """Of a load that draws 1 pu of power while it can. Two parabolas join 0 to 1."""
    level = np.minimum(voltage / _POWER_HOLDS_PU, 1.0)
    power = np.where(level < 0.5, 2 * level * level, 1 - 2 * (1 - level) * (1 - level))
    return power / (voltage * voltage)
