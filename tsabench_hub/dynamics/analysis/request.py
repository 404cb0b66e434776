"""Checks the contingencies that a user asks about, and prepares them for the simulator."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from operator import attrgetter
from typing import Any

from tsabench_hub.dynamics.analysis.cct_search import CAP_S
from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.dynamics.engine.batch import Physics
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import System, system_of
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.dynamics.events.contingency import WORDS, Contingency
from tsabench_hub.dynamics.events.event import START, Scenario
from tsabench_hub.dynamics.events.fault import Clear, Fault
from tsabench_hub.dynamics.events.words import IS_NUMBER, FaultWords, contingency_of
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.progress import say

LONGEST_HORIZON_S = 600.0
_EVENT_WORDS = attrgetter("events", *(w for w in WORDS if w not in ("clear_s", "name", "note")))

Placed = list[tuple[str, Contingency]]
"""Contingencies, each with the place that an error should name."""


@dataclass(frozen=True, eq=False)
class Request:
    """Contingencies that are known to be valid on a grid, and their cases in the same order."""

    contingencies: list[Contingency]
    cases: Cases
    physics: Physics

    def take(self, which: list[int]) -> "Request":
        """Some of them."""
        return Request([self.contingencies[k] for k in which], self.cases[which], self.physics)

    def refuse_islanding(self) -> None:
        """For a single contingency, which has no list to carry its status."""
        if (timeline := self.cases.timeline(0)).islanded:
            raise TsabenchError(timeline.note)


def given_contingencies(listed: Any, words: Mapping[str, Any], results: Collection[str]) -> Placed:
    """Those of a list, or else the one that `words` describe."""
    if listed is None:
        return [("", contingency_of(words))]
    from tsabench_hub.userdata.contingencies import read_contingencies  # Arrow is slow to load.

    defaults = {word: words.get(word) for word in FaultWords.__annotations__}
    if contingency_of({**words, **dict.fromkeys(defaults)}) != Contingency():
        raise TsabenchError("Give either one fault and its trips, or a list of contingencies.")
    placed, unused = [], {word for word, value in defaults.items() if value is not None}
    for place, row in read_contingencies(listed, IS_NUMBER, results):
        with located(place):
            placed.append((place, case := contingency_of(row, defaults)))
        if unused and case.has_fault:
            unused &= row.keys()
    for word in sorted(unused):
        say(f"{word} = {defaults[word]} is not used, because no fault of the list lacks its own.")
    return placed


def make_request(
    grid: Grid, placed: Placed, horizon_s: float, searching: bool = False, running: bool = True
) -> Request:
    """Refuses the first contingency that cannot be simulated.

    `searching` for a CCT tries clearing times up to the cap. `running` needs each one's own.
    """
    least_s = CAP_S * searching
    if not (isinstance(horizon_s, Real) and least_s < horizon_s <= LONGEST_HORIZON_S):
        raise TsabenchError(
            f"The horizon must be above {least_s:g} s and at most {LONGEST_HORIZON_S:g} s, "
            f"not {horizon_s!r}."
        )
    system = system_of(grid)
    find, scenarios, contingencies = Equipment(grid, system.sites), [], []
    known: dict[object, Scenario] = {}  # A long list repeats few scenarios.
    for place, case in placed:
        with located(place):
            if (key := _EVENT_WORDS(case)) not in known:
                known[key] = case.scenario(find)
            scenarios.append(scenario := known[key])
            if running:
                case = _with_clearing_time(case, scenario)
            _check_times(scenario, case.clear_s or 0.0, horizon_s)
            if searching and has_clearing(scenario):
                _check_searchable(scenario)
                _check_times(scenario, CAP_S, horizon_s)
            contingencies.append(case)
    cases = Cases.of(system, scenarios, [case.clear_s or 0.0 for case in contingencies])
    for run, (place, _) in enumerate(placed):
        with located(place):
            cases.timeline(run)
    physics = Physics(safe_step_s(system), horizon_s)
    _warn_once(system)
    return Request(contingencies, cases, physics)


def has_clearing(scenario: Scenario) -> bool:
    """Whether a fault lasts until the main clearing, so that there is a CCT to find."""
    return any(isinstance(event, Clear) and event.moment.from_clearing for event in scenario)


def _with_clearing_time(case: Contingency, scenario: Scenario) -> Contingency:
    if case.clear_s is None:
        if has_clearing(scenario):
            raise TsabenchError("A fault needs a clearing time.")
        if timed := [event.moment.offset_s for event in scenario if isinstance(event, Clear)]:
            return replace(case, clear_s=min(timed))
    elif case.clear_s and not (case.events or any(isinstance(e, Fault) for e in scenario)):
        raise TsabenchError("A clearing time needs a fault bus or a faulted branch.")
    elif case.clear_s and _never_cleared(scenario):
        raise TsabenchError("clear_s does not end a fault of the events. Add Clear() to them.")
    return case


def _never_cleared(scenario: Scenario) -> bool:
    """Opening a faulted line also ends its fault."""
    at_a_bus = any(isinstance(event, Fault) and event.branch is None for event in scenario)
    return at_a_bus and not any(isinstance(event, Clear) for event in scenario)


def _check_searchable(scenario: Scenario) -> None:
    if not any(isinstance(event, Fault) and event.moment == START for event in scenario):
        raise TsabenchError("A CCT counts from t = 0, so a fault must start then.")


def _check_times(scenario: Scenario, clear_s: float, horizon_s: float) -> None:
    if not 0 <= clear_s < horizon_s:
        raise TsabenchError(
            f"The clearing time is in seconds, from 0 up to the horizon of {horizon_s:g} s. "
            f"It cannot be {clear_s:g}."
        )
    for event in scenario:
        if (time_s := event.moment.time_s(clear_s)) >= horizon_s:
            raise TsabenchError(
                f"An event would come at {time_s:g} s, after the horizon of {horizon_s:g} s. "
                "Times are in seconds."
            )


@functools.lru_cache(maxsize=8)
def _warn_once(system: System) -> None:
    if warning := growth_warning(system):
        say(warning)
