"""Reads a grid's dyr records as models, and puts each unit's models together."""

import dataclasses
import functools
import importlib
import pkgutil
from collections import defaultdict
from typing import Any

import numpy as np

from tsabench_hub.dynamics import models
from tsabench_hub.dynamics.device import Model, Role, Site, Source
from tsabench_hub.dynamics.loads import ZipLoad
from tsabench_hub.errors import TsabenchError, examples, located, suggestion, unknown
from tsabench_hub.grid.fields import parse_number, split_fields
from tsabench_hub.grid.network import DynamicRecord, Grid

NO_MODEL = "NONE"


@functools.cache
def known_models() -> dict[str, type[Model]]:
    """Every model by its dyr name: the file `models/name.py` holds the class `NAME`."""
    return {
        file.name.upper(): getattr(
            importlib.import_module(f"{models.__name__}.{file.name}"), file.name.upper()
        )
        for file in pkgutil.iter_modules(models.__path__)
    }


def read_sites(grid: Grid) -> list[Site]:
    """A site for each running generator, in the grid's order, then for each load that needs one."""
    records, netted = chosen_records(grid)
    if problems := unsupported(grid):
        listed = "".join(f"\n  {problem}" for problem in problems)
        raise TsabenchError(
            f"{grid.dyr}: these cannot be simulated:{listed}\n"
            "Leave a controller out (omit), or treat its generators as loads (as_load).\n"
            f"Supported: {', '.join(known_models())}."
        )
    by_unit: dict[str, dict[Role, DynamicRecord]] = defaultdict(dict)
    for record in records:
        role = known_models()[record.model].role
        if (earlier := by_unit[record.unit].setdefault(role, record)) is not record:
            raise TsabenchError(
                f"{_place(grid, record)}: {record.unit} already has {earlier.model}, "
                f"on line {earlier.line}."
            )
    if grid.modelling.stabiliser:
        added = _added_stabiliser(grid.modelling.stabiliser)
        for roles in (roles for roles in by_unit.values() if Role.EXCITER in roles):
            roles.setdefault(Role.STABILISER, added)
    loads = ZipLoad(grid.modelling.constant_current, grid.modelling.constant_power)
    sites = [
        Site(name, int(grid.generators.bus[k]), grid.base_mva, 0, loads, generator=k)
        if name in netted
        else _site(grid, k, by_unit[name])
        for k, name in enumerate(grid.generator_names)
    ]
    loaded = np.flatnonzero(grid.buses.load_pu.any(axis=1)).tolist() if loads != ZipLoad() else []
    return sites + [Site(f"load {grid.buses.number[k]}", k, grid.base_mva, 0, loads) for k in loaded]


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
                f"{_place(grid, record)}: there is no generator {record.unit}. "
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


def _added_stabiliser(text: str) -> DynamicRecord:
    with located("stabiliser"):
        model, *values = split_fields(text.upper())[0] or [""]
        stabilisers = [n for n, kind in known_models().items() if kind.role is Role.STABILISER]
        if model not in stabilisers:
            raise unknown("model", model, stabilisers)
        _model(record := DynamicRecord("", model, "", tuple(values), 0))
    return record


def _site(grid: Grid, generator: int, records: dict[Role, DynamicRecord]) -> Site:
    units = grid.generators
    with located(_place(grid, records[Role.SOURCE])):
        source = _model(records[Role.SOURCE])
        assert isinstance(source, Source)
        admittance = source.admittance(complex(units.source_impedance_pu[generator]))
    controllers = []
    for role in sorted(records)[:-1]:
        with located(_place(grid, records[role])):
            controllers.append(_model(records[role]))
    offered = {signal for model in (source, *controllers) for signal in model.offers}
    for controller in controllers:
        if lacking := sorted(set(controller.needs) - offered):
            place = _place(grid, records[controller.role])
            raise TsabenchError(f"{place}: it needs '{lacking[0]}', which this unit does not have.")
    return Site(
        name=grid.generator_names[generator],
        bus=int(units.bus[generator]),
        mva=float(units.mva[generator]),
        admittance_pu=admittance,
        source=source,
        controllers=tuple(controllers),
        generator=generator,
    )


def _model(record: DynamicRecord) -> Model:
    kind = known_models()[record.model]
    fields = dataclasses.fields(kind)
    if len(record.values) != len(fields):
        raise TsabenchError(f"{len(fields)} parameters are needed, not {len(record.values)}.")
    values: dict[str, Any] = {}
    for position, (field, text) in enumerate(zip(fields, record.values, strict=True), 1):
        name = f"parameter {position} ({field.name})"
        value = 0 if field.type is str else parse_number(text, name)
        if field.name in kind.positive and value <= 0:
            raise TsabenchError(f"{name} must be above zero, not {value:g}.")
        if field.name.endswith("_s") and value < 0:
            raise TsabenchError(f"{name} cannot be negative.")
        values[field.name] = (
            text if field.type is str else int(value) if field.type is int else value
        )
    model = kind(**values)
    model.check()
    return model


def _place(grid: Grid, record: DynamicRecord) -> str:
    return f"{grid.dyr}, line {record.line}, {record.model}"
