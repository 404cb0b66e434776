"""Draws the events that a recipe lists by name, with their parameters."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.events.conditions import Conditions, Equipment, LinePoint
from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.dynamics.events.event import Event, Scenario
from tsabench_hub.generate.event_tables import EventTable, Parameter
from tsabench_hub.generate.members import event_classes
from tsabench_hub.generate.recipe import Recipe, Split
from tsabench_hub.generate.sampling.faults import FaultDraws, happens, weighted
from tsabench_hub.generate.sampling.streams import Randoms
from tsabench_hub.grid.powerflow import PowerFlow
from tsabench_hub.support.errors import TsabenchError, located, unknown

_EQUIPMENT: dict[str, Callable[[System], list[Any]]] = {
    "buses": lambda system: system.grid.buses.number.tolist(),
    "load_buses": lambda system: system.grid.buses.number[system.load_buses].tolist(),
    "lines": lambda system: [
        name
        for name, is_line in zip(
            system.grid.branch_names, system.grid.branches.is_line, strict=True
        )
        if is_line
    ],
    "units": lambda system: [site.name for site in system.sites if site.generator is not None],
}
# What a parameter of the wrong type raises, in an event that does not check it.
_WRONG_VALUE = (TsabenchError, TypeError, ValueError, AttributeError, LookupError)


class EventDraws:
    """The recipe's events on a grid. Each listed value is tried on the stored case first."""

    def __init__(self, recipe: Recipe, system: System, faults: FaultDraws) -> None:
        self._recipe, self._system, self._faults = recipe, system, faults
        self._find = Equipment(system.grid, system.sites)
        self._classes = event_classes(recipe)
        self._choices: list[dict[str, list[Any]]] = []
        self._streams: list[str] = []
        earlier: Scenario = ()
        for k, table in enumerate(recipe.events):
            namesakes = sum(other.name == table.name for other in recipe.events[:k])
            self._streams.append(f"event {table.name} {namesakes}")
            with located(f"events.{k} ({table.name})"):
                self._choices.append({n: self._values(p) for n, p in table.parameters.items()})
                earlier += (self._check(k, table, earlier),)

    def add_to(
        self, drawn: Contingency, split: Split, flow: PowerFlow, randoms: Randoms
    ) -> tuple[Contingency, str]:
        """The contingency with its further events, and the cause if it is rejected."""
        tables, streams = self._recipe.events, self._streams
        if drawn.has_fault:
            chances = (table.probability_with_fault for table in tables)
            chosen = [k for k, chance in enumerate(chances) if happens(chance, randoms, streams[k])]
        else:
            chosen = [weighted([table.weight_without_fault for table in tables], randoms, "event")]
        try:
            whole = replace(drawn, events=tuple(self._draw(k, randoms) for k in chosen))
            scenario = whole.scenario(self._find)
            for conditions in conditions_of(scenario, whole.clear_s or 0.0, self._find, flow):
                if not split.held_out_faults and self._touches_held_out(conditions):
                    return drawn, "an event on a held-out bus or line"
        except TsabenchError:
            return drawn, "an event that cannot happen"
        return whole, ""

    def _draw(self, k: int, randoms: Randoms) -> Event:
        values = {}
        for name, parameter in self._recipe.events[k].parameters.items():
            choices, stream = self._choices[k][name], f"{self._streams[k]} {name}"
            if parameter.range:
                values[name] = randoms(stream).uniform(*parameter.range)
            else:
                values[name] = choices[randoms(stream).integers(len(choices))]
        return self._classes[k](**values)

    def _touches_held_out(self, conditions: Conditions) -> bool:
        lines = {place.branch for place in conditions.faults if isinstance(place, LinePoint)}
        lines |= {branch for branch, _ in conditions.open_ends}
        faults = self._faults
        return bool(lines & faults.held_out_lines or faults.held_out_buses & set(conditions.faults))

    def _values(self, parameter: Parameter) -> list[Any]:
        """All that it can be, or of a range, its ends and a value between them."""
        if parameter.range:
            low, high = parameter.range
            return [low, high, low + (high - low) / math.pi]
        if not isinstance(parameter.choose, str):
            return [_frozen(value) for value in parameter.choose or [parameter.value]]
        if parameter.choose not in _EQUIPMENT:
            raise unknown("kind of equipment", parameter.choose, list(_EQUIPMENT))
        if not (found := _EQUIPMENT[parameter.choose](self._system)):
            raise TsabenchError(f"the grid has no {parameter.choose}.")
        return found

    def _check(self, k: int, table: EventTable, earlier: Scenario) -> Event:
        """Refuse a listed value that never works. Returns one event that does."""
        choices, accepted = self._choices[k], inspect.signature(self._classes[k]).parameters
        for name in choices:
            if name not in accepted:
                raise unknown("parameter", name, list(accepted))
        for name, declared in accepted.items():
            if declared.default is declared.empty and name not in choices:
                raise TsabenchError(f"the parameter '{name}' is missing.")
        usual = [
            {name: values[n % len(values)] for name, values in choices.items()}
            for n in range(max(map(len, choices.values()), default=1))
        ]
        for name, parameter in table.parameters.items():
            for value in () if isinstance(parameter.choose, str) else choices[name]:
                self._first_working(k, [each | {name: value} for each in usual], earlier)
        return self._first_working(k, usual, earlier)

    def _first_working(self, k: int, variants: list[dict[str, Any]], earlier: Scenario) -> Event:
        problems, horizon_s = [], self._recipe.simulation.horizon_s
        latest_s = max(map(self._recipe.latest_clearing_s, self._recipe.splits.values()))
        for values in variants:
            for before in ((), earlier):  # A line can only close after it has opened.
                try:
                    event = self._classes[k](**values)
                    if event.moment.time_s(latest_s) >= horizon_s:
                        raise TsabenchError("it would happen after simulation.horizon_s.")
                    Cases.of(self._system, [(*before, event)], latest_s).timeline(0)
                    return event
                except _WRONG_VALUE as error:
                    shown = ", ".join(f"{name} = {value!r}" for name, value in values.items())
                    problems.append(f"with {shown or 'no parameters'}: {error}")
        raise TsabenchError(problems[0])


def conditions_of(
    scenario: Scenario, clear_s: float, find: Equipment, flow: PowerFlow
) -> Iterator[Conditions]:
    """The conditions before the first event and after each. It is one object, which changes."""
    conditions = Conditions(find, flow)
    yield conditions
    for event in sorted(scenario, key=lambda e: (e.moment.time_s(clear_s), e.moment.from_clearing)):
        event.apply(conditions)
        yield conditions


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
