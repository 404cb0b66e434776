"""Records the arithmetic that plain NumPy code does, so that it can be compiled across lanes.

A model's equations run once on `Signal`s. Its parameters stay Python floats, so an `if` on a
parameter, and arithmetic among parameters, is settled here and costs nothing in a run.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Value = Any
"""A float, an array over operating points, or a `Signal`. Equations work on all three."""
Operation = tuple[Any, ...]

_ARITHMETIC = ("add", "subtract", "multiply", "divide")
_HIGHEST_MULTIPLIED_POWER = 8


class Trace:
    """Operations on named rows of memory. Traces with equal operations can share one loop."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.rows: dict[Hashable, int] = {}
        self.written: set[Hashable] = set()
        self.constants: list[float] = []
        self._known: dict[Hashable, Value] = {}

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
        if name in _ARITHMETIC:
            return self.arithmetic(name, *values)
        if name == "square":
            return values[0] * values[0]
        if name == "power" and not isinstance(values[1], Signal):
            return self._raised(*values)
        return self._add(name, *map(self._operand, values))

    def arithmetic(self, name: str, first: Value, last: Value) -> Value:
        """Record one of the four basic operations, unless a constant makes it needless."""
        if not isinstance(last, Signal):
            if name in ("divide", "subtract"):
                name, last = ("multiply", 1 / last) if name == "divide" else ("add", -last)
            first, last = last, first
        if not isinstance(first, Signal):
            if (name, first) in (("add", 0), ("multiply", 1)):
                return last
            if (name, first) == ("multiply", 0):
                return 0.0
        return self._add(name, self._operand(first), last.index)

    def on_rows(self, rows: Iterable[Hashable]) -> "Trace":
        """The same operations on other rows, in the order of `rows`. It is only for compiling."""
        other = object.__new__(Trace)
        other.operations, other.constants = self.operations, self.constants
        other.rows = {row: slot for slot, row in enumerate(rows)}
        return other

    def _raised(self, base: "Signal", exponent: float) -> Value:
        """Small multiples of a half need no logarithm."""
        if exponent < 0:
            return 1 / self._raised(base, -exponent)
        if exponent % 0.5 or exponent > _HIGHEST_MULTIPLIED_POWER:
            return self._add("power", base.index, self._operand(exponent))
        product: Value = self.apply("sqrt", base) if exponent % 1 else 1.0
        for _ in range(int(exponent)):
            product = product * base
        return product

    def _operand(self, value: Value) -> int:
        if isinstance(value, Signal):
            return value.index
        self.constants.append(float(value))
        return self._add("constant", len(self.constants) - 1).index

    def _add(self, *operation: Any) -> "Signal":
        self.operations.append(operation)
        return Signal(self, len(self.operations) - 1)


def _operators(name: str) -> tuple[Callable[..., Value], Callable[..., Value]]:
    """An operator and its reflection. Going through NumPy would double the time of tracing."""
    return (
        lambda signal, other: signal.trace.arithmetic(name, signal, other),
        lambda signal, other: signal.trace.arithmetic(name, other, signal),
    )


class Signal(NDArrayOperatorsMixin):
    """One value in every lane."""

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")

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


def alike(body: Callable[..., None], rows: Iterable[Sequence[Hashable]]) -> list[Trace]:
    """As `each`, but traced once. `body(memory, rows)` must first use its rows in their order."""
    listed = list(rows)
    once = each(listed[:1], body)
    return [once[0].on_rows(own) for own in listed]


def assign(values: Mapping[Hashable, float]) -> Trace:
    """A trace that sets rows to constants."""
    trace = Trace()
    for row, value in values.items():
        trace[row] = value
    return trace
