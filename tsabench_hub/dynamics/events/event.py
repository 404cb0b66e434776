"""What an event is, and a scenario made of them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.extensions import Extension

if TYPE_CHECKING:
    from tsabench_hub.dynamics.events.conditions import Conditions


class Moment(NamedTuple):
    """A time that counts from the start of the run, or from its main clearing."""

    offset_s: float
    from_clearing: bool

    def time_s(self, clear_s: float) -> float:
        return self.offset_s + clear_s * self.from_clearing


START, CLEARING = Moment(0.0, False), Moment(0.0, True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Event(Extension, ABC):
    """A change to the grid at one time. Subclass it as a frozen dataclass with `apply`.

    `at_s` counts from the start of the run. `after_s` counts from the main clearing, and so moves
    with it in a search for the CCT. With neither, a fault starts at zero and any other event
    happens at the main clearing.
    """

    at_s: float | None = None
    after_s: float | None = None

    usual_moment: ClassVar[Moment] = CLEARING

    @abstractmethod
    def apply(self, conditions: "Conditions") -> None:
        """Change the conditions. Raise `TsabenchError` if that is not possible."""

    @property
    def moment(self) -> Moment:
        if self.at_s is None and self.after_s is None:
            return self.usual_moment
        offset_s = self.after_s if self.at_s is None else self.at_s
        both = self.at_s is not None and self.after_s is not None
        if both or not isinstance(offset_s, Real) or not 0 <= offset_s < math.inf:
            raise TsabenchError(f"{self}: give either at_s or after_s, in seconds from zero up.")
        return Moment(float(offset_s), self.at_s is None)

    def __str__(self) -> str:
        usual = {field.name: field.default for field in fields(self)}
        given = (f"{k}={v!r}" for k, v in vars(self).items() if k not in usual or v != usual[k])
        return f"{type(self).__name__}({', '.join(given)})"

    # Equal scenarios share their results, so even a subclass that is no dataclass must differ
    # in every attribute.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))


Scenario = tuple[Event, ...]
"""Everything that happens in a run. Events at one moment apply in this order."""


def check_number(value: Any, what: str, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse a parameter that is not a finite number from `low` to `high`."""
    is_real = isinstance(value, float | Real)  # The first is ten times quicker to check.
    if not (is_real and math.isfinite(value) and low <= value <= high):
        span = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        raise TsabenchError(f"{what} must be a number{span * (low > -math.inf)}, not {value!r}.")
