"""Which part of a grid is simulated once open branches have split it."""

import numpy as np

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Ints
from tsabench_hub.support.compilation import compiled
from tsabench_hub.support.errors import TsabenchError, examples


class IslandedError(TsabenchError):
    """Events that do not leave one grid with a machine in it."""


def dropped_buses(system: System, opened: frozenset[int], tripped: frozenset[int]) -> list[int]:
    """The buses outside the live island, which is the one with both a machine and load.

    An infinite bus counts as both. If all load is cut off, the machines' island is kept.
    """
    grid = system.grid
    running = [site for site in system.machines if site.generator not in tripped]
    if not running:
        raise IslandedError(f"No machine of {grid.name} would be left to set the frequency.")
    closed = np.ones(len(grid.branch_names), bool)
    closed[list(opened)] = False
    ends = grid.branches.from_bus[closed], grid.branches.to_bus[closed]
    island = _islands(len(grid.buses.number), *ends)
    if not island.any():
        return []
    powered = set(island[[site.bus for site in running]].tolist())
    infinite = [site.bus for site in system.infinite_buses if site.generator not in tripped]
    live = powered & set(island[[*system.load_buses, *infinite]].tolist())
    kept = max(live or powered, key=np.bincount(island).__getitem__)
    if len(several := live or powered) > 1:
        names = examples([grid.branch_names[k] for k in sorted(opened)], 6)
        cut_off = grid.buses.number[np.isin(island, list(several - {kept}))].tolist()
        raise IslandedError(
            f"Opening {names} splits {grid.name}: it cuts off bus {examples(cut_off, 8)}, "
            + ("with both generation and load. " if live else "and leaves no machine any load. ")
            + "Islands are not simulated."
        )
    return np.flatnonzero(island != kept).tolist()


@compiled
def _islands(size: int, from_bus: Ints, to_bus: Ints) -> Ints:
    """For each bus, the first bus of its island. SciPy's call costs half as much as a run."""
    island = np.arange(size)
    for k in range(len(from_bus)):
        a, b = from_bus[k], to_bus[k]
        while a != b:  # Rem's union: climb from the later root until the two paths meet.
            if island[a] < island[b]:
                a, b = b, a
            parent = island[a]
            island[a] = island[b]
            a = b if parent == a else parent
    for bus in range(size):
        island[bus] = island[island[bus]]
    return island
