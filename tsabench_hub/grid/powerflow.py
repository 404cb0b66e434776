"""Newton power flow in polar form, with generators' reactive limits."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Bools, Complexes, Floats, Ints
from tsabench_hub.support.errors import TsabenchError

_TOLERANCE_PU = 1e-9
_LIMIT_TOLERANCE_PU = 1e-7
_MOST_ITERATIONS = 20
_MOST_LIMIT_ROUNDS = 30
_SOLVED_MISMATCH_PU, _STORED_DIGIT_PU, _HELD_WITHIN_PU = 0.05, 1e-5, 1e-4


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


class _Control(NamedTuple):
    """By bus. A plant adds its share of the effort that holds its target to what is scheduled."""

    scheduled: Complexes
    held: Bools
    target: Ints
    share: Floats


def solve_power_flow(grid: Grid) -> PowerFlow:
    """Solve from the stored voltages, with taps and shunts fixed.

    A plant, which is the units of one bus, holds the voltage of its own bus or of a remote one.
    Plants that hold the same bus share any change from their stored reactive power by RMPCT. A
    plant at its reactive limit lets go, and takes hold again if it can. The swing has no limit.
    """
    units, size = grid.generators, len(grid.buses.number)

    def by_bus(values: Floats) -> Floats:
        return np.bincount(units.bus, values, size).astype(float)

    q_min, q_max, stored = by_bus(units.q_min_pu), by_bus(units.q_max_pu), by_bus(units.q_pu)
    plants, first = np.unique(units.bus, return_index=True)
    target, share = np.arange(size), np.zeros(size)
    target[plants], share[plants] = units.regulated_bus[first], units.regulation_share[first]
    setpoint = grid.buses.voltage_pu.copy()
    setpoint[target[plants]] = units.voltage_setpoint_pu[first]
    magnitude, angle = setpoint.copy(), grid.buses.angle_rad.copy()
    at_limit = np.zeros(size, int)  # +1 at the upper limit, -1 at the lower
    for _ in range(_MOST_LIMIT_ROUNDS):
        active = share * (at_limit == 0)
        held = np.bincount(target, active, size) > 0
        magnitude[held] = setpoint[held]
        reactive = np.select([at_limit > 0, at_limit < 0], [q_max, q_min], stored)
        control = _Control(1j * reactive + by_bus(units.p_pu).astype(complex), held, target, active)
        generation, load, effort = _newton(grid, control, magnitude, angle)
        asked = stored + share * effort[target]
        wanted = np.select(
            [asked > q_max + _LIMIT_TOLERANCE_PU, asked < q_min - _LIMIT_TOLERANCE_PU], [1, -1]
        )
        crossed = at_limit * (magnitude - setpoint)[target] > _LIMIT_TOLERANCE_PU
        wanted = np.where(held[target], wanted * (wanted != -at_limit), at_limit * ~crossed)
        wanted[grid.swing_bus] = 0
        if np.array_equal(wanted, at_limit):
            return PowerFlow(grid, magnitude, angle, _share(grid, generation), load)
        at_limit = wanted
    raise NoPowerFlowError(f"{grid.name}: the power flow's reactive limits do not settle.")


def as_solved(grid: Grid) -> Grid:
    """A grid that will solve to its stored voltages, if those are a solution.

    Dynamic studies start from a solved case as it stands. So a reactive limit gives way to an
    output that was stored beyond it, and a set-point to a voltage within its solver's tolerance.
    """
    units, buses = grid.generators, grid.buses
    voltage = buses.voltage_pu * np.exp(1j * buses.angle_rad)
    rows, columns = grid.branches.positions
    excess = (buses.load_pu * buses.voltage_pu[:, None] ** np.arange(3)).sum(axis=1)
    excess += buses.shunt_pu.conj() * buses.voltage_pu**2
    np.add.at(excess, rows, voltage[rows] * (grid.branches.admittance_pu * voltage[columns]).conj())
    np.subtract.at(excess, units.bus, units.p_pu + 1j * units.q_pu)
    stiffness = np.bincount(rows.ravel(), np.abs(grid.branches.admittance_pu).ravel(), len(voltage))
    if not (np.abs(excess) <= _SOLVED_MISMATCH_PU + _STORED_DIGIT_PU * stiffness).all():
        return grid
    stored, setpoint = buses.voltage_pu[units.regulated_bus], units.voltage_setpoint_pu
    units = replace(
        units,
        q_min_pu=np.minimum(units.q_min_pu, units.q_pu),
        q_max_pu=np.maximum(units.q_max_pu, units.q_pu),
        voltage_setpoint_pu=np.where(abs(stored - setpoint) < _HELD_WITHIN_PU, stored, setpoint),
    )
    return replace(grid, generators=units)


def _newton(
    grid: Grid, control: _Control, magnitude: Floats, angle: Floats
) -> tuple[Complexes, Complexes, Floats]:
    """Update `magnitude` and `angle` in place. Returns each bus's generation, load and effort."""
    size = len(magnitude)
    bus = np.arange(size)
    row, column = (np.append(index, bus) for index in grid.branches.positions)
    admittance = np.append(grid.branches.admittance_pu, grid.buses.shunt_pu)
    power, current, impedance = grid.buses.load_pu.T

    # Equations are P, then Q. Unknowns are angles, then magnitudes, or at a held bus its effort.
    scheduled, held, target, share = control
    free = np.append(bus != grid.swing_bus, np.ones(size, bool))
    count, place = int(free.sum()), np.cumsum(free) - 1
    i, k = np.append(row, bus), np.append(column, bus)
    moves = ~held[k]
    i = np.concatenate([i, i, i + size, i + size, bus + size])
    k = np.concatenate([k, k + size, k, k + size, target + size])
    kept = free[i] & free[k] & np.concatenate([moves | True, moves, moves | True, moves, share > 0])
    # Rounding leaves a larger mismatch across a tiny impedance.
    tolerance, effort = max(_TOLERANCE_PU, 1e-14 * np.abs(admittance).max()), np.zeros(size)
    entries, entry = np.unique(place[k[kept]] * count + place[i[kept]], return_inverse=True)
    pattern = entries % count, np.searchsorted(entries, np.arange(count + 1) * count)
    jacobian = csc_array((np.zeros(len(entries)), *pattern), shape=(count, count))

    worst = grid.swing_bus
    for _ in range(_MOST_ITERATIONS):
        voltage = magnitude * np.exp(1j * angle)
        term = voltage[row] * (admittance * voltage[column]).conj()
        injected = np.bincount(row, term.real) + 1j * np.bincount(row, term.imag)
        load = power + (current + impedance * magnitude) * magnitude
        excess = injected + load - scheduled - 1j * share * effort[target]
        mismatch = np.append(excess.real, excess.imag) * free
        worst = int(np.abs(mismatch).argmax()) % size
        if np.abs(mismatch).max() < tolerance:
            return injected + load, load, effort
        by_angle = 1j * np.append(-term, injected)
        by_magnitude = np.append(
            term / magnitude[column], injected / magnitude + current + 2 * impedance * magnitude
        )
        slopes = [by_angle.real, by_magnitude.real, by_angle.imag, by_magnitude.imag, -share]
        jacobian.data[:] = np.bincount(entry, np.concatenate(slopes)[kept])
        change = np.zeros(2 * size)
        try:
            change[free] = splu(jacobian).solve(mismatch[free])
        except RuntimeError:  # singular
            break
        angle -= change[:size]
        magnitude -= change[size:] * ~held
        effort -= change[size:] * held
        if not (magnitude.min() > 0 and magnitude.max() < 10):
            break
    raise NoPowerFlowError(
        f"{grid.name}: the power flow does not converge. "
        f"The largest mismatch is at bus {grid.buses.number[worst]}."
    )


def _share(grid: Grid, generation: Complexes) -> Complexes:
    """Each unit's output: its stored one, and a share of its bus's difference.

    Active power is shared by rating, and reactive power by the room left to each unit's limit.
    """
    units = grid.generators

    def bus_total(values: Floats) -> Floats:
        return np.bincount(units.bus, values).astype(float)[units.bus]

    extra_p = generation.real[units.bus] - bus_total(units.p_pu)
    extra_q = generation.imag[units.bus] - bus_total(units.q_pu)
    room = np.where(extra_q > 0, units.q_max_pu - units.q_pu, units.q_pu - units.q_min_pu)
    room = np.maximum(room, 1e-12)
    p = units.p_pu + extra_p * units.mva / bus_total(units.mva)
    return p + 1j * (units.q_pu + extra_q * room / bus_total(room))
