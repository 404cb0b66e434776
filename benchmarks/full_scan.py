"""The CCT by its definition: every run to the horizon, in double precision, at the grid's step."""

import math

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import CAP_S, RESOLUTION_S, scanned_times_s
from tsabench_hub.dynamics.engine.batch import STABLE, UNSTABLE, Physics, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.support.arrays import Floats, Ints


def full_scan_s(cases: Cases, physics: Physics, workers: int = 1) -> Floats:
    """Each case's CCT: zero if it is never stable, the cap if always, and NaN if a run failed."""
    frequency_hz = cases.system.grid.frequency_hz
    low, high = np.zeros(len(cases)), np.full(len(cases), np.inf)
    failed = np.zeros(len(cases), bool)

    def narrow(which: Ints, clear_s: Floats) -> None:
        status = run_batch(cases[which].cleared_at(clear_s), physics, workers=workers).status
        low[which] = np.where(status == STABLE, clear_s, low[which])
        high[which] = np.where(status == STABLE, high[which], clear_s)
        failed[which] |= ~np.isin(status, (STABLE, UNSTABLE))

    for clear_s in scanned_times_s(frequency_hz):
        which = np.flatnonzero(np.isinf(high))
        narrow(which, np.full(len(which), clear_s))
    for _ in range(math.ceil(math.log2(1 / (frequency_hz * RESOLUTION_S)))):
        which = np.flatnonzero(np.isfinite(high) & (high > 0) & ~failed)
        narrow(which, (low[which] + high[which]) / 2)
    return np.where(failed, np.nan, np.minimum((low + high) / 2, CAP_S))
