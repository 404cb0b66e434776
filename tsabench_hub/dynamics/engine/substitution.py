"""Traces that solve the network's factorised matrix, by forward and back substitution."""

from collections import ChainMap, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.pattern import Pattern
from tsabench_hub.dynamics.engine.tracer import Trace, alike, each

_LONGEST_UNROLLED = 150


class Substitution:
    """From the currents `i` to the voltages `v`. `factors` gathers the entries that it reads."""

    def __init__(self, pattern: Pattern, symmetric: bool) -> None:
        self.pattern, self._symmetric = pattern, symmetric
        self.factors: dict[int, None] = {}

    def core(self) -> list[Trace]:
        """The buses between the devices. A small core is unrolled, to stay in registers."""
        core, later = self.pattern.core, self.pattern.later
        forward = _spread_out([(j, k) for k in core for j in later[k]])
        back = _spread_out([(k, j) for k in core[::-1] for j in later[k][::-1]])
        if len(forward) + len(core) + len(back) > _LONGEST_UNROLLED:
            divisions = each(core, self._divide)
            return [*self._subtractions(forward, "i"), *divisions, *self._subtractions(back, "v")]
        trace: Any = Trace()
        registers: Any = ChainMap({}, trace)
        for entry in forward:
            _subtract(registers, self._rows_of(entry, "i"))
        for bus in core:
            self._divide(registers, bus)
        for entry in back:
            _subtract(registers, self._rows_of(entry, "v"))
        for row in ((part, k) for k in core for part in ("v_re", "v_im")):
            trace[row] = registers[row]
        return [trace]

    def rest(self) -> list[Trace]:
        """The other buses, from the core's voltages."""
        later, core = self.pattern.later, set(self.pattern.core)
        back = _spread_out([(k, j) for k in reversed(later) if k not in core for j in later[k]])
        cleared = each([k for k in later if k not in core], clear, "v")
        return [*cleared, *self._subtractions(back, "v")]

    def _factor(self, row: int, column: int) -> tuple[Hashable, Hashable]:
        entry = self.pattern.entry[row, column]
        if self._symmetric:  # U is then the transpose of L, which halves the memory read.
            entry = min(entry, self.pattern.entry[column, row])
        self.factors[entry] = None
        return ("y_re", entry), ("y_im", entry)

    def _rows_of(self, entry: tuple[int, int], vector: str) -> tuple[Hashable, ...]:
        """Those that `_subtract` needs for an entry of the factors."""
        (row, column), re, im = entry, f"{vector}_re", f"{vector}_im"
        return *self._factor(row, column), (re, column), (im, column), (re, row), (im, row)

    def _subtractions(self, entries: list[tuple[int, int]], vector: str) -> list[Trace]:
        return alike(_subtract, (self._rows_of(entry, vector) for entry in entries))

    def _divide(self, memory: Trace, bus: int) -> None:
        g, b = map(memory.__getitem__, self._factor(bus, bus))
        x, y = memory["i_re", bus], memory["i_im", bus]
        memory["v_re", bus], memory["v_im", bus] = g * x - b * y, g * y + b * x


def clear(memory: Trace, bus: int, vector: str) -> None:
    """Set a bus's entry of a complex vector to zero."""
    memory[f"{vector}_re", bus] = memory[f"{vector}_im", bus] = 0.0


def _spread_out(entries: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """A substitution's (target, source) entries, ordered so that few wait for the one before."""
    ready: dict[int, int] = defaultdict(int)
    turns = []
    for target, source in entries:
        ready[target] = 1 + max(ready[target], ready[source])
        turns.append(ready[target])
    return [entries[k] for k in np.argsort(turns, kind="stable")]


def _subtract(memory: Trace, rows: Sequence[Hashable]) -> None:
    """Take the product of two complex numbers from a third."""
    g, b, x, y, real, imaginary = map(memory.__getitem__, rows)
    memory[rows[4]], memory[rows[5]] = real - g * x + b * y, imaginary - g * y - b * x
