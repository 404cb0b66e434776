"""Runs batches of cases on several cores."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.integrator import (
    ENDED,
    UNSOLVED,
    Outputs,
    Rules,
    Runs,
    idle_lanes,
    integrate,
)
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ
from tsabench_hub.dynamics.engine.lanes import LANES, allocate
from tsabench_hub.dynamics.engine.panel import Panel, panel_of
from tsabench_hub.dynamics.monitors.monitor import Monitor
from tsabench_hub.dynamics.monitors.synchronism import ANGLE_LIMIT_DEG, Synchronism
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.threads import halt_flag, stop_if_halted, thread_pool

STABLE, UNSTABLE, FAILED, ISLANDED = range(4)
STATUS_NAMES = ("stable", "unstable", "failed", "islanded")
HORIZON_S = 10.0

_LONGEST_SHARE = 128 * LANES
_SERIES_VALUES_A_SHARE = 4_000_000
_FINER = 4  # A run whose network has no solution is tried again with a step this much shorter.


@dataclass(frozen=True)
class Physics:
    """The step, and the rule that ends a run."""

    step_s: float
    horizon_s: float = HORIZON_S
    angle_limit_deg: float = ANGLE_LIMIT_DEG


@dataclass(frozen=True, eq=False)
class Recording:
    """Rows to keep: `frames` of them at 60 Hz from clearing, or every step if that is None."""

    rows: Ints
    frames: int | None = None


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
) -> Results:
    """Simulate each case. `Synchronism` is always among the monitors."""
    watching = dict.fromkeys([Synchronism(physics.angle_limit_deg), *monitors])
    panel = panel_of(cases.system, tuple(watching))
    runs = Runs(cases.point, cases.timeline_positions(), cases.clear_s)
    first = cases.timelines.packed().first
    stage_counts = first[runs.timeline + 1] - first[runs.timeline]
    batch = _Batch(cases, runs, physics, recording, panel, int(stage_counts.max(initial=0)))
    batch.simulate(np.flatnonzero(stage_counts), 1, workers)
    if len(unsolved := np.flatnonzero(batch.ending == UNSOLVED)):
        batch.simulate(unsolved, _FINER, workers)
    lost = np.isfinite(batch.measures["lost_s"])
    status = np.where(batch.ending != ENDED, FAILED, np.where(lost, UNSTABLE, STABLE))
    return Results(
        np.where(stage_counts, status, ISLANDED), batch.measures, batch.frames, batch.times_s
    )


class _Batch:
    """The outputs of all runs, filled a share at a time."""

    def __init__(
        self,
        cases: Cases,
        runs: Runs,
        physics: Physics,
        recording: Recording | None,
        panel: Panel,
        most_stages: int,
    ) -> None:
        self._cases, self._runs, self._physics, self._panel = cases, runs, physics, panel
        self._recording = recording or Recording(np.zeros(0, np.int64), 0)
        self._watch = panel.watch(cases.starts)
        self._steps = math.ceil(physics.horizon_s / physics.step_s) + 1 + most_stages
        frames = self._steps if self._recording.frames is None else self._recording.frames
        self.ending = np.full(len(cases), ENDED)
        self.frames = np.zeros((len(cases), 1 + frames, len(self._recording.rows)))
        self.times_s = np.full((len(cases), 1 + frames), np.nan)
        self.measures = {
            name: np.zeros((len(cases), *values.shape[1:]), values.dtype)
            for name, values in panel.read(self._outputs(0, 1), physics.step_s).items()
        }

    def simulate(self, which: Ints, finer: int, workers: int) -> None:
        """Run those cases, with `finer` steps in place of each."""
        step_s, recording = self._physics.step_s / finer, self._recording
        whole_run = recording.frames is None
        rules = Rules(
            step_s=float(step_s),
            horizon_s=float(self._physics.horizon_s),
            through_collapse=finer > 1,
            observed=self._panel.whole_network or len(recording.rows) > 0,
            rows=recording.rows,
            stride=finer if whole_run else max(1, round(1 / (FRAME_RATE_HZ * step_s))),
            whole_run=whole_run,
        )
        series_values = max(1, len(self._watch.series_rows) * self._steps * finer)
        size = min(len(which) / workers, _LONGEST_SHARE, _SERIES_VALUES_A_SHARE / series_values)
        size = LANES * max(1, math.ceil(size / LANES))
        shares = [which[k : k + size] for k in range(0, len(which), size)]
        with thread_pool(workers) as pool:
            list(pool.map(lambda share: self._simulate_share(share, finer, rules), shares))

    def _simulate_share(self, share: Ints, finer: int, rules: Rules) -> None:
        cases, outputs = self._cases, self._outputs(len(share), finer)
        integrate(
            cases.system.program,
            self._watch,
            allocate(len(self._panel.row)),
            idle_lanes(cases.starts.matrices.shape[1]),
            cases.starts.values,
            cases.starts.matrices,
            cases.timelines.packed(),
            Runs._make(column[share] for column in self._runs),
            rules,
            outputs,
            halt_flag(),
        )
        stop_if_halted()
        self.ending[share], self.times_s[share] = outputs.ending, outputs.times_s
        self.frames[share] = outputs.frames
        for name, values in self._panel.read(outputs, rules.step_s).items():
            self.measures[name][share] = values

    def _outputs(self, count: int, finer: int) -> Outputs:
        return Outputs(
            ending=np.full(count, ENDED),
            finals=np.zeros((count, len(self._watch.final_rows))),
            series=np.empty((count, len(self._watch.series_rows), self._steps * finer)),
            steps=np.zeros(count, np.int64),
            frames=np.zeros((count, *self.frames.shape[1:])),
            times_s=np.full((count, self.frames.shape[1]), np.nan),
        )
