"""Turns the records of a PSS/E raw file into a grid, and refuses what cannot be modelled."""

from collections import defaultdict
from pathlib import Path
from typing import TypeVar

import numpy as np

from tsabench_hub.grid.network import Buses, Generators, Grid, Loads
from tsabench_hub.grid.psse.branches import (
    TIE_X_PU,
    Section,
    line,
    three_windings,
    to_branches,
    two_windings,
)
from tsabench_hub.grid.psse.other_formats import naming_other_formats
from tsabench_hub.grid.psse.sections import RawFile, RawRecord, read_sections
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.progress import say

Name = TypeVar("Name")
_LOAD_BUS, _SWING_BUS, _ISOLATED_BUS = 1, 3, 4
_FIRST_STAR_BUS = 1_000_001  # Above any number that a file can give.
_NOT_MODELLED = (
    "two-terminal DC line",
    "VSC DC line",
    "multi-terminal DC line",
    "FACTS device",
    "GNE device",
    "induction machine",
)


def read_raw(path: Path) -> Grid:
    """The equipment that is in service in a file of version 30 to 35."""
    with naming_other_formats(path, "raw"):
        file = read_sections(path)
    return _grid(path, file)


def _grid(path: Path, file: RawFile) -> Grid:
    header, sections = file.header, file.sections
    base_mva = header.positive("SBASE", 100)
    every_bus = _unique("bus", [(record.bus("I"), record) for record in sections["bus"]])
    buses = {n: bus for n, bus in every_bus.items() if _bus_type(bus) != _ISOLATED_BUS}

    def check_bus(record: RawRecord, kind: str, field: str) -> None:
        if record.bus(field) not in every_bus:
            raise file.unknown_bus(record, kind, record.bus(field))

    def running(section: str, *ends: str) -> list[RawRecord]:
        for record in sections[section]:
            for end in ends:
                check_bus(record, section, end)
        return [
            record
            for record in sections[section]
            if record.in_service and all(record.bus(end) in buses for end in ends)
        ]

    units = running("generator", "I")
    _refuse_unsupported(path, sections, buses, units)
    base_kv = {number: bus.number("BASKV") for number, bus in buses.items()}
    branches = [*map(line, running("branch", "I", "J") + running("switching device", "I", "J"))]
    running("transformer", "I", "J")
    stars: dict[int, RawRecord] = {}
    for record in (record for record in sections["transformer"] if record.in_service):
        if record.number("K"):
            check_bus(record, "transformer", "K")
            stars[star := _FIRST_STAR_BUS + len(stars)] = record
            branches += three_windings(record, star, base_kv, base_mva)
        elif record.bus("I") in buses and record.bus("J") in buses:
            branches.append(two_windings(record, base_kv, base_mva))
    _check_names(branches)
    # A bus with nothing at it but shunts changes no result.
    used = {end for branch in branches for end in (branch.from_bus, branch.to_bus)}
    used |= {record.bus("I") for record in units + running("load", "I")}
    buses = {number: record for number, record in (buses | stars).items() if number in used}
    position = {number: k for k, number in enumerate(buses)}
    swing = [n for n, bus in buses.items() if _bus_type(bus) == _SWING_BUS]
    if not swing or all(unit.bus("I") != swing[0] for unit in units):
        raise TsabenchError(f"{path}: there is no swing bus (type 3) with a running generator.")
    if not branches:
        raise TsabenchError(f"{path}: there is no branch in service.")

    shunt = np.array([bus.pair("GL", "BL") for bus in buses.values()])
    for record in running("fixed shunt", "I") + running("switched shunt", "I"):
        if record.bus("I") in position:
            shunt[position[record.bus("I")]] += record.pair("GL", "BL") + 1j * record.number(
                "BINIT"
            )
    loads = _loads(running("load", "I"), buses, position, base_mva)

    every_unit = _unique("generator", [(_unit_name(u), u) for u in sections["generator"]])
    grid = Grid(
        name=path.stem,
        raw=path,
        base_mva=base_mva,
        frequency_hz=header.positive("BASFRQ", 60) if header.number("BASFRQ") else 60.0,
        swing_bus=position[swing[0]],
        buses=Buses(
            number=np.array(list(buses)),
            voltage_pu=np.array(
                [b.positive("VMSTAR", b.positive("VM", 1)) for b in buses.values()]
            ),
            angle_rad=np.radians([b.number("VA") + b.number("ANSTAR") for b in buses.values()]),
            shunt_pu=shunt / complex(base_mva),
            load_pu=loads.by_bus(len(buses)),
        ),
        loads=loads,
        generators=_generators(units, position, swing[0], base_mva),
        branches=to_branches(branches, position),
        idle_units=frozenset(every_unit) - {_unit_name(unit) for unit in units},
    )
    _level_ties(grid)
    if cut_off := grid.cut_off_buses():
        raise TsabenchError(f"{path}: bus {examples(cut_off, 8)} is not connected to the rest.")
    if astray := [u.line for u in units if u.number("IREG") and u.bus("IREG") not in every_bus]:
        say(
            f"{path}, line {examples(astray)}: IREG names a bus that the file does not have, "
            "so the generator regulates its own bus."
        )
    return grid


def _level_ties(grid: Grid) -> None:
    """Start both ends of a tie at one voltage. Newton's method cannot cross a large step there."""
    buses, branches = grid.buses, grid.branches
    for k in np.flatnonzero(np.abs(branches.impedance_pu) <= TIE_X_PU):
        start, end, tap = branches.from_bus[k], branches.to_bus[k], branches.tap[k]
        buses.voltage_pu[end] = buses.voltage_pu[start] / abs(tap)
        buses.angle_rad[end] = buses.angle_rad[start] - np.angle(tap)


def _bus_type(bus: RawRecord) -> int:
    """IDE. A minus sign only marks a plant at its reactive limit."""
    if abs(code := bus.number("IDE", _LOAD_BUS)) not in range(_LOAD_BUS, _ISOLATED_BUS + 1):
        raise bus.error(
            f"the bus type IDE must be from 1 to 4, not {code:g}. Does the name need quotes?"
        )
    return int(abs(code))


def _unit_name(unit: RawRecord) -> str:
    return f"{unit.bus('I')}:{unit.text('ID')}"


def _unique(kind: str, named: list[tuple[Name, RawRecord]]) -> dict[Name, RawRecord]:
    found: dict[Name, RawRecord] = {}
    for name, record in named:
        if found.setdefault(name, record) is not record:
            raise record.error(f"{kind} {name} was already given on line {found[name].line}.")
    return found


def _refuse_unsupported(
    path: Path,
    sections: dict[str, list[RawRecord]],
    buses: dict[int, RawRecord],
    units: list[RawRecord],
) -> None:
    found: dict[str, list[int]] = defaultdict(list)

    def refuse(record: RawRecord, what: str, condition: object) -> None:
        if condition:
            found[what].append(record.line)

    for section in _NOT_MODELLED:
        for record in sections[section]:
            refuse(record, section, record.in_service)
    swings = [bus for bus in buses.values() if _bus_type(bus) == _SWING_BUS]
    for bus in swings[1:]:
        refuse(bus, "more than one swing bus", True)
    for unit in units:
        bus_type = _bus_type(buses[unit.bus("I")])
        refuse(unit, "generator on a type 1 bus", bus_type == _LOAD_BUS)
        refuse(unit, "step-up transformer in a generator record (RT, XT)", unit.pair("RT", "XT"))
        refuse(unit, "wind machine's reactive mode (WMOD 2 or 3)", unit.number("WMOD") > 1)
    for record in sections["transformer"]:
        corrected = any(record.number(f"TAB{winding}") for winding in (1, 2, 3))
        refuse(record, "impedance correction table", record.in_service and corrected)
    if found:
        listed = "".join(
            f"\n  {what}: {len(where)} (line {examples(where)})" for what, where in found.items()
        )
        raise TsabenchError(f"{path}: these would change the result and are not supported:{listed}")


def _loads(
    records: list[RawRecord], buses: dict[int, RawRecord], position: dict[int, int], base_mva: float
) -> Loads:
    def parts(load: RawRecord) -> tuple[complex, complex, complex]:
        behind = load.pair("DGENP", "DGENQ") if load.number("DGENF") else 0
        # YQ is a susceptance, negative for an inductive load, unlike QL and IQ.
        return (
            load.pair("PL", "QL") - behind,
            load.pair("IP", "IQ"),
            load.pair("YP", "YQ").conjugate(),
        )

    def group(name: str) -> np.ndarray:
        found = [r.number(name, buses[r.bus("I")].number(name, 1)) for r in records]
        return np.clip(found, 0, 1e9).astype(int)

    return Loads(
        bus=np.array([position[load.bus("I")] for load in records], int),
        load_id=tuple(load.text("ID") for load in records),
        area=group("AREA"),
        zone=group("ZONE"),
        owner=group("OWNER"),
        load_pu=np.array([parts(load) for load in records], complex).reshape(-1, 3) / base_mva,
        stands_in=np.zeros(len(records), bool),
    )


def _generators(
    units: list[RawRecord], position: dict[int, int], swing: int, base_mva: float
) -> Generators:
    def power(name: str, default: float) -> np.ndarray:
        return np.array([unit.number(name, default) for unit in units]) / base_mva

    def regulated(unit: RawRecord) -> int:
        """As in PSS/E, only a type 1 or 2 bus is regulated from afar."""
        remote = int(unit.number("IREG"))
        return position[remote if remote in position and remote != swing else unit.bus("I")]

    for unit in units:
        if unit.number("QT", 9999) < unit.number("QB", -9999):
            raise unit.error("the reactive limit QT is below QB.")
    return Generators(
        bus=np.array([position[unit.bus("I")] for unit in units]),
        unit_id=tuple(unit.text("ID") for unit in units),
        p_pu=power("PG", 0),
        q_pu=power("QG", 0),
        p_min_pu=power("PB", -9999),
        p_max_pu=power("PT", 9999),
        q_min_pu=power("QB", -9999),
        q_max_pu=power("QT", 9999),
        regulated_bus=np.array([regulated(unit) for unit in units]),
        regulation_share=np.array([max(unit.number("RMPCT", 100), 1e-3) for unit in units]),
        voltage_setpoint_pu=np.array([unit.positive("VS", 1) for unit in units]),
        mva=np.array([unit.positive("MBASE", base_mva) for unit in units]),
        source_impedance_pu=np.array([complex(u.number("ZR"), u.number("ZX", 1)) for u in units]),
    )


def _check_names(branches: list[Section]) -> None:
    names = []
    for record, *ends in (branch[:3] for branch in branches):
        if (low := min(ends)) == (high := max(ends)):
            raise record.error(f"the branch has both ends at bus {low}.")
        names.append((f"{low}-{high}-{record.text('CKT')}", record))
    _unique("branch", names)
