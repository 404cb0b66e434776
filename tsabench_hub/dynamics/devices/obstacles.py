"""What stands in the way of a simulation in a grid's records, each with a suggestion."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from tsabench_hub.dynamics.devices.choices import (
    NO_MODEL,
    affected_mw,
    chosen_records,
    omit_names,
    unsupported,
)
from tsabench_hub.dynamics.devices.influence import idle_controllers
from tsabench_hub.dynamics.devices.library import known_models, model_of
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record, target_of
from tsabench_hub.dynamics.devices.model import Model, Source
from tsabench_hub.dynamics.devices.rating import USUAL_DROP_PU, checked_admittance, overload
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.support.errors import TsabenchError, examples, unknown
from tsabench_hub.support.markup import printable

_MOST_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class Obstacle:
    """Something that cannot be simulated as it is, and the least choice that gets past it."""

    title: str
    places: list[str]
    """The units, as BUS:ID, or the devices of the raw file."""
    mw: float | None
    """The active power that is affected. None for a record at no generator and no load."""
    causes: list[str]
    suggestion: str
    key: str
    """The field of `Modelling`, and the key of a recipe's [grid], that carries the suggestion."""
    entries: list[str]
    first_line: int | None = None

    @property
    def heading(self) -> str:
        power = "" if self.mw is None else f" with {self.mw:,.0f} MW"
        line = f"; first on line {self.first_line}" if self.first_line else ""
        return f"{self.title}: {len(self.places)}{power} ({examples(self.places)}{line})"

    @property
    def lines(self) -> list[str]:
        """The heading, then some causes and the suggestion, which are indented."""
        causes = self.causes[:_MOST_CAUSES_SHOWN]
        if more := len(self.causes) - len(causes):
            causes.append(f"... and {more:,} more")
        entries = examples([repr(entry) for entry in self.entries])
        suggested = f"Suggestion: {self.suggestion.removesuffix('.')} ({self.key} {entries})."
        return [printable(self.heading), *(f"  {printable(line)}" for line in (*causes, suggested))]


def with_suggestions(grid: Grid, obstacles: Sequence[Obstacle]) -> Grid:
    """The grid with the obstacles' suggestions among its choices."""
    chosen = grid.modelling
    for each in obstacles:
        entries = dict.fromkeys([*getattr(chosen, each.key), *each.entries])
        chosen = replace(chosen, **{each.key: tuple(entries)})  # type: ignore[arg-type]
    return replace(grid, modelling=chosen) if obstacles else grid


def unaccepted_departures(grid: Grid) -> list[Obstacle]:
    """What the raw file holds that the grid only stands in for."""
    keys = [each.key for each in grid.departures]
    for key in (key for key in grid.modelling.accept if key not in keys):
        if not keys:
            raise TsabenchError(f"accept: {grid.raw} holds nothing to accept as '{key}'.")
        raise unknown("entry of accept", key, keys)
    return [
        Obstacle(each.title, list(each.places), each.mw, [], each.suggestion, "accept", [each.key])
        for each in grid.departures
        if each.key not in grid.modelling.accept
    ]


def lacking_models(grid: Grid) -> list[Obstacle]:
    """Models that we lack, users' models, other tools' records and records for no generator."""
    return [
        Obstacle(
            each.title, each.units, each.mw, [], "Omit it", "omit", [each.model], each.first_line
        )
        for each in unsupported(grid)
        if each.model != NO_MODEL
    ]


def impossible_records(grid: Grid) -> list[Obstacle]:
    """Records whose parameters cannot be simulated."""
    position, causes = {name: k for k, name in enumerate(grid.generator_names)}, {}
    for record in chosen_records(grid)[0]:
        try:
            if isinstance(model := model_of(record), Source) and not is_load_record(record):
                checked_admittance(grid, position[record.unit], model)
        except TsabenchError as error:
            causes[record] = str(error)
    return omissions(grid, causes, "parameters that cannot be simulated")


def repeated_records(grid: Grid) -> list[Obstacle]:
    """Records for a role that a later, different record of the same unit or loads also fills."""
    last: dict[Hashable, DynamicRecord] = {}
    causes = {}
    for record in chosen_records(grid)[0][::-1]:
        role = known_models()[record.model].role
        place = target_of(record) if is_load_record(record) else (record.unit, role)
        later = last.setdefault(place, record)
        if (later.model, later.values) != (record.model, record.values):
            causes[record] = f"{record.unit} also has {later.model}, on line {later.line}."
    return omissions(grid, causes, "replaced by a later record")


def units_without_machines(grid: Grid) -> list[Obstacle]:
    """Running generators with no machine or converter model."""
    advice = "Treat each as a negative load, without its controllers"
    return [
        Obstacle(each.title, each.units, each.mw, [], advice, "as_load", [NO_MODEL])
        for each in unsupported(grid)
        if each.model == NO_MODEL
    ]


def overloaded_machines(grid: Grid) -> list[Obstacle]:
    """Machines whose stored output is far beyond their base. If one is absurd, all are suspect."""
    absurd = False
    position, causes = {name: k for k, name in enumerate(grid.generator_names)}, {}
    for record in chosen_records(grid)[0]:
        if issubclass(known_models()[record.model], Source) and not is_load_record(record):
            source = cast(Source, model_of(record))
            if cause := overload(grid, position[record.unit], source, USUAL_DROP_PU):
                absurd |= bool(overload(grid, position[record.unit], source))
                causes[record] = f"generator {record.unit}: {cause}"
    units, advice = [record.unit for record in causes], "Raise MBASE to the stored output"
    if not absurd:
        return []
    power = affected_mw(grid, list(causes))
    return [
        Obstacle(
            "Output far beyond MBASE", units, power, [*causes.values()], advice, "rebase", units
        )
    ]


def stranded_controllers(grid: Grid, before: Grid) -> list[Obstacle]:
    """Controllers that lack a signal, and those that depend on them.

    One that had nothing to act on `before` any suggestion was applied needs no choice.
    """
    records, causes = chosen_records(grid)[0], dict[DynamicRecord, str]()
    thinned = {record.unit for record in set(chosen_records(before)[0]) - set(records)}
    by_unit: dict[str, dict[DynamicRecord, Model]] = defaultdict(dict)
    for record in records:
        by_unit[record.unit][record] = model_of(record)
    for unit, left in by_unit.items():
        while stranded := _stranded(left, unit in thinned):
            causes |= stranded
            left = {record: model for record, model in left.items() if record not in stranded}
    return omissions(grid, causes, "depends on a model that is absent")


def _stranded(models: dict[DynamicRecord, Model], thinned: bool) -> dict[DynamicRecord, str]:
    idle = [] if thinned else idle_controllers(list(models.values()))
    judged = {record: model for record, model in models.items() if model not in idle}
    offered = {signal for model in judged.values() for signal in model.offers}
    return {
        record: f"it needs '{lacking[0]}', which this unit does not have."
        for record, model in judged.items()
        if (lacking := [signal for signal in model.needs if signal not in offered])
    }


def omissions(grid: Grid, causes: dict[DynamicRecord, str], kind: str) -> list[Obstacle]:
    """For each model among these records, the suggestion to omit them."""
    counts = Counter(name for record in grid.records for name in omit_names(record))
    among = Counter(name for record in causes for name in omit_names(record))

    def entry(record: DynamicRecord) -> str:
        """The broadest name that catches no other record."""
        names = omit_names(record)
        return next((name for name in names if among[name] == counts[name]), names[-1])

    return [
        Obstacle(
            f"{model} ({kind})",
            [record.unit for record in records],
            affected_mw(grid, records),
            [f"line {record.line}, {model}: {causes[record]}" for record in records],
            "Omit it there",
            "omit",
            list(dict.fromkeys(map(entry, records))),
        )
        for model, records in by_model(causes).items()
    ]


def by_model(records: Iterable[DynamicRecord]) -> dict[str, list[DynamicRecord]]:
    """The records of each model, in the file's order."""
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record.line):
        groups[record.model].append(record)
    return groups
