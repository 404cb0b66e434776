"""How a model declares its parameters, and how a dyr record's values are read as them."""

import dataclasses
from typing import Any, NamedTuple

from tsabench_hub.grid.psse.fields import parse_number
from tsabench_hub.support.errors import TsabenchError


class Parameter(NamedTuple):
    """One value of a dyr record. `pu` is per unit on the unit's own base."""

    name: str
    type: object
    unit: str
    meaning: str
    positive: bool

    def read(self, text: str, position: int) -> float | str:
        """The checked value. A time is never negative."""
        if self.type is str:
            return text
        name = f"parameter {position} ({self.name})"
        value = parse_number(text, name)
        if self.positive and value <= 0:
            raise TsabenchError(f"{name} must be above zero, not {value:g}.")
        if self.name.endswith("_s") and value < 0:
            raise TsabenchError(f"{name} cannot be negative.")
        if self.type is int and not value.is_integer():
            raise TsabenchError(f"{name} must be a whole number, not {value:g}.")
        return int(value) if self.type is int else value


def parameter(unit: str, meaning: str, positive: bool = False) -> Any:
    """Declare a field of a model's dataclass. It has no default."""
    return dataclasses.field(metadata={"unit": unit, "meaning": meaning, "positive": positive})


def parameters_of(model: type[Any]) -> list[Parameter]:
    """A model's parameters, in the order of its dyr record."""
    fields = dataclasses.fields(model)
    if bare := [field.name for field in fields if not field.metadata]:
        raise TypeError(f"{model.__name__}.{bare[0]} must be declared with `parameter`.")
    return [Parameter(field.name, field.type, **field.metadata) for field in fields]
