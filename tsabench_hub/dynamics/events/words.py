"""The values that users give for a contingency's words, checked and put into one form."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypedDict

from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.dynamics.events.event import Event
from tsabench_hub.dynamics.events.fault import THREE_PHASE, usual_reactance_pu
from tsabench_hub.support.errors import TsabenchError, unknown

_WHOLE = re.compile(r"(\d{1,9})([.,]0*)?")
_ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


class FaultWords(TypedDict, total=False):
    """The words that can also be given once, for every fault of a list that lacks them."""

    fault_type: str | None
    fault_x_pu: float | None
    z0_ratio: float | None


class ContingencyWords(FaultWords, total=False):
    """The keyword arguments that describe one contingency. `Contingency` has the same fields."""

    fault_bus: int | None
    fault_branch: str | None
    fault_position: float | None
    trip: str | Sequence[str] | None
    trip_generator: str | int | Sequence[str | int] | None
    with_transformer: bool | None
    breaker_failure_s: float | None
    backup_trip: str | Sequence[str] | None
    reclose_s: float | None
    reclose_fault_s: float | None
    load_step: str | Sequence[str] | None
    voltage_step: str | Sequence[str] | None
    power_step: str | Sequence[str] | None
    name: str | None
    note: str | None
    events: Iterable[Event]


def _number(value: Any) -> float:
    if isinstance(value, bool):
        raise TypeError
    return float(value)


def _bus(value: Any) -> int:
    if not (whole := _WHOLE.fullmatch(str(value).strip())):
        raise ValueError
    return int(whole[1])


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value.strip()


def _unit(value: Any) -> str:
    """A data frame with blanks holds the unit at bus 30 as 30.0."""
    is_number = isinstance(value, Real) or _WHOLE.fullmatch(_text(value))
    return str(_bus(value)) if is_number else _text(value)


def _joined(one: Callable[[Any], str]) -> Callable[[Any], str | None]:
    def read(value: Any) -> str | None:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return "+".join(map(one, value if several else [value])) or None

    return read


def _events(value: Any) -> tuple[Event, ...]:
    events = tuple(value)
    if not all(isinstance(event, Event) for event in events):
        raise TypeError
    hash(events)
    return events


_SECONDS = (_number, "seconds, such as 0.1")
_BRANCHES = (_joined(_text), "names of branches, such as '16-17' or '16-17+16-19'")
_STEPS = (_joined(_text), "steps, such as '30=0.02'")
_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "fault_bus": (_bus, "a bus number"),
    "clear_s": _SECONDS,
    "trip": _BRANCHES,
    "trip_generator": (_joined(_unit), "names of generators, such as '30:1' or '30+31'"),
    "fault_branch": (_text, "the name of a line, such as '16-17'"),
    "fault_position": (_number, "a number from 0 to 1"),
    "fault_type": (lambda value: _text(value).upper(), "3PH, LLG, LL or SLG"),
    "fault_x_pu": (_number, "a number"),
    "z0_ratio": (_number, "a number"),
    "with_transformer": (lambda v: _ANSWERS[str(v).lower().removesuffix(".0")], "yes or no"),
    "breaker_failure_s": _SECONDS,
    "backup_trip": _BRANCHES,
    "reclose_s": _SECONDS,
    "reclose_fault_s": _SECONDS,
    "load_step": (_joined(_text), "steps, such as '8=10%'"),
    "voltage_step": _STEPS,
    "power_step": _STEPS,
    "name": (str, "text"),
    "note": (str, "text"),
    "events": (_events, "a list of events whose fields are numbers, text or tuples"),
}
IS_NUMBER = {word: read is _number for word, (read, _) in _READERS.items()}


def contingency_of(given: Mapping[str, Any], defaults: Mapping[str, Any] = {}) -> Contingency:
    """The contingency with those words. None is a word that is not given.

    `defaults` are `FaultWords`, which apply only if there is a fault.
    """
    words = _read(given)
    if "fault_bus" in words or "fault_branch" in words:
        words = {"fault_type": THREE_PHASE, **_read(defaults), **words}
        words.setdefault("fault_x_pu", usual_reactance_pu(words["fault_type"]))
        if "fault_branch" in words:
            words.setdefault("fault_position", 0.5)
    return Contingency(**words)


def _read(given: Mapping[str, Any]) -> dict[str, Any]:
    words = {}
    for word, value in given.items():
        if word not in _READERS:
            raise unknown("argument", word, _READERS)
        if value is not None:
            read, wanted = _READERS[word]
            try:
                words[word] = read(value)
            except (TypeError, ValueError, KeyError):
                raise TsabenchError(f"{word} takes {wanted}, not {repr(value)[:60]}.") from None
    return words
