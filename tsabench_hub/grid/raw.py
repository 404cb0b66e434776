"""Turns the records of a PSS/E raw file into a grid, and refuses what cannot be modelled."""

import cmath
import math
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

import numpy as np

from tsabench_hub.errors import TsabenchError, examples
from tsabench_hub.grid.network import Branches, Buses, Generators, Grid
from tsabench_hub.grid.raw_records import Record, read_sections

Name = TypeVar("Name")
_LOAD_BUS, _SWING_BUS, _ISOLATED_BUS = 1, 3, 4
_NOT_MODELLED = (
    "two-terminal DC line",
    "VSC DC line",
    "multi-terminal DC line",
    "FACTS device",
    "GNE device",
    "induction machine",
)


def read_raw(path: Path) -> Grid:
    """The equipment that is in service in a version 32 or 33 file."""
    header, sections = read_sections(path)
    base_mva = header.positive("SBASE", 100)
    every_bus = _unique("bus", [(record.bus("I"), record) for record in sections["bus"]])
    buses = {n: bus for n, bus in every_bus.items() if bus.number("IDE", 1) != _ISOLATED_BUS}
    position = {number: k for k, number in enumerate(buses)}

    def running(section: str, *ends: str) -> list[Record]:
        for record in sections[section]:
            for end in ends:
                if record.bus(end) not in every_bus:
                    raise record.error(f"the {section} is at unknown bus {record.bus(end)}.")
        return [
            record
            for record in sections[section]
            if record.in_service and all(record.bus(end) in buses for end in ends)
        ]

    units = running("generator", "I")
    lines, transformers = running("branch", "I", "J"), running("transformer", "I", "J")
    _refuse_unsupported(path, sections, buses, units, lines, transformers)
    swing = [n for n, bus in buses.items() if bus.number("IDE", 1) == _SWING_BUS]
    if not swing or all(unit.bus("I") != swing[0] for unit in units):
        raise TsabenchError(f"{path}: there is no swing bus (type 3) with a running generator.")
    if not lines + transformers:
        raise TsabenchError(f"{path}: there is no branch in service.")

    shunt = np.zeros(len(buses), complex)
    for record in running("fixed shunt", "I"):
        shunt[position[record.bus("I")]] += record.pair("GL", "BL")
    for record in running("switched shunt", "I"):
        shunt[position[record.bus("I")]] += 1j * record.number("BINIT")
    load = np.zeros((len(buses), 3), complex)
    for record in running("load", "I"):
        # YQ is a susceptance, negative for an inductive load, unlike QL and IQ.
        impedance = record.pair("YP", "YQ").conjugate()
        load[position[record.bus("I")]] += (
            record.pair("PL", "QL"),
            record.pair("IP", "IQ"),
            impedance,
        )

    every_unit = _unique("generator", [(_unit_name(u), u) for u in sections["generator"]])
    grid = Grid(
        name=path.stem,
        raw=path,
        base_mva=base_mva,
        frequency_hz=header.positive("BASFRQ", 60) if header.number("BASFRQ") else 60.0,
        swing_bus=position[swing[0]],
        buses=Buses(
            number=np.array(list(buses)),
            voltage_pu=np.array([bus.positive("VM", 1) for bus in buses.values()]),
            angle_rad=np.radians([bus.number("VA") for bus in buses.values()]),
            shunt_pu=shunt / complex(base_mva),
            load_pu=load / complex(base_mva),
        ),
        generators=_generators(units, position, base_mva),
        branches=_branches(lines, transformers, position, base_mva),
        idle_units=frozenset(every_unit) - {_unit_name(unit) for unit in units},
    )
    if cut_off := grid.cut_off_buses():
        raise TsabenchError(f"{path}: bus {examples(cut_off, 8)} is not connected to the rest.")
    return grid


def _unit_name(unit: Record) -> str:
    return f"{unit.bus('I')}:{unit.text('ID')}"


def _unique(kind: str, named: list[tuple[Name, Record]]) -> dict[Name, Record]:
    found: dict[Name, Record] = {}
    for name, record in named:
        if found.setdefault(name, record) is not record:
            raise record.error(f"{kind} {name} was already given on line {found[name].line}.")
    return found


def _refuse_unsupported(
    path: Path,
    sections: dict[str, list[Record]],
    buses: dict[int, Record],
    units: list[Record],
    lines: list[Record],
    transformers: list[Record],
) -> None:
    found: dict[str, list[int]] = defaultdict(list)

    def refuse(record: Record, what: str, condition: object) -> None:
        if condition:
            found[what].append(record.line)

    for section in _NOT_MODELLED:
        for record in sections[section]:
            refuse(record, section, record.in_service)
    swings = [bus for bus in buses.values() if bus.number("IDE", 1) == _SWING_BUS]
    for bus in swings[1:]:
        refuse(bus, "more than one swing bus", True)
    for unit in units:
        bus_type = buses[unit.bus("I")].number("IDE", 1)
        refuse(unit, "generator on a type 1 bus", bus_type == _LOAD_BUS)
        refuse(unit, "remote regulation (IREG)", unit.number("IREG") not in (0, unit.bus("I")))
        refuse(unit, "step-up transformer in a generator record (RT, XT)", unit.pair("RT", "XT"))
        refuse(unit, "wind machine's reactive mode (WMOD 2 or 3)", unit.number("WMOD") > 1)
    for branch in lines + transformers:
        refuse(branch, "zero-impedance branch", branch.pair("R", "X") == 0)
    for record in sections["transformer"]:
        refuse(record, "three-winding transformer", record.in_service and record.number("K"))
    for record in transformers:
        if record.number("K"):
            continue
        rated_as_bus = record.number("NOMV1") in (0, buses[record.bus("I")].number("BASKV"))
        code = record.number("CZ", 1)
        refuse(record, "winding code CW other than 1", record.number("CW", 1) != 1)
        refuse(record, "impedance code CZ = 3", code not in (1, 2))
        refuse(record, "CZ = 2 with NOMV1 unlike the bus's", code == 2 and not rated_as_bus)
        refuse(record, "CM = 2", record.number("CM", 1) != 1 and record.pair("MAG1", "MAG2"))
        refuse(record, "impedance correction (TAB1)", record.number("TAB1"))
    if found:
        listed = "".join(
            f"\n  {what}: {len(where)} (line {examples(where)})" for what, where in found.items()
        )
        raise TsabenchError(f"{path}: these would change the result and are not supported:{listed}")


def _generators(units: list[Record], position: dict[int, int], base_mva: float) -> Generators:
    def power(name: str, default: float) -> np.ndarray:
        return np.array([unit.number(name, default) for unit in units]) / base_mva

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
        voltage_setpoint_pu=np.array([unit.positive("VS", 1) for unit in units]),
        mva=np.array([unit.positive("MBASE", base_mva) for unit in units]),
        source_impedance_pu=np.array([complex(u.number("ZR"), u.number("ZX", 1)) for u in units]),
    )


def _branches(
    lines: list[Record], transformers: list[Record], position: dict[int, int], base_mva: float
) -> Branches:
    records = lines + transformers
    names = []
    for record in records:
        low, high = sorted((record.bus("I"), record.bus("J")))
        if low == high:
            raise record.error(f"the branch has both ends at bus {low}.")
        names.append((f"{low}-{high}-{record.text('CKT')}", record))
    _unique("branch", names)

    # A field that a kind of record lacks takes its default, which leaves the value as it is.
    def impedance(record: Record) -> complex:
        own_mva = record.positive("SBASE", base_mva) if record.number("CZ") == 2 else base_mva
        return record.pair("R", "X") * base_mva / own_mva * record.positive("WINDV2", 1) ** 2

    def tap(record: Record) -> complex:
        ratio = record.positive("WINDV1", 1) / record.positive("WINDV2", 1)
        return cmath.rect(ratio, math.radians(record.number("ANG1")))

    return Branches(
        from_bus=np.array([position[record.bus("I")] for record in records]),
        to_bus=np.array([position[record.bus("J")] for record in records]),
        circuit=tuple(record.text("CKT") for record in records),
        impedance_pu=np.array([impedance(record) for record in records]),
        charging_pu=np.array([record.number("B") for record in records]),
        tap=np.array([tap(record) for record in records]),
        from_shunt_pu=np.array([r.pair("GI", "BI") + r.pair("MAG1", "MAG2") for r in records]),
        to_shunt_pu=np.array([record.pair("GJ", "BJ") for record in records]),
        is_line=np.arange(len(records)) < len(lines),
        closed=np.ones(len(records), bool),
    )
