"""A contingency in the words of the command line, and the events that it stands for."""

import re
from dataclasses import dataclass, fields
from typing import Any

from tsabench_hub.dynamics.events.breaker import Close, Open
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.dynamics.events.event import Event, Scenario, check_number
from tsabench_hub.dynamics.events.fault import THREE_PHASE, Clear, Fault, first_bus
from tsabench_hub.dynamics.events.load_step import LoadStep
from tsabench_hub.dynamics.events.set_point_step import SetPointStep
from tsabench_hub.dynamics.events.unit_trip import TripUnit
from tsabench_hub.support.errors import TsabenchError

_SEPARATOR = re.compile(r"(?<![=\s])\s*\+")  # The plus of 8=+10% is a sign.
_AMOUNT = r"\s*=\s*([+-]?(?:\d+[.,]?\d*|[.,]\d+))\s*"
_LOAD_STEP = re.compile(rf"(\d{{1,9}}|all){_AMOUNT}(%|mw)", re.IGNORECASE)
_SET_POINT_STEP = re.compile(rf"([^=]+?){_AMOUNT}(?:pu)?", re.IGNORECASE)
_NEEDS = {
    "fault_position": "fault_branch",
    "with_transformer": "trip_generator",
    "backup_trip": "breaker_failure_s",
    "reclose_s": "trip",
    "reclose_fault_s": "reclose_s",
}
_NEED_A_FAULT = ("fault_type", "z0_ratio", "breaker_failure_s", "reclose_fault_s")


@dataclass(frozen=True)
class Contingency:
    """A fault from time zero, and what happens when it clears. Without a fault, that is at zero.

    Several branches, units or steps are joined by `+`. docs/contingencies.md explains each word.
    """

    fault_bus: int | None = None
    clear_s: float | None = None
    trip: str | None = None
    trip_generator: str | None = None
    fault_x_pu: float | None = None
    fault_branch: str | None = None
    fault_position: float | None = None
    fault_type: str | None = None
    z0_ratio: float | None = None
    with_transformer: bool | None = None
    breaker_failure_s: float | None = None
    backup_trip: str | None = None
    reclose_s: float | None = None
    reclose_fault_s: float | None = None
    load_step: str | None = None
    voltage_step: str | None = None
    power_step: str | None = None
    name: str | None = None
    note: str | None = None
    events: Scenario = ()
    """Any further timed events."""

    @property
    def has_fault(self) -> bool:
        """Whether its words, apart from `events`, give a fault."""
        return self.fault_bus is not None or self.fault_branch is not None

    @property
    def words(self) -> dict[str, Any]:
        """Its fields as the columns of a list. `events` are described, and cannot be read back."""
        described = "+".join(map(str, self.events)) or None
        return {word: getattr(self, word) for word in WORDS} | {"events": described}

    def __str__(self) -> str:
        place = f"at bus {self.fault_bus}"
        if self.fault_branch:
            place = f"at {self.fault_position or 0:.0%} of {self.fault_branch}"
        parts = {
            f"{self.fault_type} fault {place}": self.has_fault,
            f"trip {self.trip}": self.trip,
            f"lose {self.trip_generator}": self.trip_generator,
            f"breaker fails for {self.breaker_failure_s} s": self.breaker_failure_s,
            f"backup trips {self.backup_trip}": self.backup_trip,
            f"reclose after {self.reclose_s} s": self.reclose_s,
            "onto the fault": self.reclose_fault_s,
            f"load step {self.load_step}": self.load_step,
            f"voltage step {self.voltage_step}": self.voltage_step,
            f"power step {self.power_step}": self.power_step,
            ", ".join(map(str, self.events)): self.events,
        }
        return ", ".join(part for part, given in parts.items() if given) or "no disturbance"

    def scenario(self, find: Equipment) -> Scenario:
        """Its events, with times that follow the main clearing."""
        self._check()
        events: list[Event] = [self._fault()] if self.has_fault else []
        events += self._clearing(find)
        if self.reclose_s:
            events += self._reclosing(self.reclose_s)
        events += map(_load_step, _each(self.load_step))
        events += [_set_point_step(step, "voltage") for step in _each(self.voltage_step)]
        events += [_set_point_step(step, "power") for step in _each(self.power_step)]
        return (*events, *self.events)

    def _check(self) -> None:
        for word, other in _NEEDS.items():
            if _given(getattr(self, word)) and getattr(self, other) is None:
                raise TsabenchError(f"{word} has no effect without {other}.")
        for word in () if self.has_fault else _NEED_A_FAULT:
            if getattr(self, word) is not None:
                raise TsabenchError(f"{word} has no effect without fault_bus or fault_branch.")
        for word in ("breaker_failure_s", "reclose_s", "reclose_fault_s"):
            if (delay_s := getattr(self, word)) is not None:
                check_number(delay_s, f"{word}, in seconds,", 0.001)
        if self.reclose_s and self.reclose_s <= (self.breaker_failure_s or 0):
            raise TsabenchError("reclose_s must be longer than breaker_failure_s.")

    def _fault(self, after_s: float | None = None) -> Fault:
        given = {"position": self.fault_position, "z0_ratio": self.z0_ratio}
        return Fault(
            self.fault_bus,
            self.fault_branch,
            type=self.fault_type or THREE_PHASE,
            x_pu=self.fault_x_pu,
            after_s=after_s,
            **{key: value for key, value in given.items() if value is not None},
        )

    def _clear(self, after_s: float | None) -> Clear:
        return Clear(self.fault_bus, self.fault_branch, after_s=after_s)

    def _clearing(self, find: Equipment) -> list[Event]:
        """If the breakers at the faulted bus fail, what they hold and the fault wait for backup."""
        late_s = self.breaker_failure_s
        stuck = late_s and (first_bus(self.fault_branch) if self.fault_branch else self.fault_bus)
        events: list[Event] = [self._clear(late_s)] if self.has_fault else []
        for branch in _each(self.trip):
            if stuck and stuck in (ends := find.ends(find.branch(branch))):
                events += [Open(branch, sum(ends) - int(stuck)), Open(branch, after_s=late_s)]
            else:
                events.append(Open(branch))
        for unit in _each(self.trip_generator):
            bus = find.grid.buses.number[find.grid.generators.bus[find.generator(unit)]]
            after_s = late_s if stuck == bus else None
            events.append(TripUnit(unit, bool(self.with_transformer), after_s=after_s))
        return events + [Open(branch, after_s=late_s) for branch in _each(self.backup_trip)]

    def _reclosing(self, after_s: float) -> list[Event]:
        events: list[Event] = [Close(branch, after_s=after_s) for branch in _each(self.trip)]
        if self.reclose_fault_s:
            again_s = after_s + self.reclose_fault_s
            events += [self._fault(after_s), self._clear(again_s)]
            events += [Open(branch, after_s=again_s) for branch in _each(self.trip)]
        return events


WORDS = [field.name for field in fields(Contingency) if field.name != "events"]


def _given(value: object) -> bool:
    return value is not None and value is not False


def _each(joined: str | None) -> list[str]:
    return [part.strip() for part in _SEPARATOR.split(joined)] if joined else []


def _load_step(text: str) -> LoadStep:
    if not (parts := _LOAD_STEP.fullmatch(text)):
        raise TsabenchError(f"'{text[:40]}' is no load step. Write 8=10%, 8=-50MW or all=5%.")
    bus, amount = int(parts[1]) if parts[1].isdigit() else None, float(parts[2].replace(",", "."))
    return LoadStep(bus, percent=amount) if parts[3] == "%" else LoadStep(bus, mw=amount)


def _set_point_step(text: str, quantity: str) -> SetPointStep:
    if not (parts := _SET_POINT_STEP.fullmatch(text)):
        raise TsabenchError(
            f"'{text[:40]}' is no {quantity} step. Write BUS[:ID]=PU, as in 30=0.02."
        )
    return SetPointStep(parts[1], quantity, float(parts[2].replace(",", ".")))
