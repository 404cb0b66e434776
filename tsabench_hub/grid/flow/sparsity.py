"""Where a network's admittance matrix has entries, and an order of buses that keeps fill low."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from tsabench_hub.grid.flow.lu import INDEX
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Ints


class Sparsity(NamedTuple):
    """By columns. Open branches keep their entries, so all outages of a grid share it."""

    starts: Ints
    rows: Ints
    entry: Ints
    """Where each branch's four admittances go, and then each bus's shunt."""
    order: Ints
    fill: int
    """The entries of L and U in that order."""


def sparsity_of(grid: Grid) -> Sparsity:
    """Analysed once for each network."""
    ends = (
        np.asarray(end, int).tobytes() for end in (grid.branches.from_bus, grid.branches.to_bus)
    )
    return _analyse(len(grid.buses.number), *ends)


@functools.lru_cache(maxsize=16)
def _analyse(size: int, from_bus: bytes, to_bus: bytes) -> Sparsity:
    a, b, bus = np.frombuffer(from_bus, int), np.frombuffer(to_bus, int), np.arange(size)
    row, column = (np.append(np.stack(each, axis=1), bus) for each in ([a, a, b, b], [a, b, a, b]))
    places, entry = np.unique(column * size + row, return_inverse=True)
    starts, rows = np.searchsorted(places, np.arange(size + 1) * size), places % size
    dominant = csc_array((np.bincount(entry, np.where(row == column, 1.0, -1.0)), rows, starts))
    factors = splu(dominant, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    arrays = (each.astype(INDEX) for each in (starts, rows, entry, np.argsort(factors.perm_c)))
    return Sparsity._make([*arrays, factors.L.nnz + factors.U.nnz])
