"""Reads a grid's dyr records as models, and puts each unit's models together."""

import dataclasses
import functools
import importlib
import pkgutil
from collections import Counter, defaultdict
from typing import Any

from tsabench_hub.dynamics import models
from tsabench_hub.dynamics.device import Model, Role, Site, Source
from tsabench_hub.errors import TsabenchError, examples, located, suggestion
from tsabench_hub.grid.fields import parse_number
from tsabench_hub.grid.network import DynamicRecord, Grid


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
    """A site for each running generator, in the grid's order."""
    if grid.dyr is None:
        raise TsabenchError(f"{grid.raw}: dynamic models are needed too. Give the dyr file.")
    records = [r for r in grid.records if f"{r.bus}:{r.unit_id}" not in grid.idle_units]
    if unsupported := Counter(r.model for r in records if r.model not in known_models()):
        first = {record.model: record.line for record in reversed(records)}
        listed = "".join(
            f"\n  {model}: {count} (first on line {first[model]})"
            for model, count in unsupported.most_common()
        )
        raise TsabenchError(
            f"{grid.dyr}: these models are not supported:{listed}\n"
            f"Supported: {', '.join(known_models())}."
        )
    running = set(grid.generator_names)
    by_unit: dict[str, dict[Role, DynamicRecord]] = defaultdict(dict)
    for record in records:
        name, role = f"{record.bus}:{record.unit_id}", known_models()[record.model].role
        with located(_place(grid, record)):
            if name not in running:
                raise TsabenchError(f"there is no generator {name}. {suggestion(name, running)}")
            if (earlier := by_unit[name].setdefault(role, record)) is not record:
                raise TsabenchError(f"{name} already has {earlier.model}, on line {earlier.line}.")
    if bare := [name for name in grid.generator_names if Role.SOURCE not in by_unit[name]]:
        raise TsabenchError(
            f"{grid.dyr}: no machine model for {len(bare)} running units: {examples(bare, 8)}."
        )
    return [_site(grid, k, by_unit[name]) for k, name in enumerate(grid.generator_names)]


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
