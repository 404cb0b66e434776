"""Finds the ranges of operating points in which a grid solves and starts in steady state."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.recipe import OperatingPoints, Split
from tsabench_hub.generate.sampling.points import dispatchable_base, draw_loading, exporting_area
from tsabench_hub.generate.sampling.streams import streams
from tsabench_hub.grid.powerflow import NoPowerFlowError, PowerFlow, solve_power_flow

_WIDTHS = (1.0, 0.5, 0.25, 0.1)
_CENTRES = {"total_load": 1, "bus_load": 1, "dispatch": 1, "voltage_shift_pu": 0}


@dataclass(frozen=True, eq=False)
class WorkableRanges:
    """Ranges, and some points that were drawn from them."""

    ranges: OperatingPoints
    starts: Starts
    limiting_models: list[str]
    """Those whose limits rejected points of wider ranges, the commonest first."""


def widest_ranges(system: System, points: int) -> WorkableRanges:
    """The default ranges, narrowed until half of so many points solve and start in steady state."""
    base, limiting, needed = dispatchable_base(system), Counter[str](), math.ceil(points / 2)
    for ranges in map(_narrowed, _WIDTHS):
        if flows := _solved(base, ranges, points, needed):
            starts = system.start(flows)
            kept = np.flatnonzero([not breaches for breaches in starts.breaches])
            if len(kept) >= needed:
                return WorkableRanges(ranges, starts[kept], [m for m, _ in limiting.most_common()])
            limiting.update(breach.model for point in starts.breaches for breach in point)
    return WorkableRanges(_narrowed(0), system.base_start, [m for m, _ in limiting.most_common()])


def _narrowed(width: float) -> OperatingPoints:
    usual = OperatingPoints()
    return OperatingPoints.model_validate(
        {
            name: tuple(round(centre + width * (end - centre), 4) for end in getattr(usual, name))
            for name, centre in _CENTRES.items()
        }
    )


def _solved(base: PowerFlow, ranges: OperatingPoints, points: int, needed: int) -> list[PowerFlow]:
    """The points that have a power flow, or none as soon as too few of them can."""
    area, flows = exporting_area(base.grid, ranges), []
    for point in range(points):
        loading = draw_loading(base, ranges, Split(rows=1), area, streams(0, "train", point, 0))
        try:
            flows.append(solve_power_flow(loading))
        except NoPowerFlowError:
            if len(flows) + points - point - 1 < needed:
                return []
    return flows
