"""The condition of a grid between two events: what an event can see and change."""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow

FROM_END, TO_END = 0, 1

FaultAdmittance = complex | Callable[[complex], complex]
"""In pu, or as a function of the Thevenin impedance at the fault."""


class LinePoint(NamedTuple):
    """A place on a branch, as a fraction of its length from its from end."""

    branch: int
    position: float


class Equipment:
    """Finds a grid's equipment by name, and remembers it for the next scenario."""

    def __init__(self, grid: Grid, sites: list[Site]) -> None:
        self.grid, self.sites = grid, sites
        self.bus = functools.cache(grid.find_bus)
        self.branch = functools.cache(grid.find_branch)
        self.generator = functools.cache(grid.find_generator)
        self.units = {site.generator: site for site in sites if site.generator is not None}

    def ends(self, branch: int) -> list[int]:
        """The numbers of the buses at a branch's from end and to end."""
        branches = self.grid.branches
        return self.grid.buses.number[[branches.from_bus[branch], branches.to_bus[branch]]].tolist()


class Conditions:
    """How a grid differs from its operating point `flow`. All start empty but `open_ends`.

    Buses, branches and generators are positions, which `find` gives for their names.
    """

    def __init__(self, find: Equipment, flow: PowerFlow) -> None:
        self.find, self.flow = find, flow
        self.outaged = set(np.flatnonzero(~flow.grid.branches.closed).tolist())
        """The branches that are open at the operating point."""
        self.open_ends = {(branch, end) for branch in self.outaged for end in (FROM_END, TO_END)}
        """Open breakers, as (branch, end)."""
        self.faults: dict[int | LinePoint, FaultAdmittance] = {}
        """By bus, or by place on a line."""
        self.shunts_pu: dict[int, complex] = defaultdict(complex)
        """Admittance added at a bus, on the system base."""
        self.load_changes: dict[int, float] = defaultdict(float)
        """By bus, as a fraction of its starting load."""
        self.signal_steps: dict[tuple[str, str], float] = defaultdict(float)
        """What is added to a set-point, by (BUS:ID, signal)."""
        self.tripped: set[int] = set()
        """The generators that are disconnected."""
