"""Checks a user's grid, and finds the ranges in which it gives balanced classes."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import search_cct
from tsabench_hub.dynamics.analysis.drift import largest_drift
from tsabench_hub.dynamics.analysis.modes import Mode, growth_warning, least_damped_modes
from tsabench_hub.dynamics.devices.obstacles import Obstacle
from tsabench_hub.dynamics.devices.remarks import remarks_on
from tsabench_hub.dynamics.engine.batch import Physics
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.inspection import inspect_grid
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.generate.event_tables import Faults
from tsabench_hub.generate.operating_ranges import widest_ranges
from tsabench_hub.generate.recipe import OperatingPoints, Split
from tsabench_hub.generate.sampling.faults import NONE, FaultDraws
from tsabench_hub.generate.upsetting_faults import upsetting_buses
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import examples
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say

UNSTABLE_SHARE = 0.45
_LISTED_MODES = 5
# For a small grid. A grid that updates more states a second than this gets fewer, down to a sixth.
_TRIAL_POINTS, _TRIAL_FAULTS, _TRIED_BUSES = 32, 96, 512
_FULL_TRIALS_UP_TO, _LEAST_SHARE = 600_000, 1 / 6


@dataclass(frozen=True)
class Survey:
    """What the checks found, with the obstacles out of the way."""

    obstacles: list[Obstacle]
    remarks: list[str]
    voltage_change_pu: float
    """How far the power flow moves a voltage from its stored value."""
    step_s: float
    drift: float | None
    """The largest change of any state in 10 s with no disturbance. None if synchronism is lost."""
    modes: list[Mode]
    """The few that are least damped, in that order."""
    growth: str | None
    operating_points: OperatingPoints
    limiting_models: list[str]
    """Those whose limits rejected operating points of wider ranges."""
    faults: Faults
    ccts: list[tuple[int, str | None, float, str]]
    """For some random faults: the bus, the line opened, the CCT and its status."""
    unstable_share: float


def survey(grid: Grid, workers: int) -> Survey:
    """Check the power flow, the start, the modes and some CCTs."""
    obstacles, grid = inspect_grid(grid)
    if obstacles:
        say(printable(f"Obstacles: {examples([each.title for each in obstacles], 20)}."))
    system = system_of(grid)
    flow = system.base_start.flows[0]
    physics = Physics(safe_step_s(system))
    say("Checking the start and the modes.")
    drift = largest_drift(system)
    modes = least_damped_modes(system, _LISTED_MODES)
    say("Trying faults.")
    effort = np.clip(_FULL_TRIALS_UP_TO * physics.step_s / len(system.states), _LEAST_SHARE, 1)
    points, count, buses = (round(effort * n) for n in (_TRIAL_POINTS, _TRIAL_FAULTS, _TRIED_BUSES))
    faults = Faults(buses=upsetting_buses(system, physics, buses, workers))
    workable = widest_ranges(system, points)
    draws, random = FaultDraws(grid, faults), np.random.default_rng(0)
    drawn = [draws.draw(Split(rows=1), NONE, lambda _: random)[0] for _ in range(count)]
    find = Equipment(grid, system.sites)
    point = np.arange(count) % len(workable.starts.flows)
    cases = Cases.of(system, (each.scenario(find) for each in drawn), 0.0, workable.starts, point)
    cct_s, status = search_cct(cases, physics, workers)
    clearing, share = _balanced_range(np.where(status == "above_cap", np.inf, cct_s))
    return Survey(
        obstacles=obstacles,
        remarks=remarks_on(grid, system.sites),
        voltage_change_pu=float(np.abs(flow.voltage_pu - grid.buses.voltage_pu).max()),
        step_s=physics.step_s,
        drift=drift,
        modes=modes,
        growth=growth_warning(system),
        operating_points=workable.ranges,
        limiting_models=workable.limiting_models,
        faults=faults.model_copy(update={"clearing_time_s": clearing}),
        ccts=[
            (each.fault_bus or 0, each.trip, float(np.nan_to_num(time_s)), str(outcome))
            for each, time_s, outcome in zip(drawn, cct_s, status, strict=True)
        ],
        unstable_share=share,
    )


def _balanced_range(cct_s: Floats) -> tuple[tuple[float, float], float]:
    """The range of clearing times whose share of unstable rows is nearest to the aim."""
    cct_s = cct_s[~np.isnan(cct_s)]
    low, high = np.array(np.triu_indices(101, 2)) / 100
    share = np.clip((high[:, None] - cct_s) / (high - low)[:, None], 0, 1).mean(axis=1)
    # Among ranges that balance, take one that starts near a real breaker's 50 ms.
    best = np.argmin(np.abs(share - UNSTABLE_SHARE) + 0.25 * np.abs(low - 0.05))
    return (float(low[best]), float(high[best])), float(share[best])
