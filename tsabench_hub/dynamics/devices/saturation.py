"""Saturation curves through two given points."""

import math

import numpy as np

from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

Point = tuple[float, float]
"""A level, and the saturation S there."""


def falls(first: Point, second: Point) -> bool:
    """Whether level * S is smaller at the higher of two points, as it is in no real iron."""
    (low, s_low), (high, s_high) = sorted((first, second))
    return 0 < low < high and 0 < s_high * high < s_low * low


def quadratic_excess(level: Value, first: Point, second: Point, may_fall: bool = False) -> Value:
    """level * S(level) = B (level - A)^2 above A, through two points.

    As in PSS/E, a zero in either point means no saturation. Points that fall put A above both.
    """
    (low, s_low), (high, s_high) = sorted((first, second))
    if 0 in (low, s_low, high, s_high):
        return 0.0
    rises = 0 < s_low * low < s_high * high and low != high
    if not (rises or (may_fall and falls(first, second))):
        raise TsabenchError("saturation must be positive and rise with the voltage.")
    ratio = math.sqrt(s_low * low / (s_high * high))
    threshold = (low - ratio * high) / (1 - ratio)
    above = np.maximum(level - threshold, 0.0)
    return s_high * high / (high - threshold) ** 2 * above * above


def exponential(flux: Value, s10: float, s12: float) -> Value:
    """S(flux) = S(1.0) flux^x, through S(1.0) and S(1.2)."""
    if 0 in (s10, s12):
        return 0.0
    if not 0 < s10 < s12:
        raise TsabenchError("saturation must be positive and rise with the voltage.")
    return s10 * np.exp(math.log(s12 / s10) / math.log(1.2) * np.log(flux))
