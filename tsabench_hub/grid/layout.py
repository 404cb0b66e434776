"""Places a grid's buses on a plane for a diagram, since raw files hold no coordinates."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Floats

_MOST_PIVOTS, _ROUNDS = 200, 60


def bus_positions(grid: Grid) -> Floats:
    """[bus, 2], in branch lengths, so that distances on the page follow those in the network.

    Pivot MDS gives a first picture (Brandes and Pich, 2006). Stress majorisation against the
    pivots and each bus's neighbours refines it, so time and memory grow with the buses.
    """
    size, (start, end) = len(grid.buses.number), (grid.branches.from_bus, grid.branches.to_bus)
    random = np.random.default_rng(0)
    pivots = random.permutation(size)[:_MOST_PIVOTS]
    graph = coo_array((np.ones(len(start)), (start, end)), shape=(size, size)).tocsr()
    hops = shortest_path(graph, directed=False, unweighted=True, indices=pivots).T
    centred = hops**2 - (hops**2).mean(axis=0)
    axes, lengths, _ = np.linalg.svd(centred - centred.mean(axis=1)[:, None], full_matrices=False)
    place = (axes[:, :2] * np.sqrt(lengths[:2])) @ [1, 1j]
    place *= hops.max() / np.ptp(place.real)
    place += 0.1 * np.exp(2j * np.pi * random.random(size))  # Twins would never part.

    bus = np.concatenate([np.arange(size).repeat(len(pivots)), start, end])
    other = np.concatenate([np.tile(pivots, size), end, start])
    wanted = np.append(hops, np.ones(2 * len(start)))
    weight = np.divide(1, wanted**2, out=np.zeros(len(wanted)), where=wanted > 0)
    pull = coo_array((weight, (bus, np.arange(len(bus))))).tocsr()
    for _ in range(_ROUNDS):
        apart = place[bus] - place[other]
        target = place[other] + wanted * apart / np.maximum(np.abs(apart), 1e-9)
        place = (place + 3 * (pull @ target) / pull.sum(axis=1)) / 4
    positions = np.stack([place.real, place.imag], axis=1)
    return positions - positions.min(axis=0)
