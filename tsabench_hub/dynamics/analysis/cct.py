"""The search for critical clearing times."""

import math
from dataclasses import replace

import numpy as np

from tsabench_hub.dynamics.engine.batch import Events, Physics, run_batch
from tsabench_hub.dynamics.engine.integrator import FAILED, STABLE, UNSTABLE
from tsabench_hub.dynamics.engine.lanes import LANES
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Array, Floats, Ints

CAP_S = 1.0
RESOLUTION_S = 0.001


def search_cct(
    system: System, starts: Starts, events: Events, physics: Physics, workers: int = 1
) -> tuple[Floats, Array]:
    """Each event's CCT, and its status: `ok`, `zero`, `above_cap` or `failed`.

    The CCT is where stability is first lost. A longer fault can be stable again, which misleads
    plain bisection, so clearing times are scanned upward by cycles before the last is bisected.
    """

    def outcome(which: Ints, clear_s: Floats) -> Ints:
        trials = replace(events[which], clear_s=clear_s)
        return run_batch(system, starts, trials, physics, workers=workers).status

    cycle_s = 1 / system.grid.frequency_hz
    scan = np.minimum(np.arange(math.ceil(CAP_S / cycle_s - 1e-9) + 1) * cycle_s, CAP_S)
    lost_at = np.zeros(len(events), np.int64)
    status = np.full(len(events), STABLE)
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
    for _ in range(math.ceil(math.log2(cycle_s / RESOLUTION_S))):
        which = np.flatnonzero((status == UNSTABLE) & (lost_at > 0))
        middle = (low[which] + high[which]) / 2
        found = outcome(which, middle)
        low[which] = np.where(found == STABLE, middle, low[which])
        high[which] = np.where(found == STABLE, high[which], middle)
        status[which[found == FAILED]] = FAILED

    cases = [status == FAILED, status == STABLE, lost_at == 0]
    return (
        np.select(cases, [np.nan, CAP_S, 0.0], (low + high) / 2),
        np.select(cases, ["failed", "above_cap", "zero"], "ok"),
    )
