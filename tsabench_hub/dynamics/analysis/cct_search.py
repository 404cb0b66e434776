"""The search for critical clearing times."""

import math

import numpy as np

from tsabench_hub.dynamics.engine.batch import (
    FAILED,
    ISLANDED,
    STABLE,
    UNSTABLE,
    Physics,
    run_batch,
)
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.lanes import LANES
from tsabench_hub.support.arrays import Array, Floats, Ints

CAP_S = 1.0
RESOLUTION_S = 0.001


def search_cct(cases: Cases, physics: Physics, workers: int = 1) -> tuple[Floats, Array]:
    """Each case's CCT, and its status: `ok`, `zero`, `above_cap`, `failed` or `islanded`.

    The CCT is where stability is first lost. A longer fault can be stable again, which misleads
    plain bisection, so clearing times are scanned upward by cycles before the last is bisected.
    """

    cases, same = cases.distinct()

    def outcome(which: Ints, clear_s: Floats) -> Ints:
        return run_batch(cases[which].cleared_at(clear_s), physics, workers=workers).status

    cycle_s = 1 / cases.system.grid.frequency_hz
    scan = np.minimum(np.arange(math.ceil(CAP_S / cycle_s - 1e-9) + 1) * cycle_s, CAP_S)
    lost_at = np.zeros(len(cases), np.int64)
    status = np.full(len(cases), STABLE)
    position = 0
    while position < len(scan) and len(searching := np.flatnonzero(status == STABLE)):
        # Lanes that would be idle look ahead.
        times = scan[position : position + max(1, LANES * workers // len(searching))]
        found = outcome(searching.repeat(len(times)), np.tile(times, len(searching)))
        found = found.reshape(len(searching), len(times))
        first = (found != STABLE).argmax(axis=1)
        status[searching] = found[np.arange(len(searching)), first]
        lost_at[searching] = position + first
        position += len(times)

    low, high = scan[np.maximum(lost_at - 1, 0)], scan[lost_at]
    for _ in range(_bisections(cycle_s)):
        which = np.flatnonzero((status == UNSTABLE) & (lost_at > 0))
        middle = (low[which] + high[which]) / 2
        found = outcome(which, middle)
        low[which] = np.where(found == STABLE, middle, low[which])
        high[which] = np.where(found == STABLE, high[which], middle)
        status[which] = np.where(found == STABLE, UNSTABLE, found)

    kinds = [status == FAILED, status == ISLANDED, status == STABLE, lost_at == 0]
    return (
        np.select(kinds, [np.nan, np.nan, CAP_S, 0.0], (low + high) / 2)[same],
        np.select(kinds, ["failed", "islanded", "above_cap", "zero"], "ok")[same],
    )


def bracket_s(cct_s: float, frequency_hz: float) -> tuple[float, float]:
    """The last stable and the first unstable clearing time that the search tried."""
    half_s = 0.5 ** (_bisections(1 / frequency_hz) + 1) / frequency_hz if cct_s else 0.0
    return cct_s - half_s, cct_s + half_s


def _bisections(cycle_s: float) -> int:
    return math.ceil(math.log2(cycle_s / RESOLUTION_S))
