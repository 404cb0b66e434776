"""The models that we have, and a dyr record read as one of them."""

import dataclasses
import functools
import importlib
import pkgutil
from typing import Any

from tsabench_hub.dynamics import devices
from tsabench_hub.dynamics.devices.model import Model
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.grid.psse.fields import parse_number
from tsabench_hub.support.errors import TsabenchError


@functools.cache
def known_models() -> dict[str, type[Model]]:
    """Every model by its dyr name: the file `name.py` of any family holds the class `NAME`."""
    found = {}
    for file in pkgutil.walk_packages(devices.__path__, f"{devices.__name__}."):
        name = file.name.rpartition(".")[2].upper()
        if model := getattr(importlib.import_module(file.name), name, None):
            found[name] = model
    return dict(sorted(found.items()))


def model_of(record: DynamicRecord) -> Model:
    """A record's checked parameters."""
    kind = known_models()[record.model]
    fields = dataclasses.fields(kind)
    if len(record.values) != len(fields):
        raise TsabenchError(f"{len(fields)} parameters are needed, not {len(record.values)}.")
    values: dict[str, Any] = {}
    for position, (field, text) in enumerate(zip(fields, record.values, strict=True), 1):
        name = f"parameter {position} ({field.name})"
        value = 0 if field.type is str else parse_number(text, name)
        if field.type is int and value != int(value):
            raise TsabenchError(f"{name} must be a whole number, not {value:g}.")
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


def refuse_run_on_records(grid: Grid) -> None:
    """A record without its slash swallows the next, which omitting the first would lose."""
    for record in grid.records:
        for model in known_models().keys() & {value.upper() for value in record.values[1:]}:
            raise TsabenchError(
                f"{place_of(grid, record)}: it runs on into a {model} record. "
                "Is the slash at its end missing?"
            )


def place_of(grid: Grid, record: DynamicRecord) -> str:
    """Where a record is, for an error."""
    return f"{grid.dyr}, line {record.line}, {record.model}"
