"""A grid's data as arrays, in per unit on the system base, with equipment found by name."""

import re
from collections import defaultdict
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

TIE_X_PU = 1e-6
"""Stands in for an impedance of zero. At 1,000 MW it turns the angle by 0.0006 degrees."""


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

    def power_at(self, voltage_pu: Floats) -> Complexes:
        """What each load draws, given the voltage's magnitude at every bus."""
        return np.asarray((self.load_pu * voltage_pu[self.bus, None] ** np.arange(3)).sum(axis=1))

    def by_bus(self, size: int) -> Complexes:
        """[bus, 3]: the sum at each of `size` buses."""
        total = np.zeros((size, 3), complex)
        np.add.at(total, self.bus, self.load_pu)
        return total


@dataclass(frozen=True, eq=False)
class Generators:
    """Units in service. `bus` holds positions in `Buses`."""

    bus: Ints
    named_bus: Ints
    """The number in the unit's name. It is not that of `bus` if its record holds a transformer."""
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

    @property
    def regulates(self) -> Bools:
        """Which units have a range of reactive power with which to hold a voltage."""
        return self.q_max_pu > self.q_min_pu


@dataclass(frozen=True, eq=False)
class Branches:
    """Lines and transformers, as pi sections behind an ideal tap at the from end."""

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
    """What dyr records may name, as BUS:ID, but is out of service or left out by a departure."""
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
        units = zip(self.generators.named_bus, self.generators.unit_id, strict=True)
        return [f"{bus}:{unit_id}" for bus, unit_id in units]

    @cached_property
    def bus_positions(self) -> dict[int, int]:
        """The position of each bus, by its number."""
        return {number: k for k, number in enumerate(self.buses.number.tolist())}

    @cached_property
    def _branches_between(self) -> dict[frozenset[int], list[int]]:
        found = defaultdict(list)
        ends = self.buses.number[[self.branches.from_bus, self.branches.to_bus]]
        for k, pair in enumerate(ends.T.tolist()):
            found[frozenset(pair)].append(k)
        return dict(found)

    @cached_property
    def _generators_called(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for k, name in enumerate(self.generator_names):
            found["".join(name.split())].append(k)
            found[name.split(":")[0]].append(k)
        return dict(found)

    def find_bus(self, number: int) -> int:
        """The position of a bus."""
        if number not in self.bus_positions:
            nearest = min(self.bus_positions, key=lambda other: abs(other - number))
            raise TsabenchError(
                f"{self.name} has no bus {number} in service. Did you mean {nearest}?"
            )
        return self.bus_positions[number]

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
        between = self._branches_between.get(frozenset((a, b)), [])
        found = [k for k in between if circuit in (None, branches.circuit[k])]
        if not found:
            start, end = number[branches.from_bus], number[branches.to_bus]
            distance = np.minimum(abs(start - a) + abs(end - b), abs(start - b) + abs(end - a))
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
        names = self.generator_names
        found = self._generators_called.get("".join(name.upper().split()), [])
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
        branches, number = self.branches, self.buses.number
        closed = branches.closed
        island = islands(len(number), branches.from_bus[closed], branches.to_bus[closed])
        return number[island != np.bincount(island).argmax()].tolist()


def islands(size: int, from_bus: Ints, to_bus: Ints) -> Ints:
    """For each of `size` buses, the number of the group that these branches connect it to."""
    graph = coo_array((np.ones(len(from_bus)), (from_bus, to_bus)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1], int)
