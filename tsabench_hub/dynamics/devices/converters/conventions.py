"""How the renewable models read zeros, signs and tables in their records."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tsabench_hub.dynamics.devices.blocks import deadband
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.model import applying
from tsabench_hub.dynamics.engine.tracer import Value


def zero_lag_remarks(**lags_s: float) -> list[str]:
    """A remark on each that is zero, where a ramp limit or the network's loop needs a state."""
    return [f"{name} = 0 is taken as {ONE_STEP_S} s" for name, lag in lags_s.items() if not lag]


def ramp_remarks(rises: Sequence[float], falls: Sequence[float]) -> list[str]:
    """What `ramp_limit` changes in these limits on rising and on falling."""
    return applying(
        {
            "a ramp limit of 0 is taken as no limit": 0 in (*rises, *falls),
            "a ramp limit's sign is corrected": min(rises) < 0 or max(falls) > 0,
        }
    )


def band_remarks(*bands: tuple[float, float]) -> list[str]:
    """What `band_excess` changes in these deadbands."""
    wrong = any(below > 0 or above < 0 for below, above in bands)
    return applying({"a deadband's signs are corrected, so that it lies around zero": wrong})


def ramp_limit(value: float) -> float:
    """The size of a limit on a rate. Zero means that there is none."""
    return abs(value) or np.inf


def band_excess(signal: Value, below: float, above: float) -> Value:
    """How far a signal lies outside a deadband around zero, whatever signs its ends are given."""
    return deadband(signal, -abs(below), abs(above)) if below or above else signal


def curve(signal: Value, points: Sequence[tuple[float, float]]) -> Value:
    """Straight lines between points, level beyond the ends. Where two overlap, the first holds."""
    first_x, first_y = points[0]
    value: Value = points[-1][1]
    if all(y == value for _, y in points):
        return value
    for (x0, y0), (x1, y1) in reversed(list(pairwise(points))):
        if x1 > x0:
            value = np.where(signal < x1, y0 + (signal - x0) * ((y1 - y0) / (x1 - x0)), value)
    return np.where(signal < first_x, first_y, value)
