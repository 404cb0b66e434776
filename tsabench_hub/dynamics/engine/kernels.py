"""The pieces of one time step, written for one bus, unit or state and traced for each."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine import iteration
from tsabench_hub.dynamics.engine.pattern import Pattern
from tsabench_hub.dynamics.engine.substitution import Substitution, clear
from tsabench_hub.dynamics.engine.tracer import Trace, Value, alike, assign, each
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import located

_ABSURD_VOLTAGE_PU = 4.0
_NEGLIGIBLE = 2.0**-60


class Kernels:
    """Traces of a grid's equations, by kernel name, with the states and entries that they use."""

    def __init__(self, grid: Grid, sites: list[Site]) -> None:
        self._grid = grid
        self.states: list[tuple[str, str]] = []
        injections = [self._trace_site(site, inject) for site in sites]
        derivatives = [self._trace_site(site, derive) for site in sites]
        terminals = _buses(injections + derivatives, "v_re") | _buses(injections, "i_re")
        terminals |= {site.bus for site in sites}
        self.pattern = Pattern(grid, terminals)
        guessed = sorted(_buses(injections, "v_re"))
        self.iterated = bool(guessed)
        substitution = Substitution(self.pattern, symmetric=not grid.branches.tap.imag.any())
        self.factors, core = substitution.factors, self.pattern.core
        # Currents that follow a voltage are injected in each iteration, and the others once.
        following = [_renamed(t, "v", "guess") for t in injections if _buses([t], "v_re")]
        fixed = [t for t in injections if not _buses([t], "v_re")]
        once = "fixed" if guessed else "i"
        self.traces = {
            "inject": [
                *iteration.first_guess(guessed),
                *each(core, clear, once),
                *_alike_together([_renamed(trace, "i", once) for trace in fixed]),
            ],
            "solve": [
                *each(core if guessed else [], _copy, once, "i"),
                *_alike_together(following),
                *substitution.core(),
                *iteration.change(guessed),
            ],
            "relax": iteration.next_guess(guessed),
            "derive": _alike_together(derivatives),
            "guard": [assign({"excess": 0.0}), *each(sorted(terminals), _guard_voltage)],
            "observe": substitution.rest(),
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

    def _trace_site(self, site: Site, equations: Callable[[Unit], None]) -> Trace:
        trace = Trace()
        unit = Unit(self._grid, site, trace)
        with located(f"{self._grid.dyr}, generator {site.name}"):
            equations(unit)
        self.states += unit.states
        return trace


def _alike_together(traces: list[Trace]) -> list[Trace]:
    groups: dict[Hashable, list[Trace]] = {}
    for trace in traces:
        groups.setdefault(tuple(trace.operations), []).append(trace)
    return [trace for group in groups.values() for trace in group]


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


def _copy(memory: Trace, bus: int, source: str, target: str) -> None:
    for part in ("re", "im"):
        memory[f"{target}_{part}", bus] = memory[f"{source}_{part}", bus]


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
