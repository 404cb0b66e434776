"""Runs batches of events on a system, on several cores."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.integrator import Results, Rules, Runs, integrate
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ
from tsabench_hub.dynamics.engine.lanes import LANES, allocate
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Complexes, Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.threads import thread_pool

NONE = -1
FAULT_X_PU = 0.001
HORIZON_S = 10.0
ANGLE_LIMIT_DEG = 360.0
_LONGEST_SHARE = 128 * LANES  # Short enough that an interrupt is seen within about a second.


@dataclass(frozen=True, eq=False)
class Events:
    """For each run: a fault from time zero, and what opens when it clears.

    Buses, branches and generators are positions in the grid, or `NONE`.
    """

    point: Ints
    fault_bus: Ints
    fault_x_pu: Floats
    clear_s: Floats
    branch: Ints
    generator: Ints

    @classmethod
    def of(
        cls,
        point: Any = 0,
        fault_bus: Any = NONE,
        fault_x_pu: Any = FAULT_X_PU,
        clear_s: Any = 0.0,
        branch: Any = NONE,
        generator: Any = NONE,
    ) -> "Events":
        """From arrays, or single values that all runs share."""
        given = np.atleast_1d(point, fault_bus, fault_x_pu, clear_s, branch, generator)
        kinds = (np.int64, np.int64, float, float, np.int64, np.int64)
        columns = zip(np.broadcast_arrays(*given), kinds, strict=True)
        return cls(*(np.array(column, kind) for column, kind in columns))

    def __len__(self) -> int:
        return len(self.point)

    def __getitem__(self, which: Any) -> "Events":
        return Events(*(getattr(self, field.name)[which] for field in fields(self)))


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


def run_batch(
    system: System,
    starts: Starts,
    events: Events,
    physics: Physics,
    recording: Recording | None = None,
    workers: int = 1,
) -> Results:
    """Simulate each event. Without a recording, the lowest voltage is not computed either."""
    if recording is None:
        rows, stride, frames = np.zeros(0, np.int64), 1, 0
    elif recording.frames is None:
        rows, stride, frames = recording.rows, 0, math.ceil(physics.horizon_s / physics.step_s) + 1
    else:
        rows, frames = recording.rows, recording.frames
        stride = round(1 / (FRAME_RATE_HZ * physics.step_s))
    rules = Rules(
        float(physics.step_s),
        float(physics.horizon_s),
        math.radians(physics.angle_limit_deg),
        recording is not None,
        rows,
        stride,
    )
    count = len(events)
    results = Results(
        status=np.zeros(count, np.int64),
        max_spread_rad=np.zeros(count),
        lost_s=np.full(count, np.nan),
        final_min_voltage_pu=np.full(count, np.nan),
        frames=np.zeros((count, 1 + frames, len(rows))),
        times_s=np.full((count, 1 + frames), np.nan),
    )
    runs = _runs(system, starts, events)

    def run_share(share: slice) -> None:
        integrate(
            system.program,
            allocate(len(system.row)),
            starts.values,
            starts.matrices,
            Runs._make(column[share] for column in runs),
            rules,
            Results._make(column[share] for column in results),
        )

    size = min(_LONGEST_SHARE, LANES * math.ceil(max(count, 1) / (LANES * workers)))
    with thread_pool(workers) as pool:
        list(pool.map(run_share, [slice(k, k + size) for k in range(0, count, size)]))
    return results


def matrix_after(system: System, starts: Starts, event: Events) -> Complexes:
    """The admittance matrix once the first event has cleared."""
    runs = _runs(system, starts, event)
    matrix: Complexes = starts.matrices[runs.point[0]].copy()
    np.add.at(matrix, runs.entries[0], runs.changes[0, 1])
    return matrix


def _runs(system: System, starts: Starts, events: Events) -> Runs:
    entries = np.empty((len(events), 6), np.int64)
    changes = np.zeros((len(events), 2, 6), complex)
    entries[:, 0] = np.maximum(events.fault_bus, 0)
    changes[:, 0, 0] = (events.fault_bus != NONE) / (1j * events.fault_x_pu)
    entries[:, 1:5] = system.pattern.branch_entries[events.branch]
    opened = system.grid.branches.admittance_pu[events.branch]
    changes[:, 1, 1:5] = -opened * (events.branch != NONE)[:, None]
    tripped = events.generator != NONE
    if len(system.machines) == 1 and system.machines[0].generator in events.generator:
        raise TsabenchError(f"{system.machines[0].name} is the only machine, so it cannot trip.")
    entries[:, 5] = system.grid.generators.bus[events.generator]
    changes[:, 1, 5] = -starts.nortons[events.point, events.generator] * tripped
    online = system.rows([(name, "online") for name in system.grid.generator_names])
    online = online[events.generator]
    return Runs(events.point, events.clear_s, entries, changes, np.where(tripped, online, NONE))
