"""Records the arithmetic that plain NumPy code does, so that it can be compiled across lanes.

A model's equations run once on `Signal`s. Its parameters stay Python floats, so an `if` on a
parameter, and arithmetic among parameters, is settled here and costs nothing in a run.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Value = Any
"""A float, an array over operating points, or a `Signal`. Equations work on all three."""
Operation = tuple[Any, ...]

_ROUNDER = 1.5 * 2.0**52  # Adding and subtracting this rounds to a whole number.


class Trace:
    """Operations on named rows of memory. Traces with equal operations can share one loop."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.rows: dict[Hashable, int] = {}
        self.written: set[Hashable] = set()
        self.constants: list[float] = []
        self._known: dict[Hashable, Value] = {}
        self._turns: dict[int, dict[str, Signal]] = {}

    def __getitem__(self, row: Hashable) -> Value:
        if row not in self._known:
            self._known[row] = self._add("load", self.rows.setdefault(row, len(self.rows)))
        return self._known[row]

    def __setitem__(self, row: Hashable, value: Value) -> None:
        self._add("store", self.rows.setdefault(row, len(self.rows)), self._operand(value))
        self._known[row] = value
        self.written.add(row)

    def apply(self, name: str, *values: Value) -> Value:
        """Record one of NumPy's functions."""
        if name in ("sin", "cos"):
            angle = values[0]
            if angle.index not in self._turns:
                self._turns[angle.index] = _sine_and_cosine(angle)
            return self._turns[angle.index][name]
        if name in ("add", "multiply") and not isinstance(values[1], Signal):
            values = values[::-1]
        first, last = values[0], values[-1]
        if name == "divide" and not isinstance(last, Signal):
            return first * (1 / last)
        if name == "subtract" and not isinstance(last, Signal):
            return first + -last
        if not isinstance(first, Signal):
            if (name, first) in (("add", 0), ("multiply", 1)):
                return last
            if (name, first) == ("multiply", 0):
                return 0.0
        return self._add(name, *map(self._operand, values))

    def _operand(self, value: Value) -> int:
        if isinstance(value, Signal):
            return value.index
        self.constants.append(float(value))
        return self._add("constant", len(self.constants) - 1).index

    def _add(self, *operation: Any) -> "Signal":
        self.operations.append(operation)
        return Signal(self, len(self.operations) - 1)


class Signal(NDArrayOperatorsMixin):
    """One value in every lane."""

    def __init__(self, trace: Trace, index: int) -> None:
        self.trace, self.index = trace, index

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Value, **_: Any) -> Value:
        return self.trace.apply(ufunc.__name__, *values)

    def __array_function__(self, function: Any, types: Any, values: Any, options: Any) -> Value:
        return self.trace.apply(function.__name__, *values)

    def __bool__(self) -> bool:
        raise TypeError("A signal differs between lanes: use np.where, not `if`.")


def each(items: Iterable[Any], body: Callable[..., None], *options: Any) -> list[Trace]:
    """A trace of `body(memory, item, *options)` for each item."""
    traces = []
    for item in items:
        traces.append(Trace())
        body(traces[-1], item, *options)
    return traces


def assign(values: Mapping[Hashable, float]) -> Trace:
    """A trace that sets rows to constants."""
    trace = Trace()
    for row, value in values.items():
        trace[row] = value
    return trace


def _sine_and_cosine(angle: Signal) -> dict[str, Signal]:
    """Taylor series on a quarter of the reduced angle, doubled twice. libm is not vectorised."""
    turns: Value = (angle * (0.5 / math.pi) + _ROUNDER) - _ROUNDER
    quarter = angle * 0.25 - turns * (0.5 * math.pi)
    square = quarter * quarter
    sine: Value = 0.0
    cosine: Value = 0.0
    for order in range(14, -1, -2):
        sign = (-1) ** (order // 2)
        sine = sine * square + sign / math.factorial(order + 1)
        cosine = cosine * square + sign / math.factorial(order)
    sine = sine * quarter
    for _ in range(2):
        twice = sine + sine
        sine, cosine = twice * cosine, 1 - twice * sine
    return {"sin": sine, "cos": cosine}
