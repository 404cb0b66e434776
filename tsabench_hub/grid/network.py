"""A grid's data as arrays, in per unit on the system base, with equipment found by name."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tsabench_hub.grid.departures import Departure
from tsabench_hub.grid.modelling import Modelling
from tsabench_hub.support.arrays import Bools, Complexes, Floats, Ints
from tsabench_hub.support.errors import TsabenchError, suggestion


@dataclass(frozen=True, eq=False)
class Buses:
    """Buses in service. The voltage is the stored one, from which a power flow starts."""

    number: Ints
    voltage_pu: Floats
    angle_rad: Floats
    shunt_pu: Complexes
    load_pu: Complexes
    """[bus, 3]: the sum of the bus's `Loads`."""


@dataclass(frozen=True, eq=False)
class Loads:
    """Loads in service. `bus` holds positions in `Buses`."""

    bus: Ints
    load_id: tuple[str, ...]
    area: Ints
    zone: Ints
    owner: Ints
    load_pu: Complexes
    """[load, 3]: the constant-power, constant-current and constant-impedance parts at 1 pu."""
    stands_in: Bools
    """True where the load stands in for a device of `Grid.departures`, such as a DC converter."""

    def by_bus(self, size: int) -> Complexes:
        """[bus, 3]: the sum at each of `size` buses."""
        total = np.zeros((size, 3), complex)
        np.add.at(total, self.bus, self.load_pu)
        return total


@dataclass(frozen=True, eq=False)
class Generators:
    """Units in service. `bus` holds positions in `Buses`."""

    bus: Ints
    unit_id: tuple[str, ...]
    p_pu: Floats
    q_pu: Floats
    p_min_pu: Floats
    p_max_pu: Floats
    q_min_pu: Floats
    q_max_pu: Floats
    regulated_bus: Ints
    regulation_share: Floats
    voltage_setpoint_pu: Floats
    mva: Floats
    source_impedance_pu: Complexes
    """On the unit's own base."""


@dataclass(frozen=True, eq=False)
class Branches:
    """Lines, then transformers, as pi sections behind an ideal tap at the from end."""

    from_bus: Ints
    to_bus: Ints
    circuit: tuple[str, ...]
    impedance_pu: Complexes
    charging_pu: Floats
    tap: Complexes
    from_shunt_pu: Complexes
    to_shunt_pu: Complexes
    is_line: Bools
    closed: Bools

    @cached_property
    def admittance_pu(self) -> Complexes:
        """[branch, 4]: the from-from, from-to, to-from and to-to admittances; zero if open."""
        series = 1 / self.impedance_pu
        own = series + 0.5j * self.charging_pu
        entries = [
            own / np.abs(self.tap) ** 2 + self.from_shunt_pu,
            -series / self.tap.conj(),
            -series / self.tap,
            own + self.to_shunt_pu,
        ]
        return np.stack(entries, axis=1) * self.closed[:, None]

    @property
    def line_ends(self) -> Ints:
        """The buses at which a line ends."""
        return np.union1d(self.from_bus[self.is_line], self.to_bus[self.is_line])

    @cached_property
    def positions(self) -> tuple[Ints, Ints]:
        """The row and the column, in the bus admittance matrix, of each of `admittance_pu`."""
        a, b = self.from_bus, self.to_bus
        return np.stack([a, a, b, b], axis=1), np.stack([a, b, a, b], axis=1)


@dataclass(frozen=True)
class DynamicRecord:
    """One record of a dyr file, uninterpreted."""

    bus: str
    model: str
    unit_id: str
    values: tuple[str, ...]
    line: int

    @property
    def unit(self) -> str:
        return f"{self.bus}:{self.unit_id}"


@dataclass(frozen=True, eq=False)
class Grid:
    """A network, its loading and the records of its dynamic models."""

    name: str
    raw: Path
    base_mva: float
    frequency_hz: float
    swing_bus: int
    buses: Buses
    loads: Loads
    generators: Generators
    branches: Branches
    idle_units: frozenset[str]
    """Units that are out of service, as BUS:ID."""
    departures: tuple[Departure, ...] = ()
    dyr: Path | None = None
    records: tuple[DynamicRecord, ...] = ()
    modelling: Modelling = field(default_factory=Modelling)

    @cached_property
    def branch_names(self) -> list[str]:
        """Each branch as FROM-TO-CKT."""
        number, branches = self.buses.number, self.branches
        ends = zip(
            number[branches.from_bus], number[branches.to_bus], branches.circuit, strict=True
        )
        return [f"{a}-{b}-{circuit}" for a, b, circuit in ends]

    @cached_property
    def generator_names(self) -> list[str]:
        """Each generator as BUS:ID."""
        units = zip(self.buses.number[self.generators.bus], self.generators.unit_id, strict=True)
        return [f"{bus}:{unit_id}" for bus, unit_id in units]

    def find_bus(self, number: int) -> int:
        """The position of a bus."""
        numbers: list[int] = self.buses.number.tolist()
        if number not in numbers:
            nearest = min(numbers, key=lambda other: abs(other - number))
            raise TsabenchError(
                f"{self.name} has no bus {number} in service. Did you mean {nearest}?"
            )
        return numbers.index(number)

    def find_branch(self, name: str) -> int:
        """The position of the branch FROM-TO or FROM-TO-CKT, with its ends in either order."""
        parts = re.fullmatch(r"(\d{1,9})-(\d{1,9})(?:-(.+))?", "".join(name.upper().split()))
        if not parts:
            raise TsabenchError(
                f"'{name}' does not name a branch. Write FROM-TO or FROM-TO-CKT. "
                + suggestion(name, self.branch_names)
            )
        a, b, circuit = int(parts[1]), int(parts[2]), parts[3]
        number, branches = self.buses.number, self.branches
        start, end = number[branches.from_bus], number[branches.to_bus]
        distance = np.minimum(abs(start - a) + abs(end - b), abs(start - b) + abs(end - a))
        found = [
            int(k) for k in np.flatnonzero(distance == 0) if circuit in (None, branches.circuit[k])
        ]
        if not found:
            shares_no_end = ~np.isin(start, (a, b)) & ~np.isin(end, (a, b))
            nearest = self.branch_names[np.lexsort((distance, shares_no_end))[0]]
            raise TsabenchError(
                f"{self.name} has no branch {name} in service. Did you mean {nearest}?"
            )
        if len(found) > 1:
            choices = " or ".join(self.branch_names[k] for k in found)
            raise TsabenchError(f"{name} has {len(found)} circuits. Did you mean {choices}?")
        return found[0]

    def find_generator(self, name: str) -> int:
        """The position of the generator BUS:ID, or of the only one at BUS."""
        wanted = "".join(name.upper().split())
        names = self.generator_names
        found = [k for k, other in enumerate(names) if wanted in (other, other.split(":")[0])]
        if len(found) != 1:
            raise TsabenchError(
                f"'{name}' does not name one running generator of {self.name}. "
                + suggestion(name, [names[k] for k in found] or names)
            )
        return found[0]

    def with_scaled_loads(self, factors: Floats) -> "Grid":
        """The same grid with the loads of each bus multiplied by its factor."""
        loads = replace(self.loads, load_pu=self.loads.load_pu * factors[self.loads.bus, None])
        buses = replace(self.buses, load_pu=self.buses.load_pu * factors[:, None])
        return replace(self, buses=buses, loads=loads)

    def without_branch(self, branch: int) -> "Grid":
        """The same grid with one more branch open."""
        closed = self.branches.closed.copy()
        closed[branch] = False
        return replace(self, branches=replace(self.branches, closed=closed))

    def cut_off_buses(self) -> list[int]:
        """The numbers of the buses outside the largest island."""
        branches, size = self.branches, len(self.buses.number)
        ends = (branches.from_bus[branches.closed], branches.to_bus[branches.closed])
        graph = coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
        _, island = connected_components(graph, directed=False)
        return self.buses.number[island != np.bincount(island).argmax()].tolist()
