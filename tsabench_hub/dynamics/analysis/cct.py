"""The critical clearing time of one contingency, or of a list of them."""

import math
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import search_cct
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.analysis.records import RESULT_COLUMNS, ClearingTime
from tsabench_hub.dynamics.analysis.request import (
    Request,
    given_contingencies,
    has_clearing,
    make_request,
)
from tsabench_hub.dynamics.analysis.simulation import Contingencies
from tsabench_hub.dynamics.engine.batch import HORIZON_S
from tsabench_hub.dynamics.events.words import ContingencyWords, FaultWords
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import progress, say


@overload
def critical_clearing_time(
    grid: PathLike | Grid,
    *,
    horizon_s: float = HORIZON_S,
    accept_suggestions: bool = False,
    **words: Unpack[ContingencyWords],
) -> ClearingTime: ...
@overload
def critical_clearing_time(
    grid: PathLike | Grid,
    *,
    contingencies: Contingencies,
    horizon_s: float = HORIZON_S,
    workers: int | None = None,
    accept_suggestions: bool = False,
    **words: Unpack[FaultWords],
) -> list[ClearingTime]: ...
def critical_clearing_time(
    grid: PathLike | Grid,
    *,
    contingencies: Contingencies | None = None,
    horizon_s: float = HORIZON_S,
    workers: int | None = None,
    accept_suggestions: bool = False,
    **words: Any,
) -> ClearingTime | list[ClearingTime]:
    """The clearing time at which stability is first lost, to 1 ms, up to a cap of 1 s.

    It takes one contingency or a list of them, as `simulate` does.
    """
    grid = load_grid(grid, accept_suggestions=accept_suggestions)
    placed = given_contingencies(contingencies, words, RESULT_COLUMNS)
    if any(case.clear_s is not None for _, case in placed):
        say("The given clearing times are not used, because the search tries its own.")
        placed = [(place, replace(case, clear_s=None)) for place, case in placed]
    request = make_request(grid, placed, horizon_s, searching=True, running=False)
    if contingencies is not None:
        return find_clearing_times(request, worker_count(workers))
    request.refuse_islanding()
    if (found := find_clearing_times(request, 1)[0]).cct_status == "no_fault":
        raise TsabenchError(
            "A critical clearing time needs a fault that lasts until the main clearing. "
            "Give its bus or its branch."
        )
    return found


def find_clearing_times(request: Request, workers: int) -> list[ClearingTime]:
    """The CCT of each contingency, in order."""
    cases, same = request.cases.distinct()
    timelines = [cases.timeline(k) for k in range(len(cases))]
    cleared = [has_clearing(cases.timelines.scenarios[k]) for k in cases.scenario]
    cct_s = np.full(len(cases), np.nan)
    status = np.array(["islanded" if t.islanded else "no_fault" for t in timelines], object)
    searched = np.flatnonzero(cleared & (status != "islanded"))
    with progress("Searching for CCTs", len(searched), shown=len(cases) > 1) as advance:
        found = search_cct(cases[searched], request.physics, workers, advance)
        cct_s[searched], status[searched] = found
    return [
        ClearingTime(
            cct_s=None if math.isnan(cct_s[k]) else float(cct_s[k]),
            cct_status=status[k],
            step_s=request.physics.step_s,
            cut_off=timelines[k].note or None,
            contingency=case,
            omitted_models=list(cases.system.grid.modelling.omit),
        )
        for k, case in zip(same, request.contingencies, strict=True)
    ]
