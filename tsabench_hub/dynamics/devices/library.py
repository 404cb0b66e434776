"""The models that we have, and a dyr record read as one of them."""

import functools
import importlib
import pkgutil
from string import digits

from tsabench_hub.dynamics import devices
from tsabench_hub.dynamics.devices.loads.load_model import SCOPES, LoadModel
from tsabench_hub.dynamics.devices.model import Model
from tsabench_hub.dynamics.devices.parameters import parameters_of
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.grid.psse.dyr import NAMED_DEVICES, NOT_A_RECORD
from tsabench_hub.support.errors import TsabenchError


@functools.cache
def known_models() -> dict[str, type[Model]]:
    """Every model by its dyr name: the file `name.py` of any family holds the class `NAME`.

    A load model has a name for each scope, such as IEELBL and IEELAL.
    """
    found = {}
    for file in pkgutil.walk_packages(devices.__path__, f"{devices.__name__}."):
        name = file.name.rpartition(".")[2].upper()
        if model := getattr(importlib.import_module(file.name), name, None):
            for scope in SCOPES if issubclass(model, LoadModel) else [""]:
                found[name + scope] = model
    return dict(sorted(found.items()))


def model_of(record: DynamicRecord) -> Model:
    """A record's checked parameters."""
    kind = known_models()[record.model]
    parameters, values = parameters_of(kind), kind.in_order(record.values)
    if len(values) != len(parameters):
        raise TsabenchError(f"{len(parameters)} parameters are needed, not {len(record.values)}.")
    given = enumerate(zip(parameters, values, strict=True), 1)
    model = kind(*(parameter.read(text, position) for position, (parameter, text) in given))
    model.check()
    return model


def refuse_run_on_records(grid: Grid) -> None:
    """A record without its slash swallows the next, which omitting the first would lose."""
    for record in grid.records:
        prose = bool(record.bus.strip(digits)) and record.unit_id not in NAMED_DEVICES
        values = record.values if prose else record.values[1:]
        for model in known_models().keys() & {value.upper() for value in values}:
            if prose:
                raise TsabenchError(f"{grid.dyr}, line {record.line}: {NOT_A_RECORD}")
            raise TsabenchError(
                f"{place_of(grid, record)}: it runs on into a {model} record. "
                "Is the slash at its end missing?"
            )


def place_of(grid: Grid, record: DynamicRecord) -> str:
    """Where a record is, for an error."""
    return f"{grid.dyr}, line {record.line}, {record.model}"
