"""The runs of a batch: an operating point, a scenario and a clearing time for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.integrator import INSTANT_S
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.engine.timeline import Timeline, Timelines
from tsabench_hub.dynamics.events.event import Scenario
from tsabench_hub.support.arrays import Complexes, Floats, Ints


@dataclass(frozen=True, eq=False)
class Cases:
    """`point` holds positions in `starts`, and `scenario` positions among the distinct ones."""

    timelines: Timelines
    point: Ints
    scenario: Ints
    clear_s: Floats

    @classmethod
    def of(
        cls,
        system: System,
        scenarios: Iterable[Scenario] = ((),),
        clear_s: Any = 0.0,
        starts: Starts | None = None,
        point: Any = 0,
    ) -> "Cases":
        """From one value for each run, or one for all. By default, the stored case at rest."""
        distinct: dict[Scenario, int] = {}
        positions = [distinct.setdefault(scenario, len(distinct)) for scenario in scenarios]
        columns = np.broadcast_arrays(point, positions, clear_s)
        return cls(
            Timelines(system, system.base_start if starts is None else starts, list(distinct)),
            np.array(columns[0], np.int64),
            np.array(columns[1], np.int64),
            np.array(columns[2], float),
        )

    @property
    def system(self) -> System:
        return self.timelines.system

    @property
    def starts(self) -> Starts:
        return self.timelines.starts

    def __len__(self) -> int:
        return len(self.point)

    def __getitem__(self, which: Any) -> "Cases":
        return Cases(self.timelines, self.point[which], self.scenario[which], self.clear_s[which])

    def cleared_at(self, clear_s: Floats) -> "Cases":
        """The same scenarios with other clearing times."""
        return replace(self, clear_s=clear_s)

    def distinct(self) -> tuple["Cases", Ints]:
        """One case for each pair of a point and a scenario, and each run's position among those.

        This is the only rule by which runs may share a result, such as a CCT.
        """
        pairs = self.point * len(self.timelines.scenarios) + self.scenario
        _, first, same = np.unique(pairs, return_index=True, return_inverse=True)
        return self[first], same

    def timeline_positions(self) -> Ints:
        """Each run's position in `timelines.made`."""
        columns = (self.point.tolist(), self.scenario.tolist(), self.clear_s.tolist())
        return np.array(list(map(self.timelines.index, *columns)), np.int64)

    def timeline(self, run: int) -> Timeline:
        """What one run passes through. A scenario that names no real equipment is refused here."""
        case = int(self.point[run]), int(self.scenario[run]), float(self.clear_s[run])
        return self.timelines.made[self.timelines.index(*case)]

    def after_events(self, run: int) -> tuple[Floats, Complexes]:
        """One run's starting values and matrix, as its last event leaves them."""
        return self.timeline(run).last.applied_to(self.starts, self.point[run])

    def branch_admittances(self, run: int, times_s: Floats) -> Iterator[tuple[slice, Complexes]]:
        """Stretches of a run's frames, each with the admittances [branch, 4] that hold in it.

        The first frame is from before any event.
        """
        states, flow = self.timeline(run).states, self.starts.flows[self.point[run]]
        begins_s = [moment.time_s(self.clear_s[run]) - INSTANT_S for moment in states]
        firsts = [*(1 + np.searchsorted(times_s[1:], begins_s)).tolist(), len(times_s)]
        yield slice(0, 1), flow.grid.branches.admittance_pu
        for state, (first, last) in zip(states.values(), pairwise(firsts), strict=True):
            if first < last:
                admittances = flow.grid.branches.admittance_pu.copy()
                for branch, changed in state.branches.items():
                    admittances[branch] = changed
                yield slice(first, last), admittances
