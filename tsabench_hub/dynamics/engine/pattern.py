"""The sparsity pattern that all scenarios of a grid share, ordered and analysed once."""

import heapq
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Complexes, Ints
from tsabench_hub.support.compilation import compiled

_DENSEST_CORE = 40


class Elimination(NamedTuple):
    """The steps of an LDU factorisation, as positions among the matrix's stored entries."""

    pivots: Ints
    """[bus, 3], in order: the diagonal entry, and where its `borders` and `updates` end."""
    borders: Ints
    """[n, 2]: an entry below a pivot and its mirror image."""
    updates: Ints
    """[n, 3]: a target, and the two entries whose product it loses."""


class Pattern:
    """The admittance matrix's entries with their fill. Entry k is the diagonal of bus k.

    A step needs voltages only at the `terminals`, so it solves only the `core`: the buses on
    their paths through the elimination tree.
    """

    def __init__(self, grid: Grid, terminals: Collection[int]) -> None:
        size = len(grid.buses.number)
        orders = [_minimum_degree(grid, ())]
        if len(terminals) <= _DENSEST_CORE:  # Terminals last leaves a small, dense core.
            orders.append(_minimum_degree(grid, terminals))
        self.later = min(
            orders, key=lambda later: sum(1 + 2 * len(later[k]) for k in _core(later, terminals))
        )
        self.core = _core(self.later, terminals)
        self.entry = {(k, k): k for k in range(size)}
        for k, neighbours in self.later.items():
            for j in neighbours:
                self.entry[j, k] = len(self.entry)
                self.entry[k, j] = len(self.entry)
        self.positions = tuple(np.array(list(self.entry)).T)
        """The row and the column of each entry."""
        rows, columns = grid.branches.positions
        ends = zip(rows.ravel().tolist(), columns.ravel().tolist(), strict=True)
        self.branch_entries = np.array([self.entry[end] for end in ends]).reshape(-1, 4)

        pivots, entry = [], self.entry
        borders: list[tuple[int, int]] = []
        updates: list[tuple[int, int, int]] = []
        for k, near in self.later.items():
            borders += [(entry[j, k], entry[k, j]) for j in near]
            updates += [(entry[i, j], entry[i, k], entry[k, j]) for i in near for j in near]
            pivots.append((k, len(borders), len(updates)))
        self.elimination = Elimination(np.array(pivots), np.array(borders), np.array(updates))


def _minimum_degree(grid: Grid, last: Collection[int]) -> dict[int, list[int]]:
    """Buses in order of elimination, each with the neighbours that it then has."""
    graph: list[set[int]] = [set() for _ in grid.buses.number]
    for a, b in zip(grid.branches.from_bus.tolist(), grid.branches.to_bus.tolist(), strict=True):
        graph[a].add(b)
        graph[b].add(a)
    queue = sorted((k in last, len(near), k) for k, near in enumerate(graph))
    later: dict[int, list[int]] = {}
    while queue:
        _, degree, k = heapq.heappop(queue)
        if k in later or degree != len(graph[k]):
            continue
        later[k] = sorted(graph[k])
        for j in later[k]:
            graph[j] = (graph[j] | graph[k]) - {j, k}
            heapq.heappush(queue, (j in last, len(graph[j]), j))
    return later


def _core(later: dict[int, list[int]], terminals: Collection[int]) -> list[int]:
    reached = set(terminals)
    for k, neighbours in later.items():
        if k in reached:
            reached.update(neighbours)
    return [k for k in later if k in reached]


@compiled
def factorise(matrix: Complexes, elimination: Elimination) -> None:
    """Overwrite `matrix` with L, the inverse of D, and U."""
    pivots, borders, updates = elimination
    first_border = first_update = 0
    for step in range(len(pivots)):
        pivot, last_border, last_update = pivots[step, 0], pivots[step, 1], pivots[step, 2]
        diagonal = matrix[pivot]
        inverse = diagonal.conjugate() * (1 / (diagonal.real**2 + diagonal.imag**2))
        matrix[pivot] = inverse
        for k in range(first_border, last_border):
            matrix[borders[k, 0]] *= inverse
        for k in range(first_update, last_update):
            matrix[updates[k, 0]] -= matrix[updates[k, 1]] * matrix[updates[k, 2]]
        for k in range(first_border, last_border):
            matrix[borders[k, 1]] *= inverse
        first_border, first_update = last_border, last_update
