"""Runs batches of cases on several cores."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.integrator import ENDED, UNSOLVED, Rules, Runs
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ
from tsabench_hub.dynamics.engine.lanes import DOUBLE, SINGLE, Layout
from tsabench_hub.dynamics.engine.panel import Panel, panel_of
from tsabench_hub.dynamics.engine.worker import Worker, empty_outputs, solve_tolerance
from tsabench_hub.dynamics.monitors.monitor import Monitor
from tsabench_hub.dynamics.monitors.settling import Settling
from tsabench_hub.dynamics.monitors.synchronism import ANGLE_LIMIT_DEG, Synchronism
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.threads import thread_pool

STABLE, UNSTABLE, FAILED, ISLANDED = range(4)
STATUS_NAMES = ("stable", "unstable", "failed", "islanded")
HORIZON_S = 10.0

_LONGEST_SHARE = 2048
_SERIES_VALUES_A_SHARE = 4_000_000
_FINER = 4  # A run whose network has no solution is tried again with a step this much shorter.


@dataclass(frozen=True)
class Physics:
    """The step, and the rule that ends a run."""

    step_s: float
    horizon_s: float = HORIZON_S
    angle_limit_deg: float = ANGLE_LIMIT_DEG
    settled_step_s: float = 0.0
    """A longer step, if any, for the rest of a run that has settled."""


@dataclass(frozen=True, eq=False)
class Recording:
    """Rows to keep: `frames` of them at 60 Hz from clearing, or the whole run if that is None."""

    rows: Ints
    frames: int | None = None
    stride: int = 1
    """A whole run keeps every event, and a frame after each so many steps."""


@dataclass(frozen=True, eq=False)
class Results:
    """What each run gave. Only a stable or an unstable run has measures that mean anything."""

    status: Ints
    measures: dict[str, Array]
    frames: Floats
    """[run, frame, row]. Frame 0 holds the values before any event."""
    times_s: Floats
    """NaN for frames that were not reached."""


def run_batch(
    cases: Cases,
    physics: Physics,
    recording: Recording | None = None,
    monitors: Iterable[Monitor] = (),
    workers: int = 1,
    layout: Layout = DOUBLE,
    retry: bool = True,
) -> Results:
    """Simulate each case. `Synchronism` is always among the monitors.

    With `retry`, a run that fails is tried in double precision, and one whose network then has no
    solution with a shorter step.
    """
    settling = [Settling()] if physics.settled_step_s else []
    watching = dict.fromkeys([Synchronism(physics.angle_limit_deg), *settling, *monitors])
    panel = panel_of(cases.system, tuple(watching))
    timelines = cases.timeline_positions()
    first = cases.timelines.packed().first
    stage_counts = first[timelines + 1] - first[timelines]
    batch = _Batch(cases, timelines, physics, recording, panel, int(stage_counts.max(initial=0)))
    batch.simulate(np.flatnonzero(stage_counts), 1, workers, layout)
    if retry and layout is SINGLE:
        batch.simulate(np.flatnonzero(batch.ending != ENDED), 1, workers, layout := DOUBLE)
    if retry:
        batch.simulate(np.flatnonzero(batch.ending == UNSOLVED), _FINER, workers, layout)
    status = status_of(batch.ending, batch.measures)
    return Results(
        np.where(stage_counts, status, ISLANDED), batch.measures, batch.frames, batch.times_s
    )


def steps_a_frame(step_s: float) -> int:
    """How many steps lie between two frames at 60 Hz."""
    return max(1, round(1 / (FRAME_RATE_HZ * step_s)))


def status_of(ending: Ints, measures: dict[str, Array]) -> Ints:
    """From how the time loop ended each run, and from what `Synchronism` measured."""
    lost = np.isfinite(measures["lost_s"])
    return np.where(ending != ENDED, FAILED, np.where(lost, UNSTABLE, STABLE))


class _Batch:
    """The outputs of all runs, filled a share at a time."""

    def __init__(
        self,
        cases: Cases,
        timelines: Ints,
        physics: Physics,
        recording: Recording | None,
        panel: Panel,
        most_stages: int,
    ) -> None:
        self._cases, self._timelines, self._physics, self._panel = cases, timelines, physics, panel
        self._recording = recording or Recording(np.zeros(0, np.int64), 0)
        self._steps = math.ceil(physics.horizon_s / physics.step_s) + 1 + most_stages
        if (frames := self._recording.frames) is None:
            frames = (self._steps - most_stages) // self._recording.stride + 2 + most_stages
        self.ending = np.full(len(cases), ENDED)
        self.frames = np.zeros((len(cases), 1 + frames, len(self._recording.rows)))
        self.times_s = np.full((len(cases), 1 + frames), np.nan)
        none = empty_outputs(0, panel, 0, 0, self._steps)
        self.measures = {
            name: np.zeros((len(cases), *values.shape[1:]), values.dtype)
            for name, values in panel.read(none, physics.step_s, DOUBLE).items()
        }

    def simulate(self, which: Ints, finer: int, workers: int, layout: Layout) -> None:
        """Run those cases, with `finer` steps in place of each."""
        if not len(which):
            return
        step_s, recording = self._physics.step_s / finer, self._recording
        whole_run = recording.frames is None
        rules = Rules(
            horizon_s=float(self._physics.horizon_s),
            through_collapse=finer > 1,
            observed=self._panel.whole_network or len(recording.rows) > 0,
            rows=recording.rows,
            stride=finer * recording.stride if whole_run else steps_a_frame(step_s),
            whole_run=whole_run,
            patience=-1,
        )
        series_values = max(1, len(self._panel.series) * self._steps * finer)
        size = min(len(which) / workers, _LONGEST_SHARE, _SERIES_VALUES_A_SHARE / series_values)
        size = layout.lanes * max(1, math.ceil(size / layout.lanes))
        shares = [which[k : k + size] for k in range(0, len(which), size)]
        with thread_pool(workers) as pool:
            list(pool.map(lambda share: self._simulate_share(share, finer, rules, layout), shares))

    def _simulate_share(self, share: Ints, finer: int, rules: Rules, layout: Layout) -> None:
        cases, step_s = self._cases[share], self._physics.step_s / finer
        longer_s = self._physics.settled_step_s if finer == 1 else 0.0
        alike = step_s, solve_tolerance(cases.system, layout), max(step_s, longer_s)
        own = cases.point, self._timelines[share], cases.clear_s
        runs = Runs._make([*own, *(np.full(len(share), value) for value in alike)])
        worker = Worker(cases, self._panel, layout, rules)
        outputs = worker.simulate(runs, self.frames.shape[1] - 1, self._steps * finer)
        self.ending[share], self.times_s[share] = outputs.ending, outputs.times_s
        self.frames[share] = outputs.frames
        for name, values in self._panel.read(outputs, step_s, layout).items():
            self.measures[name][share] = values
