"""Applies the user's choices to a grid's dyr records, and lists what still cannot be simulated."""

import dataclasses
from collections import defaultdict

from tsabench_hub.dynamics.device import Model, Source
from tsabench_hub.dynamics.records import known_models, place_of
from tsabench_hub.errors import TsabenchError, examples, suggestion
from tsabench_hub.grid.network import DynamicRecord, Grid

NO_MODEL = "NONE"


@dataclasses.dataclass(frozen=True)
class Unsupported:
    """A model that we do not have, or with `NO_MODEL`, the lack of a machine model."""

    model: str
    units: list[str]
    mw: float
    first_line: int | None
    without_source: bool
    """Whether a unit that has it is left with no machine or converter that we know."""

    def __str__(self) -> str:
        where = f"first on line {self.first_line}" if self.first_line else examples(self.units)
        name = f"no machine model ({NO_MODEL})" if self.model == NO_MODEL else self.model
        return f"{name}: {len(self.units)} units, {self.mw:,.0f} MW ({where})"


def unsupported(grid: Grid) -> list[Unsupported]:
    """What stands in the way of a simulation, after the user's choices. Commonest first."""
    records, netted = chosen_records(grid)
    output = dict(zip(grid.generator_names, grid.generators.p_pu * grid.base_mva, strict=True))
    sourced = {record.unit for record in records if _is_source(record)}
    foreign: dict[str, list[DynamicRecord]] = defaultdict(list)
    for record in (record for record in records if record.model not in known_models()):
        foreign[record.model].append(record)
    units = {model: [record.unit for record in group] for model, group in foreign.items()}
    accounted = sourced | netted | {name for names in units.values() for name in names}
    units[NO_MODEL] = [name for name in output if name not in accounted]
    return [
        Unsupported(
            model,
            names,
            float(sum(output.get(name, 0) for name in set(names))),
            foreign[model][0].line if model in foreign else None,
            any(name in output and name not in sourced for name in names),
        )
        for model, names in sorted(units.items(), key=lambda item: -len(item[1]))
        if names
    ]


def chosen_records(grid: Grid) -> tuple[list[DynamicRecord], set[str]]:
    """The records of running units that the user keeps, and the units that become loads."""
    if grid.dyr is None:
        raise TsabenchError(f"{grid.raw}: dynamic models are needed too. Give the dyr file.")
    running, chosen = set(grid.generator_names), grid.modelling
    records = [record for record in grid.records if record.unit not in grid.idle_units]
    for record in records:
        if record.model in known_models() and record.unit not in running:
            raise TsabenchError(
                f"{place_of(grid, record)}: there is no generator {record.unit}. "
                + suggestion(record.unit, running)
            )
    present = {record.model for record in records}
    for key, names, valid in (
        ("omit", chosen.omit, present | {f"{r.unit} {r.model}" for r in records}),
        ("as_load", chosen.as_load, present | running | {NO_MODEL}),
    ):
        for name in (name for name in names if name not in valid):
            raise TsabenchError(
                f"{key}: no running unit in {grid.dyr} matches '{name}'. {suggestion(name, valid)}"
            )
    netted = {r.unit for r in records if r.model in chosen.as_load} | set(chosen.as_load)
    netted &= running
    records = [
        record
        for record in records
        if record.unit not in netted
        and record.model not in chosen.omit
        and f"{record.unit} {record.model}" not in chosen.omit
    ]
    if NO_MODEL in chosen.as_load:
        foreign = {record.unit for record in records if record.model not in known_models()}
        netted |= running - foreign - {record.unit for record in records if _is_source(record)}
    return [record for record in records if record.unit not in netted], netted


def _is_source(record: DynamicRecord) -> bool:
    return issubclass(known_models().get(record.model, Model), Source)
