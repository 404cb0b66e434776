"""What a model's equations can see: its unit's signals, and the power flow at the start."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.grid.network import Branches, Grid
from tsabench_hub.support.arrays import Bools, Complexes
from tsabench_hub.support.errors import TsabenchError


class Port(NamedTuple):
    """The power flow's result at one of a source's further buses."""

    voltage: Complexes
    current: Complexes
    """What the bus's load injects. The part that the source does not inject stays a load."""


@dataclass
class Start:
    """The power flow's result at a unit, as arrays over operating points."""

    voltage: Complexes
    angle_rad: Value
    """The voltage's angle, not wrapped."""
    current: Complexes
    ports: dict[int, Port] = field(default_factory=dict)
    """By bus number."""
    branches: Sequence[Branches] = ()
    """The grid's branches at each point, where one may be open."""
    loads_pu: Complexes = field(default_factory=lambda: np.zeros((0, 0), complex))
    """[point, load]: the power of each of the grid's `Loads`. Only a load's site is given it."""
    breaches: list[tuple[Bools, str]] = field(default_factory=list)
    """The points at which a requirement is broken, and how."""
    widening: bool = False
    """Whether the model that is being started may lie outside its limits."""


def branch_rows(branch: int, entry: int) -> list[Hashable]:
    """Where a monitored branch keeps the two parts of one of its four admittances."""
    return [(part, (branch, entry)) for part in ("branch g", "branch b")]


class Unit:
    """The signals of one site, by name, on its own base.

    `memory` is a dict of arrays while the start is computed and a `Trace` while the equations are
    compiled. A signal with a rate is a state; one that is only set at the start is a set-point.
    """

    def __init__(self, grid: Grid, site: Site, memory: Any, start: Start | None = None) -> None:
        self.grid, self.site, self._memory, self._start = grid, site, memory, start
        self.states: list[tuple[str, str]] = []

    def __getitem__(self, signal: str) -> Value:
        return self._memory[self.site.name, signal]

    def __setitem__(self, signal: str, value: Value) -> None:
        self._memory[self.site.name, signal] = value

    def set_rate(self, state: str, rate: Value) -> None:
        self.states.append((self.site.name, state))
        self._memory["rate", (self.site.name, state)] = rate

    @property
    def starting(self) -> bool:
        return self._start is not None

    @property
    def start(self) -> Start:
        assert self._start is not None
        return self._start

    def require(self, holds: Value, otherwise: str) -> None:
        """At the start, reject the operating points at which `holds` is false."""
        self.start.breaches.append((~np.asarray(holds), otherwise))

    def leeway(self, limit: str, down: Value = 0.0, up: Value = 0.0) -> tuple[Value, Value]:
        """How far a limit's ends have moved out. The start moves them by at least this much."""
        rows = (self.site.name, f"{limit} leeway down"), (self.site.name, f"{limit} leeway up")
        if self.starting:
            for row, least in zip(rows, (down, up), strict=True):
                self._memory[row] = np.maximum(self._memory[row], least)
        return self._memory[rows[0]], self._memory[rows[1]]

    def voltage(self, bus_number: int = 0) -> tuple[Value, Value]:
        """The real and imaginary voltage at the terminal, or at a remote bus."""
        bus = self._position(bus_number)
        return self._memory["v_re", bus], self._memory["v_im", bus]

    def voltage_magnitude(self, bus_number: int = 0) -> Value:
        real, imaginary = self.voltage(bus_number)
        return np.sqrt(real * real + imaginary * imaginary)

    def branch_current(self, from_bus: int, to_bus: int, circuit: str) -> tuple[Value, Value]:
        """The current that enters a branch at `from_bus`. It follows faults and breakers."""
        branch = self.grid.find_branch(f"{from_bus}-{to_bus}-{circuit}")
        forward = self.grid.branches.from_bus[branch] == self._position(from_bus)
        real = imaginary = 0.0
        for entry, bus in zip((0, 1) if forward else (3, 2), (from_bus, to_bus), strict=True):
            rows = branch_rows(branch, entry)
            if self.starting:
                own = np.array([each.admittance_pu[branch, entry] for each in self.start.branches])
                self._memory[rows[0]], self._memory[rows[1]] = own.real, own.imag
            (g, b), (x, y) = (self._memory[row] for row in rows), self.voltage(bus)
            real, imaginary = real + (g * x - b * y), imaginary + (g * y + b * x)
        scale = self.grid.base_mva / self.site.mva
        return scale * real, scale * imaginary

    def inject(self, real: Value, imaginary: Value, bus_number: int = 0) -> None:
        """Add a Norton current at the terminal, or at a port. A tripped unit adds none."""
        if bus_number and bus_number not in self.site.source.ports:
            model = type(self.site.source).__name__
            raise TsabenchError(f"{model} injects at bus {bus_number}, which is not in its ports.")
        bus = self._position(bus_number)
        scale = self["online"] * (self.site.mva / self.grid.base_mva)
        for part, current in (("i_re", real), ("i_im", imaginary)):
            self._memory[part, bus] = self._memory[part, bus] + scale * current

    def _position(self, bus_number: int) -> int:
        return self.grid.find_bus(bus_number) if bus_number else self.site.bus
