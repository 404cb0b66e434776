"""The generators of a raw file, with their reactive limits and step-up transformers."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.network import Generators
from tsabench_hub.grid.psse.branches import Section
from tsabench_hub.grid.psse.records import LOAD_BUS, SWING_BUS, RawRecord

_POWER_FACTOR_LIMITS, _FIXED_POWER_FACTOR, _INFEED = 2, 3, 4


class Unit(NamedTuple):
    """A running generator at its terminals, in MW and Mvar."""

    record: RawRecord
    bus: int
    output: complex
    q_min: float
    q_max: float


def read_unit(record: RawRecord, bus: RawRecord, droops: set[str]) -> Unit:
    """A unit that regulates no voltage has both its reactive limits at its output."""
    output, mode = record.pair("PG", "QG"), record.code("WMOD", 0, _INFEED)
    low, high = record.number("QB", -9999), record.number("QT", 9999)
    if mode in (_POWER_FACTOR_LIMITS, _FIXED_POWER_FACTOR):
        reactive = reactive_at(record, output.real, "WPF")
        low, high = -abs(reactive), abs(reactive)
        if mode == _FIXED_POWER_FACTOR:
            output = complex(output.real, reactive)
    if mode >= _FIXED_POWER_FACTOR or bus.bus_type == LOAD_BUS or follows_droop(record, droops):
        low = high = output.imag
    if high < low:
        raise record.error("the reactive limit QT is below QB.")
    return Unit(record, record.bus("I"), output, low, high)


def follows_droop(record: RawRecord, droops: set[str]) -> bool:
    """Whether a generator names one of these voltage droop controls."""
    return record.fields.get("DROOP", "").upper() in droops


def reactive_at(record: RawRecord, active: float, field: str) -> float:
    """The reactive power at the power factor in `field`, whose sign turns it round."""
    if not 0 < abs(factor := record.number(field, 1)) <= 1:
        raise record.error(f"{field} must be a power factor, not {factor:g}.")
    return active * math.sqrt(1 - factor**2) / factor


def behind_step_up(
    unit: Unit, terminals: int, voltage_pu: float, base_mva: float
) -> tuple[Unit, Section, complex]:
    """The unit moved to the new bus `terminals`, its transformer, and that bus's voltage.

    That voltage's angle is counted from the grid's side. The file gives the output and its limits
    there too, so the losses are added.
    """
    record = unit.record
    tap = record.positive("GTAP", 1)
    impedance = record.pair("RT", "XT") * base_mva / record.positive("MBASE", base_mva)
    inner = voltage_pu / tap

    def with_losses(q: float) -> complex:
        power = complex(unit.output.real, q)
        return power + impedance * abs(power / inner) ** 2 / base_mva

    output = with_losses(unit.output.imag)
    # Far from its rating, a limit such as -9999 means none, and the losses would turn it round.
    low, high = (
        with_losses(q).imag
        if abs(q * impedance) < base_mva / 4
        else q + output.imag - unit.output.imag
        for q in (unit.q_min, unit.q_max)
    )
    voltage = inner + impedance * (unit.output / base_mva / inner).conjugate()
    if cmath.isclose(voltage, 0, abs_tol=1e-3):
        raise record.error("the step-up transformer (RT, XT) cannot carry the stored output.")
    section = Section(record, unit.bus, terminals, record.text("ID"), impedance, tap)
    return Unit(record, terminals, output, min(low, high), max(low, high)), section, voltage


def to_generators(
    units: list[Unit], buses: dict[int, RawRecord], position: dict[int, int], base_mva: float
) -> Generators:
    """The units as arrays."""
    records = [unit.record for unit in units]

    def regulated(record: RawRecord) -> int:
        """As in PSS/E, only a type 1 or 2 bus is regulated from afar."""
        remote = int(record.number("IREG"))
        valid = remote in position and remote in buses and buses[remote].bus_type != SWING_BUS
        return position[remote if valid else record.bus("I")]

    return Generators(
        bus=np.array([position[unit.bus] for unit in units]),
        named_bus=np.array([record.bus("I") for record in records]),
        unit_id=tuple(record.text("ID") for record in records),
        p_pu=np.array([unit.output.real for unit in units]) / base_mva,
        q_pu=np.array([unit.output.imag for unit in units]) / base_mva,
        p_min_pu=np.array([record.number("PB", -9999) for record in records]) / base_mva,
        p_max_pu=np.array([record.number("PT", 9999) for record in records]) / base_mva,
        q_min_pu=np.array([unit.q_min for unit in units]) / base_mva,
        q_max_pu=np.array([unit.q_max for unit in units]) / base_mva,
        regulated_bus=np.array([regulated(record) for record in records]),
        regulation_share=np.array([max(record.number("RMPCT", 100), 1e-3) for record in records]),
        voltage_setpoint_pu=np.array([record.positive("VS", 1) for record in records]),
        mva=np.array([record.positive("MBASE", base_mva) for record in records]),
        source_impedance_pu=np.array([complex(r.number("ZR"), r.number("ZX", 1)) for r in records]),
    )
