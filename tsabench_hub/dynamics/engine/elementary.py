"""Elementary functions as series, since libm is not vectorised and differs between machines.

Each takes signals, and the `np.finfo` of the precision that it must reach.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.tracer import Value


def _polynomial(x: Value, factors: Iterable[float]) -> Value:
    """With the lowest power first."""
    total: Value = 0.0
    for factor in reversed(list(factors)):
        total = total * x + factor
    return total


def _terms(kind: Any, single: int, double: int) -> range:
    return range(single if kind.bits == 32 else double)


def _rounded(x: Value, kind: Any) -> Value:
    """To a whole number. The sum has no digits left for a fraction."""
    large = 1.5 * 2.0**kind.nmant
    return (x + large) - large


def _sine_and_cosine(angle: Value, kind: Any) -> tuple[Value, Value]:
    """Taylor series on a quarter of the reduced angle, doubled twice."""
    quarter = angle * 0.25 - _rounded(angle * (0.5 / math.pi), kind) * (0.5 * math.pi)
    square, orders = quarter * quarter, _terms(kind, 5, 8)
    sine = _polynomial(square, ((-1) ** k / math.factorial(2 * k + 1) for k in orders)) * quarter
    cosine = _polynomial(square, ((-1) ** k / math.factorial(2 * k) for k in orders))
    for _ in range(2):
        twice = sine + sine
        sine, cosine = twice * cosine, 1 - twice * sine
    return sine, cosine


def _exp(x: Value, kind: Any) -> Value:
    """A power of two, times the Taylor series of what is left. It saturates far from zero."""
    largest = (kind.maxexp - 4) * math.log(2)
    x = np.minimum(np.maximum(x, -largest), largest)
    whole = _rounded(x / math.log(2), kind)
    factors = (1 / math.factorial(k) for k in _terms(kind, 8, 14))
    return x.trace.apply("two_to", whole) * _polynomial(x - whole * math.log(2), factors)


def _odd_series(x: Value, sign: int, kind: Any) -> Value:
    """artanh for a sign of 1, and arctan for -1, of a value within 0.2 of zero."""
    return x * _polynomial(x * x, (sign**k / (2 * k + 1) for k in _terms(kind, 5, 11)))


def _log(x: Value, kind: Any) -> Value:
    whole = x.trace.apply("exponent", x * math.sqrt(2))
    rest = x * x.trace.apply("two_to", -whole)
    found = whole * math.log(2) + 2 * _odd_series((rest - 1) / (rest + 1), 1, kind)
    return np.where(x > 0, found, np.where(x >= 0, -math.inf, math.nan))


def _power(base: Value, exponent: Value, kind: Any) -> Value:
    raised = _exp(exponent * _log(np.maximum(base, float(kind.tiny)), kind), kind)
    return np.where(base < 0, math.nan, np.where((base <= 0) & (exponent > 0), 0.0, raised))


def _arctan2(y: Value, x: Value, kind: Any) -> Value:
    """The angle within an eighth of a turn is halved twice, and then put back in its place."""
    up, along = np.abs(y), np.abs(x)
    slope = np.minimum(up, along) / np.maximum(np.maximum(up, along), float(kind.tiny))
    for _ in range(2):
        slope = slope / (1 + np.sqrt(1 + slope * slope))
    angle = 4 * _odd_series(slope, -1, kind)
    angle = np.where(up > along, math.pi / 2 - angle, angle)
    angle = np.where(x < 0, math.pi - angle, angle)
    return np.where(y < 0, -angle, angle)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "sin": lambda x, kind: _sine_and_cosine(x, kind)[0],
    "cos": lambda x, kind: _sine_and_cosine(x, kind)[1],
    "tanh": lambda x, kind: 1 - 2 / (_exp(2 * x, kind) + 1),
    "sign": lambda x, kind: np.where(x > 0, 1.0, np.where(x < 0, -1.0, x)),
    "hypot": lambda x, y, kind: np.sqrt(x * x + y * y),
    "exp": _exp,
    "log": _log,
    "power": _power,
    "arctan2": _arctan2,
}
"""By NumPy's names."""
