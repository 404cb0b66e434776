"""Sparse LU factorisation with partial pivoting, column by column (Gilbert and Peierls, 1988).

The network's own elimination has a fixed order of pivots. A power flow's Jacobian cannot: its
diagonal is zero where a bus is regulated from afar, and changes as plants reach their limits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from tsabench_hub.support.arrays import Floats, Ints

DONE, SINGULAR, FULL = 0, 1, 2
INDEX: Any = np.uint32
"""Compiled code need not check an index of this type for a minus sign."""
_DIAGONAL_PREFERRED_TO = 0.01
jitable = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
"""Leaves a function as Python, and compiles it into any compiled function that calls it."""


class Factors(NamedTuple):
    """Each step's column of U and then of L, in one list of entries, and room to work."""

    row: Ints
    value: Floats
    upper: Ints
    """Where each step's entries begin, and after the last step where they end."""
    lower: Ints
    """Where those of L begin."""
    pivot_row: Ints
    stack: Ints
    reach: Ints
    step_of_row: Ints
    visited: Ints
    resume: Ints
    pivot: Floats
    column: Floats


def room_for(size: int, entries: int) -> Factors:
    """For a matrix of `size` rows, whose factors have at most `entries`."""
    row, value = np.empty(entries, INDEX), np.empty(entries)
    places, marks = np.zeros((5, size + 1), INDEX), np.zeros((3, size), int)
    return Factors._make([row, value, *places, *marks, *np.zeros((2, size))])


@jitable
def factorise(starts: Ints, rows: Ints, values: Floats, diagonal: Ints, factors: Factors) -> int:
    """Factorise a matrix that is stored by columns. `diagonal` has each one's preferred pivot."""
    row, value, upper, lower, pivot_row, stack, reach, step_of, visited, resume, pivot, x = factors
    size, used = len(diagonal), 0
    for k in range(size):
        step_of[k] = visited[k] = -1
        x[k] = 0.0
    for step in range(size):
        # A depth-first search through L finds the column's rows, in an order fit for elimination.
        top = size
        for k in range(starts[step], starts[step + 1]):
            x[rows[k]] += values[k]
            depth, stack[0], resume[0] = (0 if visited[rows[k]] != step else -1), rows[k], -1
            while depth >= 0:
                i, at = stack[depth], resume[depth]
                visited[i], earlier = step, step_of[i]
                if earlier >= 0:
                    at, end = max(at, lower[earlier]), upper[earlier + 1]
                    while at < end and visited[row[at]] == step:
                        at += 1
                    if at < end:
                        resume[depth] = at + 1
                        depth += 1
                        stack[depth], resume[depth] = row[at], -1
                        continue
                depth, top = depth - 1, top - 1
                reach[top] = i
        if used + size - top > len(row):
            return FULL
        best, largest = -1, 0.0
        for k in range(top, size):
            i = reach[k]
            entry, earlier = x[i], step_of[i]
            if earlier >= 0:
                row[used], value[used], x[i] = i, entry, 0.0
                used += 1
                for at in range(lower[earlier], upper[earlier + 1]):
                    x[row[at]] -= value[at] * entry
            elif abs(entry) > largest:
                best, largest = i, abs(entry)
        if best < 0:
            return SINGULAR
        if abs(x[diagonal[step]]) >= _DIAGONAL_PREFERRED_TO * largest:
            best = diagonal[step]
        inverse = 1 / x[best]
        lower[step], pivot_row[step], pivot[step], step_of[best] = used, best, inverse, step
        for k in range(top, size):
            i = reach[k]
            if step_of[i] < 0:
                row[used], value[used] = i, x[i] * inverse
                used += 1
            x[i] = 0.0
        upper[step + 1] = used
    return DONE


@jitable
def substitute(factors: Factors, x: Floats) -> None:
    """Solve in place. The unknown of each column is left at that step's `pivot_row`."""
    row, value, upper, lower = factors.row, factors.value, factors.upper, factors.lower
    for step in range(len(x)):
        known = x[factors.pivot_row[step]]
        for at in range(lower[step], upper[step + 1]):
            x[row[at]] -= value[at] * known
    for step in range(len(x) - 1, -1, -1):
        known = x[factors.pivot_row[step]] * factors.pivot[step]
        x[factors.pivot_row[step]] = known
        for at in range(upper[step], lower[step]):
            x[row[at]] -= value[at] * known
