"""The pieces of one time step, written for one bus, unit or state and traced for each."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.pattern import Pattern
from tsabench_hub.dynamics.engine.tracer import Trace, Value, alike, assign, each
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import located

_LONGEST_UNROLLED = 150
_MOST_MIXING, _LARGEST_MIXING = 0.98, 20.0
_REAL_ITERATIONS, _COMPLEX_ITERATIONS = 25, 10
_ABSURD_VOLTAGE_PU = 4.0
_NEGLIGIBLE = 2.0**-60


class Kernels:
    """Traces of a grid's equations, by kernel name, with the states and entries that they use."""

    def __init__(self, grid: Grid, sites: list[Site]) -> None:
        self._grid = grid
        self.states: list[tuple[str, str]] = []
        self.factors: dict[int, None] = {}
        injections = [self._trace_site(site, inject) for site in sites]
        derivatives = [self._trace_site(site, derive) for site in sites]
        terminals = _buses(injections + derivatives, "v_re") | _buses(injections, "i_re")
        terminals |= {site.bus for site in sites}
        self.pattern = Pattern(grid, terminals)
        guessed = sorted(_buses(injections, "v_re"))
        self.iterated = bool(guessed)
        self._symmetric = not grid.branches.tap.imag.any()
        core, later = self.pattern.core, self.pattern.later
        in_core = set(core)
        rest = _spread_out([(k, j) for k in reversed(later) if k not in in_core for j in later[k]])
        # Currents that follow a voltage are injected in each iteration, and the others once.
        following = [_renamed(t, "v", "guess") for t in injections if _buses([t], "v_re")]
        fixed = [t for t in injections if not _buses([t], "v_re")]
        once = "fixed" if guessed else "i"
        self.traces = {
            "inject": [
                *each(guessed, _guess),
                assign({"trend": 0.0, "iteration": 0.0} if guessed else {}),
                *each(core, _clear, once),
                *_alike_together([_renamed(trace, "i", once) for trace in fixed]),
            ],
            "solve": [
                *each(core if guessed else [], _copy, once, "i"),
                *_alike_together(following),
                *self._solve_core(),
                assign({"change": 0.0}),
                *each(guessed, _add_change),
            ],
            "relax": [
                assign({"overlap_re": 0.0, "overlap_im": 0.0, "progress": 1e-30}),
                *each(guessed, _compare_residuals),
                *each(["iteration"], _choose_mixing),
                *each(guessed, _relax_guess),
            ],
            "derive": _alike_together(derivatives),
            "guard": [assign({"excess": 0.0}), *each(sorted(terminals), _guard_voltage)],
            "observe": [
                *each([k for k in later if k not in in_core], _clear, "v"),
                *self._subtractions(rest, "v"),
            ],
            "first_stage": [
                *each([(1 / 2, 0.0, 0.0)], _prepare_stage),
                *alike(
                    _first_stage, ((x, ("rate", x), "reach", ("former", x)) for x in self.states)
                ),
            ],
            "second_stage": [*each([(1 / 2, 0.0, 1.0)], _prepare_stage), *each(["trend"], _jump)],
            "third_stage": each([(1.0, 0.0, 0.0)], _prepare_stage),
            "fourth_stage": each([(1 / 6, 1 / 6, 1.0)], _prepare_stage),
            "later_stage": _alike_together(each(sites, self._later_stage)),
        }

    def _later_stage(self, memory: Any, site: Site) -> None:
        """A unit's rates and its update in one pass, which keeps its signals in registers."""
        signals: ChainMap[Hashable, Value] = ChainMap({}, memory)
        unit = Unit(self._grid, site, signals)
        derive(unit)
        for state in unit.states:
            # Within a step, a rate's row holds the weighted sum of the stages' rates.
            rate, total = signals["rate", state], memory["rate", state]
            memory["rate", state] = total + 2 * rate
            memory[state] = (
                memory["former", state] + memory["reach"] * rate + memory["weight"] * total
            )

    def _solve_core(self) -> list[Trace]:
        """Forward and back substitution. A small core is unrolled, to stay in registers."""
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

    def _trace_site(self, site: Site, equations: Callable[[Unit], None]) -> Trace:
        trace = Trace()
        unit = Unit(self._grid, site, trace)
        with located(f"{self._grid.dyr}, generator {site.name}"):
            equations(unit)
        self.states += unit.states
        return trace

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


def _alike_together(traces: list[Trace]) -> list[Trace]:
    groups: dict[Hashable, list[Trace]] = {}
    for trace in traces:
        groups.setdefault(tuple(trace.operations), []).append(trace)
    return [trace for group in groups.values() for trace in group]


def _spread_out(entries: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """A substitution's (target, source) entries, ordered so that few wait for the one before."""
    ready: dict[int, int] = defaultdict(int)
    turns = []
    for target, source in entries:
        ready[target] = 1 + max(ready[target], ready[source])
        turns.append(ready[target])
    return [entries[k] for k in np.argsort(turns, kind="stable")]


def _renamed(trace: Trace, old: str, new: str) -> Trace:
    """The trace, changed to use another vector over the buses."""
    names = {f"{old}_{part}": f"{new}_{part}" for part in ("re", "im")}
    return trace.on_rows(
        (names.get(row[0], row[0]), *row[1:]) if isinstance(row, tuple) else row
        for row in trace.rows
    )


def _buses(traces: list[Trace], kind: str) -> set[int]:
    """Those whose row of that kind, such as `v_re`, the traces use."""
    rows = (row for trace in traces for row in trace.rows if isinstance(row, tuple))
    return {row[1] for row in rows if row[0] == kind}


def inject(unit: Unit) -> None:
    """A site's equations before the network is solved."""
    unit.site.source.inject(unit)


def derive(unit: Unit) -> None:
    """A site's equations after it."""
    unit.site.source.measure(unit)
    for model in (*unit.site.controllers, unit.site.source):
        model.derivatives(unit)


def _clear(memory: Trace, bus: int, vector: str) -> None:
    memory[f"{vector}_re", bus] = memory[f"{vector}_im", bus] = 0.0


def _subtract(memory: Trace, rows: Sequence[Hashable]) -> None:
    """Take the product of two complex numbers from a third."""
    g, b, x, y, real, imaginary = map(memory.__getitem__, rows)
    memory[rows[4]], memory[rows[5]] = real - g * x + b * y, imaginary - g * y - b * x


def _copy(memory: Trace, bus: int, source: str, target: str) -> None:
    for part in ("re", "im"):
        memory[f"{target}_{part}", bus] = memory[f"{source}_{part}", bus]


def _guess(memory: Trace, bus: int) -> None:
    """Start from the last voltage. Where `trend` is 1, go on as it moved in the last half step."""
    trend = memory["trend"]
    for part in ("re", "im"):
        last, earlier = memory[f"v_{part}", bus], memory[f"earlier_{part}", bus]
        memory[f"guess_{part}", bus] = np.where(trend > 0, last + (last - earlier), last)
        memory[f"earlier_{part}", bus] = np.where(np.abs(trend) > 0, last, earlier)


def _residual(memory: Trace, bus: int) -> list[Value]:
    return [memory[f"v_{part}", bus] - memory[f"guess_{part}", bus] for part in ("re", "im")]


def _add_change(memory: Trace, bus: int) -> None:
    x, y = _residual(memory, bus)
    memory["change"] = memory["change"] + (x * x + y * y)


def _compare_residuals(memory: Trace, bus: int) -> None:
    rows = [("residual", (part, bus)) for part in ("v_re", "v_im")]
    a, b = _residual(memory, bus)
    x, y = a - memory[rows[0]], b - memory[rows[1]]
    memory["overlap_re"] = memory["overlap_re"] + (x * a + y * b)
    memory["overlap_im"] = memory["overlap_im"] + (x * b - y * a)
    memory["progress"] = memory["progress"] + (x * x + y * y)
    memory[rows[0]], memory[rows[1]] = a, b


def _choose_mixing(memory: Trace, turn: str) -> None:
    """Anderson's weight for the iterate before the last: that which leaves the least residual.

    A real weight suits inverters, and loads at constant power may need a complex one, so the two
    take turns. Above 1, a weight would lead to a solution that the network cannot hold.
    """
    count = memory[turn]
    a, b = (memory[f"overlap_{part}"] / memory["progress"] for part in ("re", "im"))
    b = np.where(count > _REAL_ITERATIONS, b, 0.0)
    usable = (count > 0) & (a < _MOST_MIXING) & (a * a + b * b < _LARGEST_MIXING**2)
    memory["mixing_re"], memory["mixing_im"] = np.where(usable, a, 0.0), np.where(usable, b, 0.0)
    memory[turn] = np.where(count < _REAL_ITERATIONS + _COMPLEX_ITERATIONS, count + 1, 1.0)


def _relax_guess(memory: Trace, bus: int) -> None:
    """A lane that has converged keeps its guess, so that slower lanes do not change its result."""
    solved = memory["change"] <= memory["tolerance"]
    a, b = memory["mixing_re"], memory["mixing_im"]
    x, y = (memory[f"iterate_{part}", bus] - memory[f"v_{part}", bus] for part in ("re", "im"))
    for part, move in (("re", a * x - b * y), ("im", a * y + b * x)):
        guess, last = (f"guess_{part}", bus), memory[f"v_{part}", bus]
        memory[guess] = np.where(solved, memory[guess], last + move)
        memory[f"iterate_{part}", bus] = last


def _guard_voltage(memory: Trace, bus: int) -> None:
    """`excess` stays zero unless a voltage is absurd or not a number."""
    x, y = memory["v_re", bus], memory["v_im", bus]
    memory["excess"] = memory["excess"] + np.maximum(x * x + y * y - _ABSURD_VOLTAGE_PU**2, 0.0)


def _prepare_stage(memory: Trace, factors: tuple[float, float, float]) -> None:
    """A stage sets state = former + reach * rate + weight * (the sum of earlier rates).

    Its `trend` is 1 if it lies half a step after the stage before.
    """
    reach, weight, memory["trend"] = factors
    memory["reach"], memory["weight"] = reach * memory["step"], weight * memory["step"]


def _jump(memory: Trace, trend: str) -> None:
    """The voltages before an event say nothing of those after it."""
    memory[trend] = np.where(memory["switched"] > 0.5, -1.0, memory[trend])


def _first_stage(memory: Trace, rows: Sequence[Hashable]) -> None:
    state, rate, reach = map(memory.__getitem__, rows[:3])
    # A state that decays to zero must not pass through subnormal numbers, which are slow.
    memory[rows[3]], memory[rows[0]] = (state + _NEGLIGIBLE) - _NEGLIGIBLE, state + reach * rate
