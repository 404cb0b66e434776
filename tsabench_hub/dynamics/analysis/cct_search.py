"""The search for critical clearing times."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from tsabench_hub.dynamics.analysis.shortcuts import Shortcuts, safe_shortcuts
from tsabench_hub.dynamics.analysis.trial_queue import Outcome, Search, Trial, Wish, answer_each
from tsabench_hub.dynamics.engine.batch import (
    FAILED,
    ISLANDED,
    STABLE,
    STATUS_NAMES,
    UNSTABLE,
    Physics,
    run_batch,
)
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.lanes import ALONE
from tsabench_hub.support.arrays import Array, Floats

CAP_S = 1.0
RESOLUTION_S = 0.001

# The scan strides over cycles only up to a run in which no angle moves this far from its start.
# Where a longer fault is stable again, its angles have been seen to move by 79 degrees or more.
_CALM_DEG, _LONGEST_STRIDE = 60.0, 8
_WHOLE_HALVINGS = 2


def search_cct(
    cases: Cases, physics: Physics, workers: int = 1, advance: Callable[[], None] = lambda: None
) -> tuple[Floats, Array]:
    """Each case's CCT, and its status: `ok`, `zero`, `above_cap`, `failed` or `islanded`.

    The CCT is where stability is first lost. A longer fault can be stable again, which misleads
    plain bisection, so clearing times are scanned upward by cycles before the last is bisected.
    `advance` is called as each distinct case is done.
    """
    cases, same = cases.distinct()
    if not len(cases):
        return np.zeros(0), np.zeros(0, str)
    shortcuts = safe_shortcuts(cases.system, physics)

    def search_of(case: int) -> Search[tuple[float, str]]:
        return _CctSearch(cases, case, physics, shortcuts).answer()

    found = answer_each(cases, physics, shortcuts.layout, search_of, workers, advance)
    cct_s, status = map(np.array, zip(*found, strict=True))
    return cct_s[same], status[same]


def scanned_times_s(frequency_hz: float) -> list[float]:
    """The clearing times of the scan: each cycle, up to the cap."""
    cycle_s = 1 / frequency_hz
    return [min(k * cycle_s, CAP_S) for k in range(math.ceil(CAP_S / cycle_s - 1e-9) + 1)]


def bracket_s(cct_s: float, frequency_hz: float) -> tuple[float, float]:
    """The last stable and the first unstable clearing time that the search tried."""
    half_s = 0.5 ** (_bisections(1 / frequency_hz) + 1) / frequency_hz if cct_s else 0.0
    return cct_s - half_s, cct_s + half_s


class _NoAnswerError(Exception):
    """A run that the search needs has failed or islands the grid."""


class _CctSearch:
    """One case's search. Rough runs come close, and whole runs find and confirm the bracket.

    A rough run has the scan's longer step, and stops once it has settled. A whole run has the
    grid's own step until then, and goes on to the horizon. If rough runs mislead it twice, or a
    whole run swings up again after settling, it starts afresh with whole runs alone.
    """

    def __init__(self, cases: Cases, case: int, physics: Physics, shortcuts: Shortcuts) -> None:
        self._cases, self._case, self._physics, self._shortcuts = cases, case, physics, shortcuts
        frequency_hz = cases.system.grid.frequency_hz
        self._scan, self._halvings = scanned_times_s(frequency_hz), _bisections(1 / frequency_hz)
        self._whole_runs: dict[float, Outcome] = {}

    def answer(self) -> Search[tuple[float, str]]:
        try:
            for attempt in itertools.count():
                stable_s, lost_s = yield from self._bracket()
                confirmed = yield from self._confirms(stable_s, lost_s)
                relapsed = self._shortcuts.settling and any(
                    o.relapsed for o in self._whole_runs.values()
                )
                if confirmed and not relapsed:
                    break
                if attempt or relapsed:
                    self._shortcuts = Shortcuts(self._shortcuts.layout, self._physics.step_s, False)
                    self._whole_runs.clear()
        except _NoAnswerError as reason:
            return math.nan, str(reason)
        if lost_s is None:
            return CAP_S, "above_cap"
        return (0.0, "zero") if stable_s is None else ((stable_s + lost_s) / 2, "ok")

    def _bracket(self) -> Search[tuple[float | None, float | None]]:
        """The last stable and the first unstable clearing time. Either may not exist."""
        lost = yield from self._first_lost_cycle()
        if lost in (0, len(self._scan)):
            return (CAP_S, None) if lost else (None, 0.0)
        low, high = self._scan[lost - 1 : lost + 1]
        for left in range(self._halvings, 0, -1):
            middle = (low + high) / 2
            if (rough := left - _WHOLE_HALVINGS) > 0:
                outcome = yield from self._rough(middle, _midpoints(low, high, rough))
            else:
                later_s = [*_midpoints(low, high, left), low, high]
                outcome = yield from self._whole(middle, later_s)
            low, high = (middle, high) if outcome.status == STABLE else (low, middle)
        return low, high

    def _first_lost_cycle(self) -> Search[int]:
        scan, strides = self._scan, self._shortcuts.settling
        passed, passed_deg, stride = -1, 0.0, _LONGEST_STRIDE if strides else 1
        while passed < len(scan) - 1:
            cycle = min(passed + stride, len(scan) - 1)
            outcome = yield from self._rough(scan[cycle], scan[passed + 1 :])
            room_deg = _CALM_DEG - outcome.excursion_deg
            calm = strides and outcome.status == STABLE and room_deg > 0
            if cycle > passed + 1 and not calm:
                stride = (cycle - passed) // 2
            elif outcome.status == UNSTABLE:
                return cycle
            else:  # Aim a little short of where the swings will stop being calm.
                rise_deg = (outcome.excursion_deg - passed_deg) / (cycle - passed)
                reach = 0.8 * room_deg / rise_deg if rise_deg > 0 else _LONGEST_STRIDE
                stride = int(min(max(reach, 1), _LONGEST_STRIDE)) if calm else 1
                passed, passed_deg = cycle, outcome.excursion_deg
        return len(scan)

    def _confirms(self, stable_s: float | None, lost_s: float | None) -> Search[bool]:
        ends_s = [] if stable_s is None else [stable_s]
        for clear_s, status in ((lost_s, UNSTABLE), (stable_s, STABLE)):
            if clear_s is not None and (yield from self._whole(clear_s, ends_s)).status != status:
                return False
        return True

    def _rough(self, clear_s: float, later_s: Sequence[float]) -> Search[Outcome]:
        """`later_s` are the clearing times that may be asked for next."""
        step_s, settling = self._shortcuts.scan_step_s, self._shortcuts.settling
        if clear_s not in self._whole_runs and (settling or step_s > self._physics.step_s):
            outcome = yield self._wish(clear_s, later_s, *self._shortcuts.rough_steps_s)
            # Near a voltage collapse, a longer step is enough to change the outcome.
            if outcome.status == UNSTABLE or (outcome.status == STABLE and not outcome.sagged_late):
                return outcome
        return (yield from self._whole(clear_s, later_s))

    def _whole(self, clear_s: float, later_s: Sequence[float]) -> Search[Outcome]:
        if (outcome := self._whole_runs.get(clear_s)) is None:
            step_s = self._physics.step_s
            last_s = self._shortcuts.settled_step_s or step_s
            outcome = yield self._wish(clear_s, later_s, step_s, last_s)
        if outcome.status == FAILED:
            case = self._cases[[self._case]].cleared_at(np.array([clear_s]))
            outcome = Outcome(int(run_batch(case, self._physics, layout=ALONE).status[0]))
        if outcome.status in (FAILED, ISLANDED):
            raise _NoAnswerError(STATUS_NAMES[outcome.status])
        self._whole_runs[clear_s] = outcome
        return outcome

    def _wish(self, clear_s: float, later_s: Sequence[float], *steps_s: float) -> Wish:
        case = self._case
        return Trial(case, clear_s, *steps_s), (Trial(case, time_s, *steps_s) for time_s in later_s)


def _midpoints(low: float, high: float, halvings: int) -> list[float]:
    """Every time that bisection could try, those of the earlier halvings first."""
    edges, found = [low, high], []
    for _ in range(halvings):
        found += [(a + b) / 2 for a, b in itertools.pairwise(edges)]
        edges = sorted([low, high, *found])
    return found


def _bisections(cycle_s: float) -> int:
    return math.ceil(math.log2(cycle_s / RESOLUTION_S))
