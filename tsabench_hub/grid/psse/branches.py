"""Lines, switches and transformers of a raw file, as pi sections on the system base."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.network import TIE_X_PU, Branches
from tsabench_hub.grid.psse.corrections import Corrections
from tsabench_hub.grid.psse.records import RawRecord

_WINDING_OUT_OF_SERVICE = {4: 1, 2: 2, 3: 3}


class Section(NamedTuple):
    """One branch, between bus numbers."""

    record: RawRecord
    from_bus: int
    to_bus: int
    circuit: str
    impedance_pu: complex
    tap: complex = 1
    from_shunt_pu: complex = 0
    is_line: bool = False


def line(
    record: RawRecord, adjustments: dict[tuple[frozenset[int], str], RawRecord], tables: Corrections
) -> Section:
    """A line, a switching device, or up to version 26 a transformer, which has a RATIO.

    Only a line with an impedance can be faulted in a dataset.
    """
    start, end, circuit = record.bus("I"), record.bus("J"), record.text("CKT")
    switch, ratio, angle = "R" not in record.fields, record.number("RATIO"), record.number("ANGLE")
    impedance = complex(record.number("R"), record.number("X", 0.0 if switch else None))
    shunt = record.pair("GI", "BI")
    if "." in record.fields.get("LEN", "") and record.number("FLAG"):
        raise record.error("the flag between STAT and MET is set, which is not supported.")
    if not ratio and not angle:
        is_line = not switch and impedance != 0
        return Section(record, start, end, circuit, impedance, 1, shunt, is_line)
    ratio = record.positive("RATIO", 1) if ratio else 1
    if adjustment := adjustments.get((frozenset((start, end)), circuit)):
        impedance *= tables.factor(adjustment, 1, ratio, angle)
    tap = cmath.rect(ratio, math.radians(angle))
    return Section(record, start, end, circuit, impedance, tap, shunt)


def two_windings(
    record: RawRecord, base_kv: dict[int, float], base_mva: float, tables: Corrections
) -> Section:
    """PSS/E has a ratio on each side of the impedance. The second is moved to the first side."""
    start, end = record.bus("I"), record.bus("J")
    first, second = _ratio(record, 1, base_kv[start]), abs(_ratio(record, 2, base_kv[end]))
    impedance = _impedance(record, "12", base_mva) * second**2
    impedance *= _correction(record, 1, base_kv[start], tables)
    shunt = _magnetising(record, base_kv[start], base_mva)
    return Section(record, start, end, record.text("CKT"), impedance, first / second, shunt)


def three_windings(
    record: RawRecord, star: int, base_kv: dict[int, float], base_mva: float, tables: Corrections
) -> list[Section]:
    """A leg to the bus `star` for each winding that is in service at a bus in `base_kv`."""
    buses = [record.bus(end) for end in "IJK"]
    factors = np.array(
        [
            _correction(record, winding, base_kv[bus], tables) if bus in base_kv else 1
            for winding, bus in enumerate(buses, 1)
        ]
    )
    between = np.array([_impedance(record, pair, base_mva) for pair in ("12", "23", "31")])
    # ZCOD says whether the tables scale the impedances between the buses, or those of the legs.
    before, after = (factors, 1) if record.code("ZCOD", 0, 1) else (1, factors)
    z12, z23, z31 = between * before
    legs = np.array([z12 + z31 - z23, z12 + z23 - z31, z23 + z31 - z12]) / 2 * after
    sections = []
    for winding, (bus, leg) in enumerate(zip(buses, legs.tolist(), strict=True), 1):
        if bus in base_kv and winding != _WINDING_OUT_OF_SERVICE.get(int(record.number("STATUS"))):
            shunt = _magnetising(record, base_kv[bus], base_mva) if winding == 1 else 0
            ratio = _ratio(record, winding, base_kv[bus])
            sections.append(Section(record, bus, star, record.text("CKT"), leg, ratio, shunt))
    return sections


def to_branches(sections: list[Section], position: dict[int, int]) -> Branches:
    """The sections as arrays."""
    impedance = np.array([section.impedance_pu for section in sections], complex)
    return Branches(
        from_bus=np.array([position[section.from_bus] for section in sections]),
        to_bus=np.array([position[section.to_bus] for section in sections]),
        circuit=tuple(section.circuit for section in sections),
        impedance_pu=np.where(np.abs(impedance) < TIE_X_PU, 1j * TIE_X_PU, impedance),
        charging_pu=np.array([section.record.number("B") for section in sections]),
        tap=np.array([section.tap for section in sections], complex),
        from_shunt_pu=np.array([section.from_shunt_pu for section in sections], complex),
        to_shunt_pu=np.array([section.record.pair("GJ", "BJ") for section in sections]),
        is_line=np.array([section.is_line for section in sections]),
        closed=np.ones(len(sections), bool),
    )


def _correction(record: RawRecord, winding: int, bus_kv: float, tables: Corrections) -> complex:
    if not record.number(f"TAB{winding}"):
        return 1
    ratio = abs(_ratio(record, winding, bus_kv)) / _rating(record, winding, bus_kv)
    return tables.factor(record, winding, ratio, record.number(f"ANG{winding}"))


def _in_bus_base(record: RawRecord, kv: float, bus_kv: float) -> float:
    if min(kv, bus_kv) <= 0:
        raise record.error("a winding's voltage in kV needs it and its bus's BASKV above zero.")
    return kv / bus_kv


def _rating(record: RawRecord, winding: int, bus_kv: float) -> float:
    """A winding's nominal voltage, in per unit of its bus's."""
    rated_kv = record.number(f"NOMV{winding}")
    return _in_bus_base(record, rated_kv, bus_kv) if rated_kv else 1.0


def _ratio(record: RawRecord, winding: int, bus_kv: float) -> complex:
    """CW gives it per unit of the bus's voltage, in kV, or per unit of the winding's."""
    code, name = record.code("CW", 1, 3), f"WINDV{winding}"
    if code == 2:
        ratio = _in_bus_base(record, record.number(name, bus_kv), bus_kv)
    else:
        ratio = record.positive(name, 1) * (_rating(record, winding, bus_kv) if code == 3 else 1)
    return cmath.rect(ratio, math.radians(record.number(f"ANG{winding}")))


def _impedance(record: RawRecord, pair: str, base_mva: float) -> complex:
    """CZ gives it on the system base, on the winding's, or as the load loss in W and |Z|."""
    code = record.code("CZ", 1, 3)
    given = complex(record.number(f"R{pair}"), record.number(f"X{pair}", None))
    own_mva = base_mva if code == 1 else record.positive(f"SBASE{pair}", base_mva)
    if code == 3:
        given = _from_loss(record, given.real / 1e6 / own_mva, given.imag)
    return given * base_mva / own_mva


def _magnetising(record: RawRecord, bus_kv: float, base_mva: float) -> complex:
    """CM gives it on the system base, or as the no-load loss in W and the exciting current."""
    given = record.pair("MAG1", "MAG2")
    if record.code("CM", 1, 2) == 1 or not given:
        return given
    own_mva = record.positive("SBASE12", base_mva)
    own = _from_loss(record, given.real / 1e6 / own_mva, given.imag).conjugate()
    return own * own_mva / base_mva / _rating(record, 1, bus_kv) ** 2


def _from_loss(record: RawRecord, real: float, magnitude: float) -> complex:
    if abs(real) > magnitude:
        raise record.error("the loss in W is more than the given magnitude allows.")
    return complex(real, math.sqrt((magnitude - real) * (magnitude + real)))
