"""Short circuits of all four types, at a bus or along a line, and their clearing."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tsabench_hub.dynamics.events.conditions import LinePoint
from tsabench_hub.dynamics.events.event import START, Event, check_number
from tsabench_hub.support.errors import TsabenchError, unknown

if TYPE_CHECKING:
    from tsabench_hub.dynamics.events.conditions import Conditions

FAULT_X_PU = 0.001
THREE_PHASE = "3PH"
_LEAST_X_PU = 1e-9
# The shunt in the positive-sequence network, from the negative- and zero-sequence impedances
# and the fault's own in each faulted phase.
_UNBALANCED: dict[str, Callable[[complex, complex, complex], complex]] = {
    "LLG": lambda z2, z0, zf: zf + (z2 + zf) * (z0 + zf) / (z2 + z0 + 2 * zf),
    "LL": lambda z2, z0, zf: z2 + 2 * zf,
    "SLG": lambda z2, z0, zf: z2 + z0 + 3 * zf,
}
FAULT_TYPES = (THREE_PHASE, *_UNBALANCED)


def usual_reactance_pu(fault_type: str) -> float:
    """A bolted fault. Only a three-phase one needs some reactance for the network's solution."""
    return FAULT_X_PU if fault_type == THREE_PHASE else 0.0


@dataclass(frozen=True)
class Fault(Event):
    """A short circuit at `bus`, or on the line `branch` at `position` from the end named first.

    `x_pu` is its reactance in each faulted phase. An unbalanced fault takes the Thevenin impedance
    at the fault as Z2, and `z0_ratio` times that as Z0, because raw files hold no sequence data.
    """

    bus: int | None = None
    branch: str | None = None
    position: float = 0.5
    type: str = THREE_PHASE
    x_pu: float | None = None
    z0_ratio: float = 1.0

    name = "fault"
    usual_moment = START

    def __post_init__(self) -> None:
        if (self.bus is None) == (self.branch is None):
            raise TsabenchError("A fault is either at a bus or on a branch. Give one of the two.")
        if self.type not in FAULT_TYPES:
            raise unknown("fault type", str(self.type), FAULT_TYPES)
        check_number(self.position, "The fault's position", 0, 1)
        check_number(self.z0_ratio, "The ratio of Z0 to Z2", 0.01, 1e6)
        if self.x_pu is not None:
            check_number(self.x_pu, "The fault reactance", _LEAST_X_PU * (self.type == THREE_PHASE))

    def apply(self, conditions: "Conditions") -> None:
        own = 1j * (usual_reactance_pu(self.type) if self.x_pu is None else self.x_pu)
        place = _place(conditions, self.bus, self.branch, self.position)
        if self.type == THREE_PHASE:
            conditions.faults[place] = 1 / own
        else:
            shunt = _UNBALANCED[self.type]
            conditions.faults[place] = lambda z2: 1 / shunt(z2, self.z0_ratio * z2, own)


@dataclass(frozen=True)
class Clear(Event):
    """The end of every fault, or only of those at `bus` or on `branch`. It opens nothing."""

    bus: int | None = None
    branch: str | None = None

    name = "clear"

    def apply(self, conditions: "Conditions") -> None:
        find, places = conditions.find, list(conditions.faults)
        if self.bus is not None or self.branch is not None:
            bus = None if self.bus is None else find.bus(self.bus)
            line = None if self.branch is None else find.branch(self.branch)
            places = [p for p in places if (p.branch == line if isinstance(p, tuple) else p == bus)]
        if not places:
            raise TsabenchError(f"{self} finds no fault to clear. Check the times of the events.")
        for place in places:
            del conditions.faults[place]


def first_bus(branch: str) -> int:
    """The bus that a valid branch name begins with."""
    return int(re.split(r"\D+", branch.strip())[0])


def _place(
    conditions: "Conditions", bus: int | None, branch: str | None, position: float
) -> int | LinePoint:
    find = conditions.find
    if branch is None:
        return find.bus(bus)
    if not find.grid.branches.is_line[line := find.branch(branch)]:
        raise TsabenchError(f"{branch} is a transformer or a switch. Fault one of its buses.")
    return LinePoint(line, position if first_bus(branch) == find.ends(line)[0] else 1 - position)
