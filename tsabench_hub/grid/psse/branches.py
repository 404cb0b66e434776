"""Lines, switches and transformers of a raw file, as pi sections on the system base."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.network import Branches
from tsabench_hub.grid.psse.sections import RawRecord

TIE_X_PU = 1e-6
"""Stands in for an impedance of zero. At 1,000 MW it turns the angle by 0.0006 degrees."""
_WINDING_OUT_OF_SERVICE = {4: 1, 2: 2, 3: 3}


class Section(NamedTuple):
    """One branch, between bus numbers."""

    record: RawRecord
    from_bus: int
    to_bus: int
    impedance_pu: complex
    tap: complex = 1
    from_shunt_pu: complex = 0
    is_line: bool = False


def line(record: RawRecord) -> Section:
    """A line or a switching device. Only a line with an impedance can be faulted in a dataset."""
    switch = "R" not in record.fields
    impedance = complex(record.number("R"), record.number("X", 0.0 if switch else None))
    is_line = not switch and impedance != 0
    return Section(
        record, record.bus("I"), record.bus("J"), impedance, 1, record.pair("GI", "BI"), is_line
    )


def two_windings(record: RawRecord, base_kv: dict[int, float], base_mva: float) -> Section:
    """PSS/E has a ratio on each side of the impedance. The second is moved to the first side."""
    first, second = (_ratio(record, k, base_kv[record.bus(end)]) for k, end in ((1, "I"), (2, "J")))
    impedance = _impedance(record, "12", base_mva) * abs(second) ** 2
    shunt = _magnetising(record, base_kv[record.bus("I")], base_mva)
    return Section(record, record.bus("I"), record.bus("J"), impedance, first / abs(second), shunt)


def three_windings(
    record: RawRecord, star: int, base_kv: dict[int, float], base_mva: float
) -> list[Section]:
    """A leg to the bus `star` for each winding that is in service at a bus in `base_kv`."""
    z12, z23, z31 = (_impedance(record, pair, base_mva) for pair in ("12", "23", "31"))
    legs = {"I": z12 + z31 - z23, "J": z12 + z23 - z31, "K": z23 + z31 - z12}
    sections = []
    for winding, (end, twice) in enumerate(legs.items(), 1):
        bus = record.bus(end)
        if bus in base_kv and winding != _WINDING_OUT_OF_SERVICE.get(int(record.number("STATUS"))):
            shunt = _magnetising(record, base_kv[bus], base_mva) if winding == 1 else 0
            sections.append(
                Section(record, bus, star, twice / 2, _ratio(record, winding, base_kv[bus]), shunt)
            )
    return sections


def to_branches(sections: list[Section], position: dict[int, int]) -> Branches:
    """The sections as arrays."""
    impedance = np.array([section.impedance_pu for section in sections], complex)
    return Branches(
        from_bus=np.array([position[section.from_bus] for section in sections]),
        to_bus=np.array([position[section.to_bus] for section in sections]),
        circuit=tuple(section.record.text("CKT") for section in sections),
        impedance_pu=np.where(np.abs(impedance) < TIE_X_PU, 1j * TIE_X_PU, impedance),
        charging_pu=np.array([section.record.number("B") for section in sections]),
        tap=np.array([section.tap for section in sections], complex),
        from_shunt_pu=np.array([section.from_shunt_pu for section in sections], complex),
        to_shunt_pu=np.array([section.record.pair("GJ", "BJ") for section in sections]),
        is_line=np.array([section.is_line for section in sections]),
        closed=np.ones(len(sections), bool),
    )


def _code(record: RawRecord, name: str, most: int) -> int:
    if (code := record.number(name, 1)) not in range(1, most + 1):
        raise record.error(f"{name} must be from 1 to {most}, not {code:g}.")
    return int(code)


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
    code, name = _code(record, "CW", 3), f"WINDV{winding}"
    if code == 2:
        ratio = _in_bus_base(record, record.number(name, bus_kv), bus_kv)
    else:
        ratio = record.positive(name, 1) * (_rating(record, winding, bus_kv) if code == 3 else 1)
    return cmath.rect(ratio, math.radians(record.number(f"ANG{winding}")))


def _impedance(record: RawRecord, pair: str, base_mva: float) -> complex:
    """CZ gives it on the system base, on the winding's, or as the load loss in W and |Z|."""
    code = _code(record, "CZ", 3)
    given = complex(record.number(f"R{pair}"), record.number(f"X{pair}", None))
    own_mva = base_mva if code == 1 else record.positive(f"SBASE{pair}", base_mva)
    if code == 3:
        given = _from_loss(record, given.real / 1e6 / own_mva, given.imag)
    return given * base_mva / own_mva


def _magnetising(record: RawRecord, bus_kv: float, base_mva: float) -> complex:
    """CM gives it on the system base, or as the no-load loss in W and the exciting current."""
    given = record.pair("MAG1", "MAG2")
    if _code(record, "CM", 2) == 1 or not given:
        return given
    own_mva = record.positive("SBASE12", base_mva)
    own = _from_loss(record, given.real / 1e6 / own_mva, given.imag).conjugate()
    return own * own_mva / base_mva / _rating(record, 1, bus_kv) ** 2


def _from_loss(record: RawRecord, real: float, magnitude: float) -> complex:
    if abs(real) > magnitude:
        raise record.error("the loss in W is more than the given magnitude allows.")
    return complex(real, math.sqrt((magnitude - real) * (magnitude + real)))
