"""Simulates one contingency with its trajectory, or a list of them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Unpack, cast, overload

import numpy as np

from tsabench_hub.dynamics.analysis.criteria import USUAL_CRITERIA, Criteria
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.analysis.records import RESULT_COLUMNS, Run, Status
from tsabench_hub.dynamics.analysis.request import Request, given_contingencies, make_request
from tsabench_hub.dynamics.analysis.shortcuts import run_quickly
from tsabench_hub.dynamics.analysis.trajectory import trajectory_of, whole_recording
from tsabench_hub.dynamics.engine.batch import (
    HORIZON_S,
    STABLE,
    STATUS_NAMES,
    UNSTABLE,
    Results,
    run_batch,
)
from tsabench_hub.dynamics.engine.lanes import ALONE
from tsabench_hub.dynamics.events.words import ContingencyWords, FaultWords
from tsabench_hub.dynamics.monitors.ride_through import LEVELS_PU
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Array, Bools
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.files import PathLike

Contingencies = PathLike | Iterable[Mapping[str, Any]]
"""A table's file, a data frame or a list of dicts."""

_WHILE_IN_SYNCHRONISM = (
    "frequency_nadir_hz frequency_peak_hz rocof_hz_per_s voltage_recovery_s "
    "voltage_after_recovery_pu"
).split()


@overload
def simulate(
    grid: PathLike | Grid,
    *,
    clear_s: float | None = None,
    horizon_s: float = HORIZON_S,
    criteria: Criteria = USUAL_CRITERIA,
    accept_suggestions: bool = False,
    **words: Unpack[ContingencyWords],
) -> Run: ...
@overload
def simulate(
    grid: PathLike | Grid,
    *,
    contingencies: Contingencies,
    horizon_s: float = HORIZON_S,
    criteria: Criteria = USUAL_CRITERIA,
    workers: int | None = None,
    accept_suggestions: bool = False,
    **words: Unpack[FaultWords],
) -> list[Run]: ...
def simulate(
    grid: PathLike | Grid,
    *,
    contingencies: Contingencies | None = None,
    horizon_s: float = HORIZON_S,
    criteria: Criteria = USUAL_CRITERIA,
    workers: int | None = None,
    accept_suggestions: bool = False,
    **words: Any,
) -> Run | list[Run]:
    """Simulate one contingency with its trajectory, or many from a table or a list of dicts.

    One is given in the words of `Contingency`, such as `fault_bus`, `clear_s` and `trip`, or as a
    list of timed `events`.
    """
    grid = load_grid(grid, accept_suggestions=accept_suggestions)
    request = make_request(
        grid, given_contingencies(contingencies, words, RESULT_COLUMNS), horizon_s
    )
    if contingencies is not None:
        return run_all(request, criteria, worker_count(workers))
    request.refuse_islanding()
    return run_with_trajectories(request, criteria)[0]


def run_all(request: Request, criteria: Criteria, workers: int) -> list[Run]:
    """Each contingency's run, without its trajectory."""
    results = run_quickly(request.cases, request.physics, criteria.monitors, workers)
    return _runs(request, results, criteria)


def run_with_trajectories(request: Request, criteria: Criteria) -> list[Run]:
    """The runs of a few contingencies that do not island the grid."""
    cases, physics = request.cases, request.physics
    recording = whole_recording(cases.system, physics)
    results = run_batch(cases, physics, recording, criteria.monitors, layout=ALONE)
    runs = _runs(request, results, criteria)
    for k, run in enumerate(runs):
        run.trajectory.update(trajectory_of(cases, results, k))
    return runs


def _runs(request: Request, results: Results, criteria: Criteria) -> list[Run]:
    cases, system, measures = request.cases, request.cases.system, results.measures
    stable, unstable = results.status == STABLE, results.status == UNSTABLE
    ended = stable | unstable
    machines = np.array([site.name for site in system.machines])
    levels, timelines = list(map(str, LEVELS_PU)), cases.timelines.made
    columns = {
        "max_angle_spread_deg": _where(ended, measures["max_angle_spread_deg"]),
        "time_to_instability_s": _where(unstable, measures["lost_s"] - cases.clear_s),
        "final_min_voltage_pu": _where(ended, measures["final_min_voltage_pu"]),
        "voltage_collapse_s": _where(ended, measures["voltage_collapse_s"]),
        "critical_machines": [
            machines[critical].tolist() if lost else []
            for lost, critical in zip(unstable.tolist(), measures["critical"], strict=True)
        ],
        **{name: _where(stable, measures[name]) for name in _WHILE_IN_SYNCHRONISM},
        "frequency_secure": _where(
            stable, criteria.frequency_secure(measures, system.grid.frequency_hz)
        ),
        "voltage_secure": _where(stable, criteria.voltage_secure(measures)),
        "ride_through_s": [
            dict(zip(levels, times, strict=True)) if held and not math.isnan(times[0]) else None
            for held, times in zip(
                stable.tolist(), measures["ride_through_s"].tolist(), strict=True
            )
        ],
        "cut_off": [timelines[k].note or None for k in cases.timeline_positions().tolist()],
        "contingency": request.contingencies,
    }
    return [
        Run(
            status=cast(Status, STATUS_NAMES[status]),
            step_s=request.physics.step_s,
            omitted_models=list(system.grid.modelling.omit),
            **dict(zip(columns, values, strict=True)),
        )
        for status, *values in zip(results.status.tolist(), *columns.values(), strict=True)
    ]


def _where(known: Bools, values: Array) -> list[Any]:
    return np.where(known & np.isfinite(values), values.astype(object), None).tolist()  # type: ignore[call-overload]
