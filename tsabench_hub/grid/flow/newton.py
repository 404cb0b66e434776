"""Newton's method in polar form, inside rounds that move plants onto and off their limits.

Bus k has the equations 2k and 2k + 1, for P and Q. Its unknowns are its angle, and its magnitude
or, if plants hold that, their effort. Each plant adds its share of the effort to its stored Q.

The arithmetic is real, so that compiled and interpreted code agree to the last bit.
"""

import math
from typing import NamedTuple

from tsabench_hub.grid.flow.lu import DONE, Factors, factorise, jitable, substitute
from tsabench_hub.grid.flow.sparsity import Sparsity
from tsabench_hub.support.arrays import Complexes, Floats, Ints

DIVERGED, UNSETTLED, BEYOND_THE_NOSE = 3, 4, 5
_TOLERANCE_PU, _LIMIT_TOLERANCE_PU, _AT_LIMIT_WITHIN_PU = 1e-9, 1e-7, 1e-4
_MOST_JACOBIANS, _MOST_LIMIT_ROUNDS = 20, 30
_REUSED_BELOW_PU, _REUSED_WHILE_FALLING_TO = 0.3, 0.05


class Problem(NamedTuple):
    """A grid's arrays. Those from `bus` on are its `Generators`."""

    from_stored_limits: bool
    """Whether a plant that is stored at a limit, and short of its set-point, starts there."""
    swing: int
    branch_admittance: Complexes
    shunt: Complexes
    load: Complexes
    bus: Ints
    regulated_bus: Ints
    p: Floats
    q: Floats
    q_min: Floats
    q_max: Floats
    share: Floats
    setpoint: Floats


class State(NamedTuple):
    """By bus, and zero at first but for the voltages. A plant is the units of one bus."""

    magnitude: Floats
    angle: Floats
    injected_p: Floats
    injected_q: Floats
    real: Floats
    imaginary: Floats
    p: Floats
    q: Floats
    q_min: Floats
    q_max: Floats
    share: Floats
    setpoint: Floats
    effort: Floats
    target: Ints
    at_limit: Ints
    """+1 at the upper limit and -1 at the lower."""
    holder: Ints
    """A plant that holds this bus, or -1."""
    next_holder: Ints
    """Another plant that holds this plant's target, or -1."""


class Equations(NamedTuple):
    """The admittance matrix's entries, zero at first, the mismatch, and the Jacobian by columns."""

    g: Floats
    b: Floats
    mismatch: Floats
    starts: Ints
    rows: Ints
    values: Floats
    diagonal: Ints


def find_solution(
    problem: Problem, sparsity: Sparsity, state: State, equations: Equations, factors: Factors
) -> int:
    """Bring `state` to a solution. Returns DONE, or what went wrong."""
    largest, terms = 0.0, len(problem.branch_admittance)
    for k in range(len(sparsity.entry)):
        y = problem.branch_admittance[k] if k < terms else problem.shunt[k - terms]
        equations.g[sparsity.entry[k]] += y.real
        equations.b[sparsity.entry[k]] += y.imag
        largest = max(largest, y.real * y.real + y.imag * y.imag)
    # Rounding leaves a larger mismatch across a tiny impedance.
    tolerance = max(_TOLERANCE_PU, 1e-14 * math.sqrt(largest))
    _gather_plants(problem, state)
    for _ in range(_MOST_LIMIT_ROUNDS):
        _take_hold(state)
        jacobians, previous = 0, 0.0
        while True:
            worst = _mismatch(problem, sparsity, state, equations)
            if worst < tolerance:
                break
            if not worst < min(_REUSED_BELOW_PU, _REUSED_WHILE_FALLING_TO * previous):
                jacobians += 1
                if jacobians == _MOST_JACOBIANS:
                    return DIVERGED
                _jacobian(problem, sparsity, state, equations)
                outcome: int = factorise(
                    equations.starts, equations.rows, equations.values, equations.diagonal, factors
                )
                if outcome != DONE:
                    return outcome
            substitute(factors, equations.mismatch)
            previous = worst
            if not _step(sparsity.order, state, equations.mismatch, factors.pivot_row):
                return DIVERGED
        if not _move_limits(problem.swing, state):
            doubtful = problem.from_stored_limits and jacobians > 0
            if doubtful and _beyond_the_nose(sparsity.order, state, equations.mismatch, factors):
                return BEYOND_THE_NOSE
            return DONE
    return UNSETTLED


@jitable
def _gather_plants(problem: Problem, state: State) -> None:
    """A plant's first unit that can regulate gives its target and its set-point."""
    for unit in range(len(problem.bus)):
        k = problem.bus[unit]
        able = problem.q_max[unit] > problem.q_min[unit] or k == problem.swing
        if able and state.share[k] == 0:
            state.target[k], state.share[k] = problem.regulated_bus[unit], problem.share[unit]
            state.effort[k] = problem.setpoint[unit]
        state.p[k] += problem.p[unit]
        state.q[k] += problem.q[unit]
        state.q_min[k] += problem.q_min[unit]
        state.q_max[k] += problem.q_max[unit]
    for k in range(len(state.share)):
        if state.share[k] > 0:
            state.setpoint[state.target[k]] = state.effort[k]
        elif state.q_max[k] != state.q[k]:
            state.at_limit[k] = 1
    for k in range(len(state.share)):
        if problem.from_stored_limits and state.share[k] > 0 and k != problem.swing:
            short = state.setpoint[state.target[k]] - state.magnitude[state.target[k]]
            room = state.q_max[k] - state.q[k] if short > 0 else state.q[k] - state.q_min[k]
            if short != 0 and room <= _AT_LIMIT_WITHIN_PU:
                state.at_limit[k] = 1 if short > 0 else -1


@jitable
def _take_hold(state: State) -> None:
    for k in range(len(state.holder)):
        state.holder[k], state.effort[k] = -1, 0.0
    for k in range(len(state.holder)):
        if state.share[k] > 0 and state.at_limit[k] == 0:
            target = state.target[k]
            state.next_holder[k], state.holder[target] = state.holder[target], k
            state.magnitude[target] = state.setpoint[target]


@jitable
def _flow(state: State, equations: Equations, at: int, i: int, k: int) -> tuple[float, float]:
    """The term V_i (Y_ik V_k)* of the power that bus i injects."""
    g, b, e, f = equations.g[at], equations.b[at], state.real[k], state.imaginary[k]
    real, imaginary = g * e - b * f, g * f + b * e
    e, f = state.real[i], state.imaginary[i]
    return e * real + f * imaginary, f * real - e * imaginary


@jitable
def _mismatch(problem: Problem, sparsity: Sparsity, state: State, equations: Equations) -> float:
    """Fill in the mismatch, and return the largest."""
    size, load, worst = len(state.angle), problem.load, 0.0
    for k in range(size):
        state.real[k] = state.magnitude[k] * math.cos(state.angle[k])
        state.imaginary[k] = state.magnitude[k] * math.sin(state.angle[k])
        state.injected_p[k] = state.injected_q[k] = 0.0
    for k in range(size):
        for at in range(sparsity.starts[k], sparsity.starts[k + 1]):
            i = sparsity.rows[at]
            p, q = _flow(state, equations, at, i, k)
            state.injected_p[i] += p
            state.injected_q[i] += q
    for k in range(size):
        v, reactive = (
            state.magnitude[k],
            state.q[k] + state.share[k] * state.effort[state.target[k]],
        )
        if state.at_limit[k] != 0:
            reactive = state.q_max[k] if state.at_limit[k] > 0 else state.q_min[k]
        p = load[k, 0].real + (load[k, 1].real + load[k, 2].real * v) * v - state.p[k]
        q = load[k, 0].imag + (load[k, 1].imag + load[k, 2].imag * v) * v - reactive
        p, q = 0.0 if k == problem.swing else p + state.injected_p[k], q + state.injected_q[k]
        equations.mismatch[2 * k], equations.mismatch[2 * k + 1] = p, q
        worst = max(worst, abs(p), abs(q)) if math.isfinite(p + q) else math.inf
    return worst


@jitable
def _jacobian(problem: Problem, sparsity: Sparsity, state: State, equations: Equations) -> None:
    """Columns in the order of elimination. A magnitude's is by its relative change."""
    rows, values, used = equations.rows, equations.values, 0
    for step in range(len(equations.diagonal)):
        k, by_magnitude = sparsity.order[step // 2], step % 2
        equations.diagonal[step] = 2 * k + by_magnitude
        if k == problem.swing and not by_magnitude:
            rows[used], values[used] = 2 * k, 1.0
            used += 1
        elif by_magnitude and state.holder[k] >= 0:
            plant = state.holder[k]
            while plant >= 0:
                rows[used], values[used] = 2 * plant + 1, -state.share[plant]
                used, plant = used + 1, state.next_holder[plant]
        else:
            v, current, impedance = state.magnitude[k], problem.load[k, 1], problem.load[k, 2]
            for at in range(sparsity.starts[k], sparsity.starts[k + 1]):
                i = sparsity.rows[at]
                p, q = _flow(state, equations, at, i, k)
                if not by_magnitude:
                    p, q = (q - state.injected_q[k], state.injected_p[k] - p) if i == k else (q, -p)
                elif i == k:
                    p += state.injected_p[k] + (current.real + 2 * impedance.real * v) * v
                    q += state.injected_q[k] + (current.imag + 2 * impedance.imag * v) * v
                if i != problem.swing:
                    rows[used], values[used] = 2 * i, p
                    used += 1
                rows[used], values[used] = 2 * i + 1, q
                used += 1
        equations.starts[step + 1] = used


@jitable
def _step(order: Ints, state: State, change: Floats, place: Ints) -> bool:
    """Returns whether the voltages are still possible."""
    for step in range(len(order)):
        k, second = order[step], change[place[2 * step + 1]]
        state.angle[k] -= change[place[2 * step]]
        if state.holder[k] >= 0:
            state.effort[k] -= second
        else:
            state.magnitude[k] -= second * state.magnitude[k]
        if not (0 < state.magnitude[k] < 10 and math.isfinite(state.angle[k])):
            return False
    return True


@jitable
def _beyond_the_nose(order: Ints, state: State, change: Floats, factors: Factors) -> bool:
    """Whether more reactive power from the plants at their limits would lower one's voltage."""
    for k in range(len(order)):
        change[2 * k] = 0.0
        change[2 * k + 1] = 1.0 if state.share[k] > 0 and state.at_limit[k] != 0 else 0.0
    substitute(factors, change)
    for step in range(len(order)):
        k = order[step]
        limited = state.share[k] > 0 and state.at_limit[k] != 0 and state.holder[k] < 0
        if limited and change[factors.pivot_row[2 * step + 1]] < 0:
            return True
    return False


@jitable
def _move_limits(swing: int, state: State) -> bool:
    """A plant lets go at its limit, and takes hold again if it can. Returns whether any did."""
    moved = False
    for k in range(len(state.share)):
        if state.share[k] > 0 and k != swing:
            target, limit, wanted = state.target[k], state.at_limit[k], 0
            asked = state.q[k] + state.share[k] * state.effort[target]
            if state.holder[target] < 0:
                beyond = limit * (state.magnitude[target] - state.setpoint[target])
                wanted = 0 if beyond > _LIMIT_TOLERANCE_PU else limit
            elif asked > state.q_max[k] + _LIMIT_TOLERANCE_PU and limit >= 0:
                wanted = 1
            elif asked < state.q_min[k] - _LIMIT_TOLERANCE_PU and limit <= 0:
                wanted = -1
            state.at_limit[k], moved = wanted, moved or wanted != limit
    return moved
