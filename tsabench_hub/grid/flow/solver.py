"""Gives Newton's method its arrays, and compiles it once that pays."""

import functools
from collections.abc import Callable

import numpy as np

from tsabench_hub.grid.flow import lu, newton
from tsabench_hub.grid.flow.sparsity import sparsity_of
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.compilation import cache_folder, compiled_inner

_INTERPRETED_BUSES = 1500
"""Solving so many buses in all takes a fraction of the time that compiling does."""
_compiled = compiled_inner(newton.find_solution)
_solved_buses = 0


def run_newton(grid: Grid, from_stored_limits: bool) -> tuple[int, newton.State]:
    """The outcome, and the last state."""
    buses, units, sparsity = grid.buses, grid.generators, sparsity_of(grid)
    problem = newton.Problem(
        from_stored_limits,
        int(grid.swing_bus),
        grid.branches.admittance_pu.ravel(),
        buses.shunt_pu,
        buses.load_pu,
        units.bus,
        units.regulated_bus,
        units.p_pu,
        units.q_pu,
        units.q_min_pu,
        units.q_max_pu,
        units.regulation_share,
        units.voltage_setpoint_pu,
    )
    size, entries, room = len(buses.number), len(sparsity.rows), 8 * sparsity.fill
    solve = _solver(size)
    while True:
        real = np.zeros((13, size))
        real[0], real[1] = buses.voltage_pu, buses.angle_rad
        state = newton.State(*real, *np.zeros((4, size), int))
        equations = newton.Equations(
            g=np.zeros(entries),
            b=np.zeros(entries),
            mismatch=np.empty(2 * size),
            starts=np.zeros(2 * size + 1, lu.INDEX),
            rows=np.empty(4 * entries + size, lu.INDEX),
            values=np.empty(4 * entries + size),
            diagonal=np.empty(2 * size, int),
        )
        outcome = solve(problem, sparsity, state, equations, lu.room_for(2 * size, room))
        if outcome != lu.FULL:
            return outcome, state
        room *= 4


def compile_solver(grid: Grid) -> None:
    """Put the compiled code in the cache now, for work that will solve many grids."""
    _solver(_INTERPRETED_BUSES)
    run_newton(grid, from_stored_limits=True)


def _solver(size: int) -> Callable[..., int]:
    """A command that solves a small grid once or twice should not wait for the compiler."""
    global _solved_buses
    _solved_buses += size
    if _solved_buses > _INTERPRETED_BUSES or _is_on_disk():
        return _compiled
    return np.errstate(all="ignore")(newton.find_solution)


@functools.cache
def _is_on_disk() -> bool:
    return any(cache_folder().glob(f"{newton.find_solution.__name__}-*"))
