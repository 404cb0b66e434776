"""Turns the records of a PSS/E raw file into a grid."""

import cmath
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import TypeVar

import numpy as np

from tsabench_hub.grid.balance import stored_balance
from tsabench_hub.grid.departures import Departure
from tsabench_hub.grid.network import Buses, Grid, islands
from tsabench_hub.grid.psse.branches import (
    Section,
    line,
    three_windings,
    to_branches,
    two_windings,
)
from tsabench_hub.grid.psse.corrections import Corrections
from tsabench_hub.grid.psse.load_records import load_parts, to_loads
from tsabench_hub.grid.psse.other_formats import naming_other_formats
from tsabench_hub.grid.psse.records import ISOLATED_BUS, LOAD_BUS, RawRecord
from tsabench_hub.grid.psse.sections import RawFile, read_sections
from tsabench_hub.grid.psse.stand_ins import with_stand_ins
from tsabench_hub.grid.psse.swing import swing_unit
from tsabench_hub.grid.psse.ties import THRESHOLD_PU, level_ties
from tsabench_hub.grid.psse.units import (
    Unit,
    behind_step_up,
    follows_droop,
    read_unit,
    to_generators,
)
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.progress import say

Name = TypeVar("Name")
_FIRST_STAR_BUS, _FIRST_TERMINAL_BUS = 1_000_001, 2_000_001  # Above any that a file can give.


def read_raw(path: Path) -> Grid:
    """The equipment that is in service. `Grid.departures` lists what had to be changed."""
    with naming_other_formats(path, "raw"):
        file = read_sections(path)
    case = _Case(path, file, set())
    grid = case.grid()
    if ignored := case.ignored_units(grid):
        case = _Case(path, file, ignored)
        grid = case.grid()
    for note in case.notes:
        say(note)
    return grid


class _Case:
    """A file's equipment in service, on its way to a grid."""

    def __init__(self, path: Path, file: RawFile, ignored: set[RawRecord]) -> None:
        self.path, self.file, self.sections = path, file, file.sections
        self.base_mva = file.header.positive("SBASE", 100)
        self.every_bus = _unique("bus", [(bus.bus("I"), bus) for bus in file.sections["bus"]])
        self.buses = {n: bus for n, bus in self.every_bus.items() if bus.bus_type != ISOLATED_BUS}
        self.stars: dict[int, RawRecord] = {}
        self.departures: list[Departure] = []
        self.notes: list[str] = []
        self.units, self.branches = self._units(ignored), self._branches()
        # Version 23 has each load in the record of its bus.
        self.loads = self._running("load", "I")
        self.loads += [bus for bus in self.buses.values() if bus.pair("PL", "QL")]

    def grid(self) -> Grid:
        header, base_mva = self.file.header, self.base_mva
        every_unit = _unique("generator", [(u.unit, u) for u in self.sections["generator"]])
        left_out = self._keep_largest_island()
        swing, departures = swing_unit(self.units, self.buses, base_mva)
        stored = {n: _stored_voltage(record) for n, record in (self.buses | self.stars).items()}
        self._add_step_ups(stored)
        position = {number: k for k, number in enumerate(stored)}
        loads = to_loads(self.loads, self.buses, position, base_mva)
        magnitude, angle = np.array(list(stored.values())).T.copy()
        grid = Grid(
            name=self.path.stem,
            raw=self.path,
            base_mva=base_mva,
            frequency_hz=header.positive("BASFRQ", 60) if header.number("BASFRQ") else 60.0,
            swing_bus=position[self.units[swing].bus],
            buses=Buses(
                number=np.array(list(stored)),
                voltage_pu=magnitude,
                angle_rad=angle,
                shunt_pu=self._shunts(position) / complex(base_mva),
                load_pu=loads.by_bus(len(position)),
            ),
            loads=loads,
            generators=to_generators(self.units, self.buses, position, base_mva),
            branches=to_branches(self.branches, position),
            idle_units=frozenset(every_unit) - {unit.record.unit for unit in self.units} | left_out,
            departures=(*self.departures, *departures),
        )
        self._note(
            [self.units[k].record.line for k in level_ties(grid)],
            "another generator holds the same voltage at another VS, and that one is used.",
        )
        return with_stand_ins(grid, self.file, self.every_bus)

    def ignored_units(self, grid: Grid) -> set[RawRecord]:
        """The units on type 1 buses that the stored solution leaves out, as PSS/E's does."""
        plants: dict[int, list[RawRecord]] = defaultdict(list)
        for record in (unit.record for unit in self.units):
            if self.buses[record.bus("I")].bus_type == LOAD_BUS:
                plants[grid.find_bus(record.bus("I"))].append(record)
        if not plants or not np.ptp(grid.buses.angle_rad):
            return set()
        node, lacking, tolerance = stored_balance(grid)
        ignored = set()
        for bus, records in plants.items():
            output = sum(record.pair("PG", "QG") for record in records) / self.base_mva
            if abs(lacking[node[bus]] + output) < min(tolerance[node[bus]], abs(output) / 10):
                ignored.update(records)
        return ignored

    def _note(self, lines: list[int], text: str) -> None:
        if lines:
            self.notes.append(f"{self.path}, line {examples(sorted(set(lines)))}: {text}")

    def _known(self, record: RawRecord, kind: str, field: str) -> int:
        if (bus := record.bus(field)) not in self.every_bus:
            raise self.file.unknown_bus(record, kind, bus)
        return bus

    def _running(self, section: str, *ends: str) -> list[RawRecord]:
        return [
            record
            for record in self.sections[section]
            if {self._known(record, section, end) for end in ends} <= self.buses.keys()
            and record.in_service
        ]

    def _units(self, ignored: set[RawRecord]) -> list[Unit]:
        for record in self.sections["generator"]:
            record.code("STATUS", 0, 1)
        records = [record for record in self._running("generator", "I") if record not in ignored]
        self._note(
            [record.line for record in ignored],
            "the generator is on a type 1 bus and the case was solved without it, so it is out of "
            "service, as in PSS/E. To run it, make the bus type 2.",
        )
        droops = {d.text("NAME") for d in self.sections["voltage droop control"] if d.in_service}
        self._note(
            [r.line for r in records if r.number("IREG") and r.bus("IREG") not in self.every_bus],
            "IREG names a bus that the file does not have, so the generator regulates its own bus.",
        )
        self._note(
            [record.line for record in records if follows_droop(record, droops)],
            "in the power flow, a generator under voltage droop control keeps its stored output.",
        )
        return [read_unit(record, self.buses[record.bus("I")], droops) for record in records]

    def _branches(self) -> list[Section]:
        tables = Corrections(self.sections["impedance correction table"])
        base_kv = {number: bus.number("BASKV") for number, bus in self.buses.items()}
        adjustments = {
            (frozenset((each.bus("I"), each.bus("J"))), each.text("CKT")): each
            for each in self.sections["transformer adjustment"]
        }
        plain = self._running("branch", "I", "J") + self._running("switching device", "I", "J")
        branches = [self._tied(line(record, adjustments, tables)) for record in plain]
        for record in self.sections["transformer"]:
            ends = {self._known(record, "transformer", end) for end in "IJ"}
            if record.in_service and record.number("K"):
                self._known(record, "transformer", "K")
                self.stars[star := _FIRST_STAR_BUS + len(self.stars)] = record
                branches += three_windings(record, star, base_kv, self.base_mva, tables)
            elif record.in_service and ends <= self.buses.keys():
                branches.append(two_windings(record, base_kv, self.base_mva, tables))
        if not branches:
            raise TsabenchError(f"{self.path}: there is no branch in service.")
        self._note(
            tables.unknown,
            "the file lacks the impedance correction table that is named, so none is applied.",
        )
        return self._with_distinct_circuits(branches)

    def _tied(self, branch: Section) -> Section:
        """PSS/E solves a tiny reactance as none, which shows as equal voltages at its ends."""
        impedance, ends = branch.impedance_pu, (branch.from_bus, branch.to_bus)
        tiny = not impedance.real and abs(impedance) <= THRESHOLD_PU and branch.tap == 1
        if tiny and len({_stored_voltage(self.buses[end]) for end in ends}) == 1:
            return branch._replace(impedance_pu=0)
        return branch

    def _with_distinct_circuits(self, branches: list[Section]) -> list[Section]:
        seen: Counter[tuple[int, int, str]] = Counter()
        repeated = []
        for k, branch in enumerate(branches):
            low, high = sorted((branch.from_bus, branch.to_bus))
            if low == high:
                raise branch.record.error(f"the branch has both ends at bus {low}.")
            seen[name := (low, high, branch.circuit)] += 1
            if seen[name] > 1:
                branches[k] = branch._replace(circuit=f"{branch.circuit}#{seen[name]}")
                repeated.append(branch.record.line)
        self._note(
            repeated,
            "a parallel branch repeats a circuit id. Both are kept, and the second is CKT#2.",
        )
        return branches

    def _keep_largest_island(self) -> set[str]:
        """Drop the other islands. Returns the names by which dyr records refer to what they hold.

        Rotor angles in different islands cannot be compared. No island acts on another either,
        once the DC lines between them are held.
        """
        position = {number: k for k, number in enumerate(self.buses | self.stars)}
        ends = np.array([(position[b.from_bus], position[b.to_bus]) for b in self.branches])
        island = islands(len(position), ends[:, 0], ends[:, 1])
        size = np.bincount(island)
        live = [island[position[unit.bus]] for unit in self.units]
        if not live or size[largest := max(live, key=size.__getitem__)] == 1:
            raise TsabenchError(f"{self.path}: no running generator is connected to a branch.")
        outside = {number for number, k in position.items() if island[k] != largest}
        units = [unit for unit in self.units if unit.bus in outside]
        loads = [load for load in self.loads if load.bus("I") in outside]
        wired = {end for branch in self.branches for end in (branch.from_bus, branch.to_bus)}
        # A bus with nothing at it but shunts changes no result.
        used = wired | {unit.bus for unit in units} | {load.bus("I") for load in loads}
        lost = {n: bus for n, bus in self.buses.items() if n in outside and n in used}
        if units or loads:
            generation = sum(abs(unit.output.real) for unit in units)
            demand = sum(abs(sum(load_parts(load)).real) for load in loads)
            self.departures.append(
                Departure(
                    "islands",
                    "Buses with no AC path to the largest island",
                    tuple(f"bus {n} on line {bus.line}" for n, bus in lost.items()),
                    max(generation, demand),
                    f"Simulate the largest island alone, without their {len(units)} generators "
                    f"({generation:,.0f} MW) and {demand:,.0f} MW of load.",
                )
            )
        else:
            self._note(
                [bus.line for bus in lost.values()],
                "the bus is left out, since it has no path to any generator or load.",
            )
        self.buses = {n: bus for n, bus in self.buses.items() if n not in outside}
        self.stars = {n: star for n, star in self.stars.items() if n not in outside}
        self.branches = [branch for branch in self.branches if branch.from_bus not in outside]
        self.units = [unit for unit in self.units if unit.bus not in outside]
        self.loads = [load for load in self.loads if load.bus("I") not in outside]
        return {name for load in loads for name in (load.unit, f"{load.bus('I')}:*")}

    def _add_step_ups(self, stored: dict[int, tuple[float, float]]) -> None:
        """Give each unit whose record holds a transformer a bus of its own."""
        behind = [k for k, unit in enumerate(self.units) if unit.record.pair("RT", "XT")]
        for terminals, k in enumerate(behind, _FIRST_TERMINAL_BUS):
            magnitude, angle = stored[self.units[k].bus]
            self.units[k], section, voltage = behind_step_up(
                self.units[k], terminals, magnitude, self.base_mva
            )
            self.branches.append(section)
            stored[terminals] = abs(voltage), angle + cmath.phase(voltage)

    def _shunts(self, position: dict[int, int]) -> np.ndarray:
        shunt = np.zeros(len(position), complex)
        switched = self._running("switched shunt", "I")
        for record in (*self.buses.values(), *self._running("fixed shunt", "I"), *switched):
            if (bus := record.bus("I")) in position:
                shunt[position[bus]] += record.pair("GL", "BL") + 1j * record.number("BINIT")
        return shunt


def _stored_voltage(record: RawRecord) -> tuple[float, float]:
    """The magnitude and the angle of a bus, or of a transformer's star point."""
    magnitude, angle = ("VM", "VA") if "VM" in record.fields else ("VMSTAR", "ANSTAR")
    return record.positive(magnitude, 1), math.radians(record.number(angle))


def _unique(kind: str, named: list[tuple[Name, RawRecord]]) -> dict[Name, RawRecord]:
    found: dict[Name, RawRecord] = {}
    for name, record in named:
        if found.setdefault(name, record) is not record:
            raise record.error(f"{kind} {name} was already given on line {found[name].line}.")
    return found
