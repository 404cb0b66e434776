"""The frequency of a bus's voltage, as any device measures it."""

import math

import numpy as np

from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value

FILTER_S = 0.04
_FADES_BELOW_PU = 0.1
_ANGLE = "tracked angle"


def bus_frequency(unit: Unit, name: str, bus_number: int = 0) -> Value:
    """The deviation from nominal, in pu, at the terminal or a remote bus. It is a block.

    An angle follows the voltage's, and its rate is the result: s / (1 + s FILTER) on the bus angle,
    for small differences. The sine of the difference never wraps, bounds what a switching can do,
    and is never faster than at rest. A voltage near zero has no angle, so the result fades there.
    """
    angle, (real, imaginary) = tracked_angle(unit, name, bus_number), unit.voltage(bus_number)
    across = imaginary * np.cos(angle) - real * np.sin(angle)
    rate = across / (FILTER_S * np.maximum(unit.voltage_magnitude(bus_number), _FADES_BELOW_PU))
    unit.set_rate(f"{name} {_ANGLE}", rate)
    return rate / (2 * math.pi * unit.grid.frequency_hz)


def tracked_angle(unit: Unit, name: str, bus_number: int = 0) -> Value:
    """The state of the `bus_frequency` of that name."""
    if unit.starting:
        real, imaginary = unit.voltage(bus_number)
        unit[f"{name} {_ANGLE}"] = np.arctan2(imaginary, real)
    return unit[f"{name} {_ANGLE}"]


def is_tracked_angle(state: tuple[str, str]) -> bool:
    """Whether a state is this block's. Like a rotor's angle, it turns when the whole grid does."""
    return state[1].endswith(_ANGLE)
