"""A scenario at an operating point, as the states that the network passes through."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.integrator import Stages
from tsabench_hub.dynamics.engine.islands import IslandedError, dropped_buses
from tsabench_hub.dynamics.engine.network_state import NetworkState, network_state
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.events.conditions import Conditions, Equipment
from tsabench_hub.dynamics.events.event import CLEARING, START, Moment, Scenario
from tsabench_hub.support.errors import examples


@dataclass(frozen=True, eq=False)
class Timeline:
    """The state from each moment on, in order. It is empty if the scenario is `islanded`."""

    states: dict[Moment, NetworkState]
    note: str = ""
    """What is cut off and dropped, or why the scenario cannot be simulated."""

    @property
    def islanded(self) -> bool:
        return not self.states

    @property
    def last(self) -> NetworkState:
        return next(reversed(self.states.values()))


class Timelines:
    """The timelines of some scenarios, each made once however many clearing times it gets."""

    def __init__(self, system: System, starts: Starts, scenarios: Sequence[Scenario]) -> None:
        self.system, self.starts, self.scenarios = system, starts, scenarios
        self.made: list[Timeline] = []
        self.find = Equipment(system.grid, system.sites)
        self._dropped = functools.cache(functools.partial(dropped_buses, system))
        self._moments = functools.cache(self._moments_of)
        self._known: dict[tuple[int, int, tuple[Moment, ...]], int] = {}
        self._packed, self._adding = _pack([]), threading.Lock()

    def index(self, point: int, scenario: int, clear_s: float) -> int:
        """The position in `made` of a scenario's timeline."""
        order, fixed = self._moments(scenario)
        if not fixed:
            order = tuple(sorted(order, key=lambda m: (m.time_s(clear_s), m.from_clearing)))
        if (key := (point, scenario, order)) not in self._known:
            try:
                timeline = self._make(point, self.scenarios[scenario], order)
            except IslandedError as reason:
                timeline = Timeline({}, str(reason))
            with self._adding:
                self.made.append(timeline)
                self._known[key] = len(self.made) - 1
        return self._known[key]

    def packed(self) -> Stages:
        """All of `made`, for the time loop."""
        with self._adding:
            if len(self._packed.first) <= len(self.made):
                self._packed = _pack(self.made)
            return self._packed

    def _moments_of(self, scenario: int) -> tuple[tuple[Moment, ...], bool]:
        """A scenario's moments, and whether their order is the same at any clearing time."""
        moments = sorted({START, CLEARING, *(event.moment for event in self.scenarios[scenario])})
        return tuple(moments), all(moment.from_clearing for moment in moments[1:])

    def _make(self, point: int, scenario: Scenario, order: tuple[Moment, ...]) -> Timeline:
        conditions = Conditions(self.find, self.starts.flows[point])
        states: dict[Moment, NetworkState] = {}
        lost_buses: set[int] = set()
        lost_units: set[int] = set()
        changed: set[int] = set()
        for moment in order:
            for event in scenario:
                if event.moment == moment:
                    event.apply(conditions)
            opened = frozenset(branch for branch, _ in conditions.open_ends)
            if dropped := self._dropped(opened, frozenset(conditions.tripped)):
                cut_off = np.flatnonzero(np.isin(self.system.grid.generators.bus, dropped)).tolist()
                lost_buses.update(dropped)
                lost_units.update(set(cut_off) - conditions.tripped)
                conditions.tripped.update(cut_off)  # Reclosing does not bring a unit back.
            state = states[moment] = network_state(
                self.system, self.starts, point, conditions, dropped
            )
            for row in changed.difference(state.signals):
                state.signals[row] = self.starts.values[point, row]
            changed.update(state.signals)
        return Timeline(states, self._losses(point, sorted(lost_buses), sorted(lost_units)))

    def _losses(self, point: int, buses: list[int], units: list[int]) -> str:
        if not buses:
            return ""
        grid, flow = self.system.grid, self.starts.flows[point]
        load_mw = flow.load_pu[buses].real.sum() * grid.base_mva
        output_mw = flow.generation_pu[units].real.sum() * grid.base_mva
        names = examples([grid.generator_names[k] for k in units], 8)
        lost = [f"{load_mw:,.0f} MW of load"] if load_mw else []
        lost += [f"generator {names} at {output_mw:,.0f} MW"] if units else []
        return f"Bus {examples(grid.buses.number[buses].tolist(), 8)} is cut off and dropped" + (
            f", with {' and '.join(lost)}." if lost else "."
        )


def _pack(timelines: list[Timeline]) -> Stages:
    moments = [moment for timeline in timelines for moment in timeline.states]
    states = [state for timeline in timelines for state in timeline.states.values()]

    def firsts(lengths: list[int]) -> np.ndarray:
        return np.cumsum([0, *lengths], dtype=np.int64)

    return Stages(
        first=firsts([len(timeline.states) for timeline in timelines]),
        offset_s=np.array([moment.offset_s for moment in moments], float),
        from_clearing=np.array([moment.from_clearing for moment in moments], float),
        first_entry=firsts([len(state.entries) for state in states]),
        entries=np.array([entry for state in states for entry in state.entries], np.int64),
        changes=np.array([y for state in states for y in state.entries.values()], complex),
        first_signal=firsts([len(state.signals) for state in states]),
        rows=np.array([row for state in states for row in state.signals], np.int64),
        values=np.array([value for state in states for value in state.signals.values()], float),
    )
