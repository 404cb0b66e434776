"""The frequency of a bus's voltage, as any device measures it."""

import math

import numpy as np

from tsabench_hub.dynamics.devices.model import Unit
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
    state, (real, imaginary) = f"{name} {_ANGLE}", unit.voltage(bus_number)
    if unit.starting:
        unit[state] = np.arctan2(imaginary, real)
    across = imaginary * np.cos(unit[state]) - real * np.sin(unit[state])
    rate = across / (FILTER_S * np.maximum(unit.voltage_magnitude(bus_number), _FADES_BELOW_PU))
    unit.set_rate(state, rate)
    return rate / (2 * math.pi * unit.grid.frequency_hz)


def is_tracked_angle(state: tuple[str, str]) -> bool:
    """Whether a state is this block's. Like a rotor's angle, it turns when the whole grid does."""
    return state[1].endswith(_ANGLE)
