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
    remaining = _bisections(cycle_s)
    while remaining and len(which := np.flatnonzero((status == UNSTABLE) & (lost_at > 0))):
        # Idle lanes try every time that the next few halvings could ask for.
        depth = min(remaining, max(1, (LANES * workers // len(which) + 1).bit_length() - 1))
        times = _halved(np.stack([low[which], high[which]], axis=1), depth)
        inner = times[:, 1:-1]
        found = outcome(which.repeat(inner.shape[1]), inner.ravel()).reshape(inner.shape)
        case, left = np.arange(len(which)), np.zeros(len(which), np.int64)
        for half in 2 ** np.arange(depth)[::-1]:
            middle = found[case, left + half - 1]
            left += half * (middle == STABLE)
            status[which] = np.where(np.isin(middle, (STABLE, UNSTABLE)), status[which], middle)
        low[which], high[which] = times[case, left], times[case, left + 1]
        remaining -= depth

    kinds = [status == FAILED, status == ISLANDED, status == STABLE, lost_at == 0]
    return (
        np.select(kinds, [np.nan, np.nan, CAP_S, 0.0], (low + high) / 2)[same],
        np.select(kinds, ["failed", "islanded", "above_cap", "zero"], "ok")[same],
    )


def bracket_s(cct_s: float, frequency_hz: float) -> tuple[float, float]:
    """The last stable and the first unstable clearing time that the search tried."""
    half_s = 0.5 ** (_bisections(1 / frequency_hz) + 1) / frequency_hz if cct_s else 0.0
    return cct_s - half_s, cct_s + half_s


def _halved(times: Floats, depth: int) -> Floats:
    """Each row of times with the midpoint between every two, `depth` times over."""
    for _ in range(depth):
        times = np.insert(
            times, np.arange(1, times.shape[1]), (times[:, :-1] + times[:, 1:]) / 2, 1
        )
    return times


def _bisections(cycle_s: float) -> int:
    return math.ceil(math.log2(cycle_s / RESOLUTION_S))
