"""Screens a grid: every contingency's CCT and criteria, with the worst first."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from tsabench_hub.dynamics.analysis.cct import find_clearing_times
from tsabench_hub.dynamics.analysis.cct_search import bracket_s
from tsabench_hub.dynamics.analysis.criteria import USUAL_CRITERIA, Criteria
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.analysis.records import RESULT_COLUMNS, ClearingTime, Run, Screened
from tsabench_hub.dynamics.analysis.request import (
    Request,
    given_contingencies,
    has_clearing,
    make_request,
)
from tsabench_hub.dynamics.analysis.simulation import Contingencies, run_all, run_with_trajectories
from tsabench_hub.dynamics.analysis.trajectory import whole_recording
from tsabench_hub.dynamics.engine.batch import HORIZON_S
from tsabench_hub.dynamics.events.event import check_number
from tsabench_hub.dynamics.events.words import FaultWords
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

CLEAR_S = 0.1
_PLOTTED = 3


def screen(
    grid: PathLike | Grid,
    *,
    contingencies: Contingencies | None = None,
    clear_s: float = CLEAR_S,
    out: PathLike | None = None,
    horizon_s: float = HORIZON_S,
    criteria: Criteria = USUAL_CRITERIA,
    workers: int | None = None,
    accept_suggestions: bool = False,
    **words: Unpack[FaultWords],
) -> list[Screened]:
    """Rank contingencies by their CCT, and judge each at `clear_s` or at its own clearing time.

    Without a list, they are a fault at each end of every line with that line opened, and the loss
    of each unit. With `out`, a CSV file and an HTML report are written into that folder.
    """
    grid, workers = load_grid(grid, accept_suggestions=accept_suggestions), worker_count(workers)
    check_number(clear_s, "The clearing time, in seconds,", 0)
    if out is not None:
        from tsabench_hub.dynamics.analysis import report  # Matplotlib is slow to load.

        report.check_folder(Path(out), [grid.raw, grid.dyr, contingencies])
    listed = _every_contingency(grid) if contingencies is None else contingencies
    placed = given_contingencies(listed, words, RESULT_COLUMNS)
    lacking = [
        k
        for k, (_, case) in enumerate(placed)
        if case.clear_s is None and (case.has_fault or has_clearing(case.events))
    ]
    for k in lacking:
        placed[k] = placed[k][0], replace(placed[k][1], clear_s=clear_s)
    if clear_s != CLEAR_S and not lacking:
        say(f"The clearing time of {clear_s:g} s is not used, because no fault lacks its own.")
    request = make_request(grid, placed, horizon_s, searching=True)
    if out is not None:  # Plots that would be too large are refused before the search.
        whole_recording(request.cases.system, request.physics)
    say(f"Screening {len(placed):,} contingencies of {grid.name}.")
    times, runs = find_clearing_times(request, workers), run_all(request, criteria, workers)
    critical = _critical_at_cct(request, times, criteria, workers)
    order = sorted(range(len(runs)), key=lambda k: _severity(times[k], runs[k]))
    screened = [
        Screened(
            rank=rank,
            cct_s=(cct_s := times[k].cct_s),
            cct_status=times[k].cct_status,
            margin_s=None if cct_s is None else cct_s - float(request.cases.clear_s[k]),
            critical_at_cct=critical.get(k, []),
            run=runs[k],
        )
        for rank, k in enumerate(order, 1)
    ]
    if out is not None:
        worst = [k for k in order if runs[k].status != "islanded"][:_PLOTTED]
        plotted = run_with_trajectories(request.take(worst), criteria)
        report.write_report(Path(out), grid, screened, plotted, criteria, horizon_s)
    return screened


def _every_contingency(grid: Grid) -> list[dict[str, object]]:
    branches, number = grid.branches, grid.buses.number
    faults: list[dict[str, object]] = [
        {"fault_bus": int(number[end[line]]), "trip": grid.branch_names[line]}
        for line in np.flatnonzero(branches.is_line)
        for end in (branches.from_bus, branches.to_bus)
    ]
    return faults + [{"trip_generator": name} for name in grid.generator_names]


def _critical_at_cct(
    request: Request, times: list[ClearingTime], criteria: Criteria, workers: int
) -> dict[int, list[str]]:
    lost = [k for k, found in enumerate(times) if found.cct_status in ("ok", "zero")]
    chosen, frequency_hz = request.take(lost), request.cases.system.grid.frequency_hz
    late_s = np.array([bracket_s(times[k].cct_s or 0.0, frequency_hz)[1] for k in lost])
    runs = run_all(replace(chosen, cases=chosen.cases.cleared_at(late_s)), criteria, workers)
    return {k: run.critical_machines for k, run in zip(lost, runs, strict=True)}


def _severity(found: ClearingTime, run: Run) -> tuple[float, ...]:
    """Losing synchronism with no fault is as bad as a CCT of zero. Other criteria break ties."""
    cct_s = found.cct_s
    if cct_s is None:
        cct_s = 0.0 if found.cct_status == "no_fault" and run.status == "unstable" else math.inf
    insecure = [run.voltage_secure, run.frequency_secure].count(False)
    unknown = found.cct_status in ("failed", "islanded")
    return cct_s, unknown, -insecure, run.frequency_nadir_hz or 0.0
