"""Opening and closing a branch, at both ends or at one."""

from dataclasses import dataclass

from tsabench_hub.dynamics.events.conditions import Conditions
from tsabench_hub.dynamics.events.event import Event
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class _Switching(Event):
    branch: str
    end: int | None = None

    def breakers(self, conditions: Conditions) -> set[tuple[int, int]]:
        branch = conditions.find.branch(self.branch)
        if self.end is None:
            return {(branch, 0), (branch, 1)}
        if self.end not in (ends := conditions.find.ends(branch)):
            raise TsabenchError(f"The branch {self.branch} has no end at bus {self.end}.")
        return {(branch, ends.index(self.end))}


@dataclass(frozen=True)
class Open(_Switching):
    """Opens the branch FROM-TO[-CKT], or only its breaker at the bus `end`."""

    name = "open"

    def apply(self, conditions: Conditions) -> None:
        if (breakers := self.breakers(conditions)) <= conditions.open_ends:
            raise TsabenchError(f"The branch {self.branch} cannot open, because it is open.")
        conditions.open_ends |= breakers


@dataclass(frozen=True)
class Close(_Switching):
    """Closes the branch FROM-TO[-CKT], or only its breaker at the bus `end`."""

    name = "close"

    def apply(self, conditions: Conditions) -> None:
        if not (breakers := self.breakers(conditions)) & conditions.open_ends:
            raise TsabenchError(f"The branch {self.branch} cannot close, because it is closed.")
        conditions.open_ends -= breakers
