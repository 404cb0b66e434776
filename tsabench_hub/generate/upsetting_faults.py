"""Finds the buses at which a long fault loses synchronism."""

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import CAP_S
from tsabench_hub.dynamics.analysis.shortcuts import safe_shortcuts
from tsabench_hub.dynamics.analysis.trial_queue import Search, Trial, answer_each
from tsabench_hub.dynamics.engine.batch import FAILED, UNSTABLE, Physics, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.events.fault import Clear, Fault
from tsabench_hub.support.arrays import Bools
from tsabench_hub.support.errors import TsabenchError

_LONG_FAULT_S, _NEARLY_ALL = 0.6, 0.8


def upsetting_buses(system: System, physics: Physics, most: int, workers: int) -> tuple[int, ...]:
    """Those among at most so many ends of lines. It is empty if nearly all of them do."""
    grid = system.grid
    tried = np.sort(np.random.default_rng(0).permutation(grid.branches.line_ends)[:most])
    numbers = grid.buses.number[tried]
    for clear_s in (_LONG_FAULT_S, CAP_S):
        cases = Cases.of(system, [(Fault(bus), Clear()) for bus in numbers.tolist()], clear_s)
        if (lost := _lose_synchronism(cases, physics, workers)).any():
            return () if lost.mean() > _NEARLY_ALL else tuple(numbers[lost].tolist())
    raise TsabenchError(
        f"{grid.raw}: no fault of up to {CAP_S:g} s at the end of a line loses synchronism, "
        "so every row would be stable. Check the inertias, or start from a more loaded case."
    )


def _lose_synchronism(cases: Cases, physics: Physics, workers: int) -> Bools:
    """By the runs of a CCT's scan, since a bus near the boundary may go on either side."""
    shortcuts = safe_shortcuts(cases.system, physics)

    def one_run(case: int) -> Search[int]:
        return (yield Trial(case, cases.clear_s.item(case), *shortcuts.rough_steps_s), ()).status

    status = np.array(answer_each(cases, physics, shortcuts.layout, one_run, workers))
    if len(failed := np.flatnonzero(status == FAILED)):
        status[failed] = run_batch(cases[failed], physics, workers=workers).status
    return np.asarray(status == UNSTABLE)
