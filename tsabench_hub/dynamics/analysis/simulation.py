"""One grid, one question: a run, a list of runs, or a critical clearing time."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from tsabench_hub.dynamics.analysis.cct import CAP_S, search_cct
from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.dynamics.engine.batch import (
    FAULT_X_PU,
    HORIZON_S,
    Events,
    Physics,
    Recording,
    run_batch,
)
from tsabench_hub.dynamics.engine.integrator import STATUS_NAMES, Results
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import System, system_of
from tsabench_hub.dynamics.events.contingency import (
    Contingency,
    check_horizon,
    read_contingencies,
    to_events,
)
from tsabench_hub.grid.load import load_grid
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

_MOST_RECORDED_VALUES = 2e8
_MOST_STATES_CHECKED = 1500  # Beyond, the eigenvalues take far longer than the question asked.


@dataclass(frozen=True)
class Run:
    """How a run ended: `stable`, `unstable` or `failed`."""

    status: str
    max_angle_spread_deg: float | None
    time_to_instability_s: float | None
    """From clearing. Negative if synchronism was lost during the fault."""
    final_min_voltage_pu: float | None
    contingency: Contingency
    step_s: float
    trajectory: dict[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    """Columns, as in `--out run.csv`. Runs of a list of contingencies keep none."""


@dataclass(frozen=True)
class ClearingTime:
    """A critical clearing time. Its status is `ok`, `zero`, `above_cap` or `failed`."""

    cct_s: float | None
    cct_status: str
    step_s: float


@overload
def simulate(
    grid: PathLike | Grid,
    *,
    fault_bus: int | None = None,
    clear_s: float | None = None,
    trip: str | None = None,
    trip_generator: str | None = None,
    fault_x_pu: float = FAULT_X_PU,
    horizon_s: float = HORIZON_S,
) -> Run: ...


@overload
def simulate(
    grid: PathLike | Grid,
    *,
    contingencies: PathLike | Iterable[Mapping[str, Any]],
    fault_x_pu: float = FAULT_X_PU,
    horizon_s: float = HORIZON_S,
    workers: int | None = None,
) -> list[Run]: ...


def simulate(
    grid: PathLike | Grid,
    *,
    fault_bus: int | None = None,
    clear_s: float | None = None,
    trip: str | None = None,
    trip_generator: str | None = None,
    contingencies: PathLike | Iterable[Mapping[str, Any]] | None = None,
    fault_x_pu: float = FAULT_X_PU,
    horizon_s: float = HORIZON_S,
    workers: int | None = None,
) -> Run | list[Run]:
    """Simulate one contingency with its trajectory, or many from a table or a list of dicts."""
    grid = load_grid(grid)
    check_horizon(horizon_s)
    single = Contingency(fault_bus, clear_s, trip, trip_generator, fault_x_pu)
    if contingencies is None:
        placed = [("", single)]
    elif single == Contingency(fault_x_pu=fault_x_pu):
        placed = read_contingencies(contingencies, fault_x_pu)
    else:
        raise TsabenchError("Give either one fault and its trips, or a list of contingencies.")
    events = to_events(grid, placed, horizon_s)
    system = system_of(grid)
    physics = Physics(safe_step_s(system), horizon_s)
    _warn_once(system)
    if contingencies is None:
        return _run_with_trajectory(system, events, physics, single)
    nothing = Recording(system.rows([]), frames=0)
    results = run_batch(system, system.base_start, events, physics, nothing, worker_count(workers))
    return [_run(results, k, case, physics) for k, (_, case) in enumerate(placed)]


def critical_clearing_time(
    grid: PathLike | Grid,
    *,
    fault_bus: int,
    trip: str | None = None,
    trip_generator: str | None = None,
    fault_x_pu: float = FAULT_X_PU,
    horizon_s: float = HORIZON_S,
) -> ClearingTime:
    """The clearing time at which stability is first lost, to 1 ms, up to a cap of 1 s."""
    grid = load_grid(grid)
    check_horizon(horizon_s, CAP_S)
    case = Contingency(fault_bus, 0.0, trip, trip_generator, fault_x_pu)
    events = to_events(grid, [("", case)], horizon_s)
    system = system_of(grid)
    physics = Physics(safe_step_s(system), horizon_s)
    _warn_once(system)
    cct_s, status = search_cct(system, system.base_start, events, physics)
    return ClearingTime(_known(cct_s[0]), str(status[0]), physics.step_s)


@functools.lru_cache(maxsize=8)
def _warn_once(system: System) -> None:
    if len(system.states) <= _MOST_STATES_CHECKED and (warning := growth_warning(system)):
        say(warning)


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _run(results: Results, k: int, case: Contingency, physics: Physics) -> Run:
    status = STATUS_NAMES[results.status[k]]
    if status == "failed":
        return Run(status, None, None, None, case, physics.step_s)
    return Run(
        status,
        math.degrees(results.max_spread_rad[k]),
        _known(results.lost_s[k] - (case.clear_s or 0.0)),
        _known(results.final_min_voltage_pu[k]),
        case,
        physics.step_s,
    )


def _run_with_trajectory(system: System, event: Events, physics: Physics, case: Contingency) -> Run:
    numbers = system.grid.buses.number
    machines = [site.name for site in system.machines]
    signals = [(name, signal) for signal in ("angle", "speed") for name in machines]
    rows = np.append(system.voltage_rows(range(len(numbers))), system.rows(signals))
    if len(rows) * physics.horizon_s / physics.step_s > _MOST_RECORDED_VALUES:
        raise TsabenchError("The trajectory would take over 1.6 GB. Choose a shorter horizon.")
    results = run_batch(system, system.base_start, event, physics, Recording(rows))
    reached = np.isfinite(results.times_s[0])
    frames = results.frames[0, reached]
    voltage = frames[:, : 2 * len(numbers)].copy().view(complex)
    angle, speed = np.split(frames[:, 2 * len(numbers) :], 2, axis=1)
    run = _run(results, 0, case, physics)
    run.trajectory["time_s"] = results.times_s[0, reached]
    for quantity, elements, values in (
        ("rotor_angle_deg", machines, np.degrees(angle)),
        ("speed_pu", machines, 1 + speed),
        ("voltage_pu", numbers, np.abs(voltage)),
        ("bus_angle_deg", numbers, np.degrees(np.unwrap(np.angle(voltage), axis=0))),
    ):
        run.trajectory.update(zip((f"{quantity}:{e}" for e in elements), values.T, strict=True))
    return run
