"""The power flow of a grid, with remote regulation and generators' reactive limits."""

import contextlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import spsolve

from tsabench_hub.grid.balance import stored_balance
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Complexes, Floats
from tsabench_hub.support.errors import TsabenchError

_ROUNDED_PU, _HELD_WITHIN_PU = 1e-4, 2e-3


class NoPowerFlowError(TsabenchError):
    """The loading has no solution that Newton's method can find."""


@dataclass(frozen=True, eq=False)
class PowerFlow:
    """A solved operating point, in per unit on the system base."""

    grid: Grid
    voltage_pu: Floats
    angle_rad: Floats
    generation_pu: Complexes
    load_pu: Complexes

    @property
    def swing_change_mva(self) -> complex:
        """The MW and Mvar that the swing bus gives beyond its stored output."""
        units = self.grid.generators
        change = self.generation_pu - (units.p_pu + 1j * units.q_pu)
        return complex(change[units.bus == self.grid.swing_bus].sum()) * self.grid.base_mva


def solve_power_flow(grid: Grid) -> PowerFlow:
    """Solve from the stored voltages, with taps and shunts fixed.

    A plant, which is the units of one bus, holds the voltage of its own bus or of a remote one.
    Plants that hold the same bus share any change from their stored reactive power by RMPCT. A
    plant at its reactive limit lets go, and takes hold again if it can. The swing has no limit.

    Plants that are stored at a limit start there. If that finds no solution, or one beyond the
    nose of a Q-V curve, all start by regulating.
    """
    from tsabench_hub.grid.flow import lu, newton, solver  # Reading a grid needs no Numba.

    outcome, state = solver.run_newton(grid, from_stored_limits=True)
    if outcome == newton.BEYOND_THE_NOSE and (
        np.abs(state.magnitude - grid.buses.voltage_pu).max() < _HELD_WITHIN_PU
    ):
        outcome = lu.DONE  # The case was stored so.
    if outcome != lu.DONE:
        outcome, state = solver.run_newton(grid, from_stored_limits=False)
    if outcome == newton.UNSETTLED:
        raise NoPowerFlowError(f"{grid.name}: the power flow's reactive limits do not settle.")
    if outcome != lu.DONE:
        raise NoPowerFlowError(f"{grid.name}: the power flow does not converge. {_at_start(grid)}")
    magnitude, (power, current, impedance) = state.magnitude.copy(), grid.buses.load_pu.T
    load = power + (current + impedance * magnitude) * magnitude
    extra_p = state.injected_p + load.real - state.p
    extra_q = state.injected_q + load.imag - state.q
    return PowerFlow(grid, magnitude, state.angle.copy(), _share(grid, extra_p, extra_q), load)


def _at_start(grid: Grid) -> str:
    node, lacking, _ = stored_balance(grid)
    worst = int(np.abs(lacking[node]).argmax())
    power = lacking[node[worst]] * grid.base_mva
    return (
        f"At the stored voltages, the largest mismatch is {power.real:,.0f} MW and "
        f"{power.imag:,.0f} Mvar, at bus {grid.buses.number[worst]}."
    )


def as_solved(grid: Grid) -> Grid:
    """A grid that will solve to its stored voltages, if those are a solution.

    Dynamic studies start from a solved case as it stands. So a reactive limit gives way to an
    output that was stored beyond it, and a set-point to a voltage within its solver's tolerance.
    """
    units, buses = grid.generators, grid.buses
    if stored_balance(grid).unbalanced.any():
        return _with_usable_start(grid)
    stored, setpoint = buses.voltage_pu[units.regulated_bus], units.voltage_setpoint_pu
    room = np.where(stored < setpoint, units.q_max_pu - units.q_pu, units.q_pu - units.q_min_pu)
    limited = np.bincount(units.bus, room > _ROUNDED_PU)[units.bus] == 0
    held = abs(stored - setpoint) < np.where(limited, _ROUNDED_PU, _HELD_WITHIN_PU)
    units = replace(
        units,
        q_min_pu=np.minimum(units.q_min_pu, units.q_pu),
        q_max_pu=np.maximum(units.q_max_pu, units.q_pu),
        voltage_setpoint_pu=np.where(held, stored, setpoint),
    )
    return replace(grid, generators=units)


def _with_usable_start(grid: Grid) -> Grid:
    """Voltages that are no solution may be too far from one. Then start from a DC power flow."""
    for start in (lambda: grid, lambda: _at_dc_angles(grid)):
        with contextlib.suppress(NoPowerFlowError):
            return solve_power_flow(start()).grid
    return grid


def _at_dc_angles(grid: Grid) -> Grid:
    buses, branches, size = grid.buses, grid.branches, len(grid.buses.number)
    count, weight = len(branches.tap), 1 / np.abs(branches.impedance_pu)
    ends = np.tile(np.arange(count), 2), np.append(branches.from_bus, branches.to_bus)
    across = coo_array((np.repeat([1.0, -1.0], count), ends), shape=(count, size)).tocsc()
    power = np.bincount(grid.generators.bus, grid.generators.p_pu, size)
    power = power - buses.load_pu.real.sum(axis=1) - buses.shunt_pu.real
    # What is left over is mostly losses, which are spread over the grid.
    power += across.T @ (weight * np.angle(branches.tap)) - power.mean()
    grounded = diags_array((np.arange(size) == grid.swing_bus).astype(float))
    angle = spsolve((across.T @ diags_array(weight) @ across + grounded).tocsc(), power)
    angle += buses.angle_rad[grid.swing_bus] - angle[grid.swing_bus]
    return replace(grid, buses=replace(buses, voltage_pu=np.ones(size), angle_rad=angle))


def _share(grid: Grid, extra_p: Floats, extra_q: Floats) -> Complexes:
    """Each unit's output: its stored one, and a share of what its bus gives beyond that.

    Active power is shared by rating, and reactive power by the room left to each unit's limit.
    """
    units, bus = grid.generators, grid.generators.bus
    extra_q = extra_q[bus]
    room = np.where(extra_q > 0, units.q_max_pu - units.q_pu, units.q_pu - units.q_min_pu)
    room = np.maximum(room, 1e-12)
    p = units.p_pu + extra_p[bus] * units.mva / np.bincount(bus, units.mva)[bus]
    return p + 1j * (units.q_pu + extra_q * room / np.bincount(bus, room)[bus])
