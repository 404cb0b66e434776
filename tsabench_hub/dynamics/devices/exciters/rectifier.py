"""A rectifier's regulation, and the compound source that feeds a static exciter's rectifier."""

import cmath
import math

import numpy as np

from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value

COMPOUND_NEEDS = ("efd", "ifd", "p_elec", "q_elec")
"""The signals that an exciter with a compound source needs."""
_LEAST_VOLTAGE_PU = 1e-12  # Far under a bolted fault's, so that the current is still found there.


def rectified(source: Value, load: Value) -> Value:
    """VE times FEX(load / VE), in the rectifier's three modes. The load is KC Ifd."""
    load = np.maximum(load, 0.0)
    middle = np.sqrt(np.maximum(0.75 * source * source - load * load, 0.0))
    heavier = np.where(load <= 0.75 * source, middle, 1.732 * np.maximum(source - load, 0.0))
    return np.where(load <= 0.433 * source, source - 0.577 * load, heavier)


def source_behind(output: Value, load: Value) -> Value:
    """The VE that `rectified` turns into this output."""
    light, middle = output + 0.577 * load, np.sqrt((output * output + load * load) / 0.75)
    heavier = np.where(load <= 0.75 * middle, middle, output / 1.732 + load)
    return np.where(load <= 0.433 * light, light, heavier)


def compound_supply(
    unit: Unit, kp: float, ki: float, kc: float, xl: float = 0.0, angle_deg: float = 0.0
) -> Value:
    """VB, the rectified |KP V + j (KI + KP XL) I|, where KP has the given angle."""
    voltage = unit.voltage_magnitude()
    source = abs(kp) * voltage
    if ki or xl:
        on_voltage = cmath.rect(kp, math.radians(angle_deg))
        on_current = 1j * (ki + on_voltage * xl)
        # With the voltage along the real axis, the current is (P - jQ) / V.
        inverse = 1 / np.maximum(voltage, _LEAST_VOLTAGE_PU)
        active, reactive = unit["p_elec"] * inverse, unit["q_elec"] * inverse
        x = on_voltage.real * voltage + on_current.real * active + on_current.imag * reactive
        y = on_voltage.imag * voltage + on_current.imag * active - on_current.real * reactive
        source = np.sqrt(x * x + y * y)
    return rectified(source, kc * unit["ifd"]) if kc else source


def share_of_supply(unit: Unit, output: Value, supply: Value) -> Value:
    """At the start, what the supply VB must be multiplied by to give this output."""
    unit.require(supply > 0, "the rectifier starts with no voltage, so check KP, KI and KC")
    return output / np.where(supply > 0, supply, np.inf)
