"""Newton power flow in polar form, with generators' reactive limits."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from tsabench_hub.arrays import Bools, Complexes, Floats
from tsabench_hub.errors import TsabenchError
from tsabench_hub.grid.network import Grid

_TOLERANCE_PU = 1e-9
_LIMIT_TOLERANCE_PU = 1e-7
_MOST_ITERATIONS = 20
_MOST_LIMIT_ROUNDS = 30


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


def solve_power_flow(grid: Grid) -> PowerFlow:
    """Solve from the stored voltages, with taps and shunts fixed.

    A bus whose units reach their summed reactive limit lets go of its voltage, and takes it up
    again if it crosses the set-point. The swing bus has no limit.
    """
    units, size = grid.generators, len(grid.buses.number)

    def by_bus(values: Floats) -> Floats:
        return np.bincount(units.bus, values, size).astype(float)

    q_min, q_max = by_bus(units.q_min_pu), by_bus(units.q_max_pu)
    regulated = by_bus(units.mva) > 0
    setpoint = grid.buses.voltage_pu.copy()
    setpoint[units.bus[::-1]] = units.voltage_setpoint_pu[::-1]
    magnitude, angle = setpoint.copy(), grid.buses.angle_rad.copy()
    at_limit = np.zeros(size, int)  # +1 at the upper limit, -1 at the lower
    for _ in range(_MOST_LIMIT_ROUNDS):
        held = regulated & (at_limit == 0)
        magnitude[held] = setpoint[held]
        scheduled = by_bus(units.p_pu) + 1j * np.where(at_limit > 0, q_max, q_min)
        generation, load = _newton(grid, scheduled, held, magnitude, angle)
        wanted = np.where(at_limit * (magnitude - setpoint) > _LIMIT_TOLERANCE_PU, 0, at_limit)
        wanted[held & (generation.imag > q_max + _LIMIT_TOLERANCE_PU)] = 1
        wanted[held & (generation.imag < q_min - _LIMIT_TOLERANCE_PU)] = -1
        wanted[grid.swing_bus] = 0
        if np.array_equal(wanted, at_limit):
            return PowerFlow(grid, magnitude, angle, _share(grid, generation), load)
        at_limit = wanted
    raise NoPowerFlowError(f"{grid.name}: the power flow's reactive limits do not settle.")


def _newton(
    grid: Grid, scheduled: Complexes, held: Bools, magnitude: Floats, angle: Floats
) -> tuple[Complexes, Complexes]:
    """Update `magnitude` and `angle` in place, and return each bus's generation and load."""
    size = len(magnitude)
    bus = np.arange(size)
    row, column = (np.append(index, bus) for index in grid.branches.positions)
    admittance = np.append(grid.branches.admittance_pu, grid.buses.shunt_pu)
    power, current, impedance = grid.buses.load_pu.T

    # Unknowns are angles, then magnitudes; equations are P, then Q, in the same positions.
    free = np.append(bus != grid.swing_bus, ~held)
    count, place = int(free.sum()), np.cumsum(free) - 1
    i, k = np.append(row, bus), np.append(column, bus)
    i, k = np.concatenate([i, i, i + size, i + size]), np.concatenate([k, k + size, k, k + size])
    kept = free[i] & free[k]
    entries, entry = np.unique(place[k[kept]] * count + place[i[kept]], return_inverse=True)
    pattern = entries % count, np.searchsorted(entries, np.arange(count + 1) * count)
    jacobian = csc_array((np.zeros(len(entries)), *pattern), shape=(count, count))

    worst = grid.swing_bus
    for _ in range(_MOST_ITERATIONS):
        voltage = magnitude * np.exp(1j * angle)
        term = voltage[row] * (admittance * voltage[column]).conj()
        injected = np.bincount(row, term.real) + 1j * np.bincount(row, term.imag)
        load = power + (current + impedance * magnitude) * magnitude
        excess = injected + load - scheduled
        mismatch = np.append(excess.real, excess.imag) * free
        worst = int(np.abs(mismatch).argmax()) % size
        if np.abs(mismatch).max() < _TOLERANCE_PU:
            return injected + load, load
        by_angle = 1j * np.append(-term, injected)
        by_magnitude = np.append(
            term / magnitude[column], injected / magnitude + current + 2 * impedance * magnitude
        )
        slopes = [by_angle.real, by_magnitude.real, by_angle.imag, by_magnitude.imag]
        jacobian.data[:] = np.bincount(entry, np.concatenate(slopes)[kept])
        change = np.zeros(2 * size)
        try:
            change[free] = splu(jacobian).solve(mismatch[free])
        except RuntimeError:  # singular
            break
        angle -= change[:size]
        magnitude -= change[size:]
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
