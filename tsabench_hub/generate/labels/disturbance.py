"""What happened in a row: its fault, what protection did, and its other events."""

import json
from collections import Counter
from typing import Any, ClassVar

import numpy as np

from tsabench_hub.dynamics.events.conditions import Conditions
from tsabench_hub.dynamics.events.load_step import LoadStep
from tsabench_hub.dynamics.events.unit_trip import TripUnit
from tsabench_hub.generate.labels.label import WITH_EVENTS, Label, Sample
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.sampling.events import conditions_of
from tsabench_hub.generate.trials import Trials

_ABSENT = {"string": "", "int64": 0, "float64": np.nan}


class _Word(Label):
    """A word of the row's contingency."""

    kinds, is_target = WITH_EVENTS, False
    word: ClassVar[str] = ""
    """If it is not the label's name."""
    happening: ClassVar[str] = ""
    """What the card calls the rows that have it."""

    def values(self, trials: Trials) -> list[Any]:
        given = (getattr(each, self.word or self.name) for each in trials.contingencies)
        return [_ABSENT[self.dtype] if value is None else value for value in given]

    def shares(self, rows: Sample) -> dict[str, float]:
        if not self.happening:
            return {}
        return {self.happening: float(np.mean(~np.isnan(rows[self.name])))}


class FaultBus(_Word):
    name, order, dtype = "fault_bus", 50, "int64"
    meaning = "The faulted bus's number, or 0 if no bus is faulted"


class _AlongLine(_Word):
    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return recipe.faults.along_line_probability > 0


class FaultBranch(_AlongLine):
    name, order, dtype = "fault_branch", 51, "string"
    meaning = "The line that the fault is along, as FROM-TO-CKT, or an empty string"


class FaultPosition(_AlongLine):
    name, order, happening = "fault_position", 52, "A fault along a line"
    meaning = "Where on that line, as a fraction of its length from its from end"


class FaultType(_Word):
    name, order, dtype = "fault_type", 53, "string"
    meaning = "`3PH`, `LLG`, `LL`, `SLG`, or an empty string if there is no fault"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return list(recipe.faults.types) != ["3PH"]

    def shares(self, rows: Sample) -> dict[str, float]:
        types = self.recipe.faults.types
        return {f"A fault of type {t}": float(np.mean(rows[self.name] == t)) for t in types}


class TrippedBranch(_Word):
    name, order, dtype, word = "tripped_branch", 54, "string", "trip"
    meaning = (
        "The line opened at clearing, as FROM-TO-CKT, or an empty string. Any further lines follow "
        "it, each after a `+`"
    )

    def shares(self, rows: Sample) -> dict[str, float]:
        counts = np.array([text.count("+") + bool(text) for text in rows[self.name]])
        several = range(2, len(self.recipe.faults.further_trips) + 1)
        return {f"{count} lines opened": float(np.mean(counts == count)) for count in several}


class BreakerFailure(_Word):
    name, order, happening = "breaker_failure_s", 55, "A breaker failure"
    meaning = "How long the fault outlasted its main clearing; null if no breaker failed"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.faults.breaker_failure)


class BackupTrip(_Word):
    name, order, dtype = "backup_trip", 56, "string"
    meaning = "The line that backup protection opened, or an empty string"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.faults.breaker_failure and recipe.faults.breaker_failure.backup_trip)


class Reclosing(_Word):
    name, order, happening = "reclose_s", 57, "Reclosing"
    meaning = "When the opened lines reclosed, from clearing; null if they did not"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.faults.reclosing)


class SecondFault(Reclosing):
    name, order, happening = "reclose_fault_s", 58, "Reclosing onto the fault"
    meaning = "How long the fault lasted after reclosing; null if it had gone"


class Events(Label):
    name, order, kinds, dtype, is_target = "events", 60, WITH_EVENTS, "string", False
    meaning = "The row's other events, as a JSON list of each one's `name` and `parameters`"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.events)

    def values(self, trials: Trials) -> list[str]:
        return [
            json.dumps([{"name": e.name, "parameters": vars(e)} for e in each.events], default=str)
            for each in trials.contingencies
        ]

    def shares(self, rows: Sample) -> dict[str, float]:
        texts, names = rows[self.name], dict.fromkeys(table.name for table in self.recipe.events)
        times = Counter(name for text in texts for name in {e["name"] for e in json.loads(text)})
        return {f"The event {name}": times[name] / len(texts) for name in names}


class TrippedGenerator(Label):
    name, order, kinds, dtype, is_target = "tripped_generator", 61, WITH_EVENTS, "string", False
    meaning = "The units that were tripped, as BUS:ID joined by `+`, or an empty string"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return any(table.name == TripUnit.name for table in recipe.events)

    def values(self, trials: Trials) -> list[str]:
        names = self.system.grid.generator_names
        return [
            "+".join(names[k] for k in sorted(c.tripped)) for c in trials.once(_last_conditions)
        ]


class LoadChange(Label):
    name, order, kinds, is_target = "load_step_mw", 62, WITH_EVENTS, False
    meaning = "The load that was added, at its starting voltage"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return any(table.name == LoadStep.name for table in recipe.events)

    def values(self, trials: Trials) -> list[float]:
        return [
            self.system.grid.base_mva
            * sum(change * last.flow.load_pu[bus].real for bus, change in last.load_changes.items())
            for last in trials.once(_last_conditions)
        ]


def _last_conditions(trials: Trials) -> list[Conditions]:
    cases, timelines = trials.cases, trials.cases.timelines
    return [
        [*conditions_of(timelines.scenarios[scenario], clear_s, timelines.find, flow)][-1]
        for scenario, clear_s, flow in zip(cases.scenario, cases.clear_s, trials.flows, strict=True)
    ]
