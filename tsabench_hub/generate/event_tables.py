"""The tables of a recipe that say which faults and other events its rows have."""

import json
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from tsabench_hub.generate.options import Options
from tsabench_hub.generate.ranges import Delays, Range, Share, Shares, Weight

_Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
_FAULT_TYPES = ("3PH", "LLG", "LL", "SLG")


class BreakerFailure(Options):
    """The breakers at the faulted bus stay closed until backup protection acts."""

    probability: Share = 1.0
    delay_s: Delays = (0.1, 0.167)
    backup_trip: bool = False
    """Whether that also opens another line at the bus."""


class Reclosing(Options):
    """The opened lines close again. If the fault is still there, they then open for good."""

    probability: Share = 1.0
    delay_s: Delays = (0.3, 0.6)
    onto_fault_probability: Share = 0.0
    fault_s: Delays = (0.05, 0.1)


class Faults(Options):
    """A fault at one end of a line or along it. The line may be opened at clearing."""

    clearing_time_s: Shares = (0.05, 0.5)
    reactance_pu: float = Field(0.001, ge=1e-9)
    """Of a three-phase fault."""
    unbalanced_reactance_pu: float = Field(0.0, ge=0)
    trip_probability: Share = 0.8
    buses: tuple[int, ...] = ()
    """Where faults happen. By default, at every end of a line."""
    held_out_buses: tuple[int, ...] = ()
    probability: Share = 1.0
    """That a row has a fault at all."""
    along_line_probability: Share = 0.0
    position: Shares = (0.0, 1.0)
    types: dict[str, Weight] = Field(default_factory=lambda: {"3PH": 1.0})
    z0_ratio: float = Field(1.0, ge=0.01, le=1e6)
    further_trips: tuple[Weight, ...] = Field((1.0,), max_length=10)
    """The weights of opening 0, 1, 2 and so on more lines with the faulted one."""
    breaker_failure: BreakerFailure | None = None
    reclosing: Reclosing | None = None

    @field_validator("types")
    @classmethod
    def _in_one_order(cls, types: dict[str, float]) -> dict[str, float]:
        for name in set(types) - set(_FAULT_TYPES):
            raise ValueError(f"'{name[:20]}' is none of {', '.join(_FAULT_TYPES)}")
        return {name: types[name] for name in _FAULT_TYPES if name in types}

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not (any(self.types.values()) and any(self.further_trips)):
            raise ValueError("types and further_trips each need a weight above zero")
        failure, reclosing = self.breaker_failure, self.reclosing
        if failure and reclosing and reclosing.delay_s[0] <= failure.delay_s[1]:
            raise ValueError("reclosing.delay_s must be longer than breaker_failure.delay_s")
        if not self.trip_probability and (reclosing or any(self.further_trips[1:])):
            raise ValueError("reclosing and further_trips need a trip_probability above zero")
        return self

    @property
    def protection_s(self) -> float:
        """How long after the main clearing protection may still act."""
        failure, again = self.breaker_failure, self.reclosing
        if again:
            return again.delay_s[1] + (again.fault_s[1] if again.onto_fault_probability else 0)
        return failure.delay_s[1] if failure else 0.0

    def reactance_of(self, fault_type: str) -> float:
        return self.reactance_pu if fault_type == "3PH" else self.unbalanced_reactance_pu


class Parameter(Options):
    """An event's parameter: fixed, drawn from a range, or chosen from a list or the grid."""

    value: Any = None
    range: Range | None = None
    choose: Any = None

    @model_validator(mode="before")
    @classmethod
    def _is_fixed_unless_a_table(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"value": given}

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if sum(each is not None for each in (self.value, self.range, self.choose)) != 1:
            raise ValueError("give a value, or a table with either range or choose")
        if self.choose is not None and not (self.choose and isinstance(self.choose, str | list)):
            raise ValueError("choose takes a list of values, or a kind of equipment")
        try:
            json.dumps([self.value, self.choose], allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("a value must be a finite number, text, or a list of those") from None
        return self


class EventTable(Options):
    """An event that rows may have, by the name of its class."""

    name: _Name
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    probability_with_fault: Share = 1.0
    weight_without_fault: Weight = 1.0
    """A row with no fault has one of the events, drawn by these weights."""
