"""Keeps a core's lanes busy with the runs that many searches ask for, each at its own pace."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import compress, islice
from typing import NamedTuple, TypeVar

import numpy as np

from tsabench_hub.dynamics.engine.batch import ISLANDED, Physics, status_of
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.integrator import UNFINISHED, Rules, Runs
from tsabench_hub.dynamics.engine.lanes import Layout
from tsabench_hub.dynamics.engine.panel import panel_of
from tsabench_hub.dynamics.engine.worker import Worker, solve_tolerance
from tsabench_hub.dynamics.monitors.settling import Settling
from tsabench_hub.dynamics.monitors.synchronism import Synchronism
from tsabench_hub.support.threads import thread_pool

Answer = TypeVar("Answer")
_SEARCHES_A_SHARE = 256
# A run with a longer step only has to find the cycle of the CCT, and can do with fewer iterations.
_ROUGH_VOLTAGE_PU = 1e-4
# Returning from the time loop for more runs costs about as much as this many steps of a state.
_STATE_STEPS_A_RETURN = 8000


class Trial(NamedTuple):
    """A run of which only the outcome is wanted."""

    case: int
    clear_s: float
    step_s: float
    settled_step_s: float
    """As in `Runs`."""


class Outcome(NamedTuple):
    """A status, with what `Settling` measured."""

    status: int
    excursion_deg: float = np.inf
    relapsed: bool = False
    sagged_late: bool = False


Wish = tuple[Trial, Iterable[Trial]]
"""The trial that a search needs, and its guesses at those that it will need next."""
Search = Generator[Wish, Outcome, Answer]


def answer_each(
    cases: Cases,
    physics: Physics,
    layout: Layout,
    search_of: Callable[[int], Search[Answer]],
    workers: int,
    advance: Callable[[], None] = lambda: None,
) -> list[Answer]:
    """Run a search for each case. `advance` is called as each one ends."""
    found: dict[int, Answer] = {}

    def run(share: range) -> None:
        for case, answer in _Queue(cases, physics, layout).answers(
            {k: search_of(k) for k in share}
        ):
            found[case] = answer
            advance()

    count = min(len(cases), workers * math.ceil(len(cases) / (workers * _SEARCHES_A_SHARE)))
    with thread_pool(workers) as pool:
        list(pool.map(run, [range(k, len(cases), count) for k in range(count)]))
    return [found[case] for case in range(len(cases))]


class _Queue:
    """Lanes that would be idle run the guesses. That changes no answer, only when it comes."""

    def __init__(self, cases: Cases, physics: Physics, layout: Layout) -> None:
        self._cases, self._physics, self._layout = cases, physics, layout
        self._panel = panel_of(cases.system, (Synchronism(physics.angle_limit_deg), Settling()))
        rules = Rules(
            horizon_s=float(physics.horizon_s),
            through_collapse=False,
            observed=False,
            rows=np.zeros(0, np.int64),
            stride=1,
            whole_run=False,
            patience=_STATE_STEPS_A_RETURN // len(cases.system.states),
        )
        self._worker = Worker(cases, self._panel, layout, rules)
        self._known: dict[Trial, Outcome] = {}
        self._under_way: list[Trial] = []

    def answers(self, searches: dict[int, Search[Answer]]) -> Iterator[tuple[int, Answer]]:
        """Each search's key and answer, as it ends."""
        waiting = {k: next(search) for k, search in searches.items()}
        while waiting:
            self._simulate(list(waiting.values()))
            for k, (needed, _) in list(waiting.items()):
                try:
                    while needed in self._known:
                        needed, _ = waiting[k] = searches[k].send(self._known[needed])
                except StopIteration as end:
                    del waiting[k]
                    yield k, end.value

    def _simulate(self, wishes: list[Wish]) -> None:
        """Start what is wished for, and go on until a lane runs out of work."""
        queued = dict.fromkeys([*self._under_way, *(needed for needed, _ in wishes)])
        for position, (_, guesses) in enumerate(wishes):
            if (idle := self._layout.lanes - len(queued)) <= 0:
                break
            fresh = (each for each in guesses if each not in self._known and each not in queued)
            queued |= dict.fromkeys(list(islice(fresh, -(-idle // (len(wishes) - position)))))
        timelines, runs = self._cases.timelines, {}
        for trial in queued:
            place = self._cases.point.item(trial.case), self._cases.scenario.item(trial.case)
            timeline = timelines.index(*place, trial.clear_s)
            if timelines.made[timeline].islanded:
                self._known[trial] = Outcome(ISLANDED)
            else:
                runs[trial] = timeline
        if not (trials := list(runs)):
            return
        outputs = self._worker.simulate(self._runs(runs))
        self._under_way = [trials[run] for run in self._worker.under_way]
        measures = self._panel.read(outputs, self._physics.step_s, self._layout)
        status = status_of(outputs.ending, measures)
        outcomes = map(
            Outcome, status.tolist(), *(measures[name].tolist() for name in Outcome._fields[1:])
        )
        finished = (outputs.ending != UNFINISHED).tolist()
        self._known.update(compress(zip(trials, outcomes, strict=True), finished))

    def _runs(self, timelines: dict[Trial, int]) -> Runs:
        cases, positions = self._cases, np.array(list(timelines.values()))
        case, clear_s, step_s, settled_step_s = map(np.array, zip(*timelines, strict=True))
        close = solve_tolerance(cases.system, self._layout)
        rough = len(cases.system.pattern.core) * _ROUGH_VOLTAGE_PU**2
        tolerance = np.where(step_s > self._physics.step_s, rough, close)
        return Runs(cases.point[case], positions, clear_s, step_s, tolerance, settled_step_s)
