"""Which entries a system's sparse Jacobian has, and which variables can be nudged together."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.kernels import derive, inject
from tsabench_hub.dynamics.engine.pattern import Elimination, factorise
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Bools, Complexes, Floats, Ints

Blocks = dict[tuple[int, ...], list[int]]
"""Some variables, and the equations that may depend on just those."""


class Coupling:
    """The variables are the states, then the voltages of the core's buses.

    The equations are the states' rates, then the currents that the devices inject at those buses.
    A current's imaginary part comes first, which puts the susceptances on the diagonal.
    """

    def __init__(self, system: System) -> None:
        core = system.pattern.core
        variables = [*system.states, *((part, bus) for bus in core for part in ("v_re", "v_im"))]
        rates = [("rate", state) for state in system.states]
        equations = [*rates, *((part, bus) for bus in core for part in ("i_im", "i_re"))]
        self.variable_rows, self.rate_rows = system.rows(variables), system.rows(rates)
        self.online_rows = np.array(
            [system.row.get((site, "online"), -1) for site, _ in system.states], np.int64
        )
        """For each state, or -1 where its site cannot be disconnected."""

        blocks = _blocks(system, _numbered(equations), _numbered(variables))
        self.colours = _colours(blocks, len(variables))
        """For each variable. No equation depends on two of one colour."""
        self.rows = _joined(np.repeat(rows, len(columns)) for columns, rows in blocks.items())
        self.columns = _joined(np.tile(columns, len(rows)) for columns, rows in blocks.items())
        """The entries that the devices may have."""

        outside = np.ones(len(system.grid.buses.number), bool)
        outside[core] = False
        self._reduction = _only(system.pattern.elimination, outside)
        rows, columns = system.pattern.positions
        self._entries = np.flatnonzero(~outside[rows] & ~outside[columns])
        position = np.zeros(len(outside), np.int64)
        position[core] = len(system.states) + 2 * np.arange(len(core))
        self.network_rows = (position[rows[self._entries]] + [[0], [0], [1], [1]]).ravel()
        self.network_columns = (position[columns[self._entries]] + [[0], [1], [0], [1]]).ravel()

    def network(self, matrix: Complexes) -> Floats:
        """The admittances at `network_rows` and `network_columns`, reduced to the core."""
        reduced = matrix.copy()
        factorise(reduced, self._reduction)
        g, b = reduced[self._entries].real, reduced[self._entries].imag
        return np.concatenate([b, g, g, -b])


@functools.lru_cache(maxsize=8)
def coupling_of(system: System) -> Coupling:
    """The system's coupling, found once a process."""
    return Coupling(system)


class _Ledger(dict[Hashable, Any]):
    """A memory that notes which rows a site's equations read before they write them."""

    def __init__(self, system: System, site: Site, equations: Callable[[Unit], None]) -> None:
        self.read: list[Hashable] = []
        with np.errstate(all="ignore"):
            equations(Unit(system.grid, site, self))

    def __missing__(self, row: Hashable) -> Any:
        self.read.append(row)
        return np.float64(1)


def _numbered(names: list[Any]) -> dict[Hashable, int]:
    return {name: k for k, name in enumerate(names)}


def _joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *parts])


def _blocks(
    system: System, equations: dict[Hashable, int], variables: dict[Hashable, int]
) -> Blocks:
    behind: dict[Hashable, tuple[int, ...]] = {row: (k,) for row, k in variables.items()}
    needs: dict[int, tuple[int, ...]] = {}
    for phase in (inject, derive):
        for site in system.sites:
            ledger = _Ledger(system, site, phase)
            used = tuple({k for row in ledger.read for k in behind.get(row, ())})
            for row in ledger:
                if (k := equations.get(row)) is not None:  # Units on one bus share its currents.
                    needs[k] = tuple({*used, *needs[k]}) if k in needs else used
                elif phase is inject:  # It may leave signals for the rates.
                    behind[row] = used
    blocks: Blocks = defaultdict(list)
    for equation, used in needs.items():
        if used:
            blocks[used].append(equation)
    return blocks


def _colours(blocks: Blocks, count: int) -> Ints:
    """Greedy colouring (Curtis, Powell and Reid, 1974). A set of colours is an integer's bits."""
    groups: list[list[int]] = [[] for _ in range(count)]
    for group, together in enumerate(blocks):
        for variable in together:
            groups[variable].append(group)
    taken, colours = [0] * len(blocks), []
    for own in groups:
        used = 0
        for group in own:
            used |= taken[group]
        free = ~used & (used + 1)
        for group in own:
            taken[group] |= free
        colours.append(free.bit_length() - 1)
    return np.array(colours)


def _only(elimination: Elimination, buses: Bools) -> Elimination:
    """The steps that eliminate some buses."""
    pivots, borders, updates = elimination
    kept, counts = buses[pivots[:, 0]], np.diff(pivots[:, 1:], axis=0, prepend=0)
    return Elimination(
        np.ascontiguousarray(np.column_stack([pivots[kept, 0], counts[kept].cumsum(axis=0)])),
        borders[kept.repeat(counts[:, 0])],
        updates[kept.repeat(counts[:, 1])],
    )
