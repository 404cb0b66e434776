"""What DC lines, FACTS devices and the like draw by their set-points, in MW and Mvar.

A raw file does not hold these powers. They are needed only if its voltages are not a solution.
"""

import math
from collections.abc import Callable

from tsabench_hub.grid.psse.records import RawRecord
from tsabench_hub.grid.psse.units import reactive_at

Draws = list[tuple[int, complex]]
"""A device's buses, each with the power that is drawn there."""
_AMPERES, _HOLDS_POWER, _HOLDS_POWER_FACTOR = 2, 2, 2
_TYPICAL_MVAR_PER_MW = 0.5


def two_terminal(line: RawRecord, voltage_pu: Callable[[int], float]) -> Draws:
    """SETVL is the power at the rectifier, or if negative at the inverter, or else the current."""
    order, scheduled_kv = line.number("SETVL"), abs(line.number("VSCHD"))
    ohm, compounding = line.number("RDC"), line.number("RCOMP")
    if not scheduled_kv:  # Other programs write a line with only its power.
        scheduled_kv, ohm, compounding = 1, 0, 0
    if line.number("MDC") == _AMPERES and line.positive("VSCHD", None):
        ka = abs(order) / 1000
    else:
        slope = (ohm if order > 0 else 0) - compounding
        root = math.sqrt(max(scheduled_kv**2 + 4 * slope * abs(order), 0))
        ka = 2 * abs(order) / (scheduled_kv + root)
    inverter_kv = scheduled_kv - compounding * ka
    rectifier, inverter = line.parts
    return [
        _commutated(rectifier, inverter_kv + ohm * ka, ka, voltage_pu),
        _commutated(inverter, inverter_kv, -ka, voltage_pu),
    ]


def multi_terminal(line: RawRecord, voltage_pu: Callable[[int], float]) -> Draws:
    """On each pole, the converter that holds the voltage takes the rest. Losses are left out."""
    draws = []
    for negative, field in ((False, "VCONV"), (True, "VCONVN")):
        pole = [each for each in line.parts if (each.number("CNVCOD") < 0) == negative]
        holder = next((each for each in pole if each.bus("I") == line.number(field)), None)
        kv = abs(holder.number("SETVL")) if holder else 0
        others = [each for each in pole if each is not holder]
        if not kv:
            if any(each.number("SETVL") for each in others):
                raise line.error(f"{field} must be the bus of a converter with a voltage SETVL.")
            draws += [(each.bus("I"), 0j) for each in pole]
        elif holder:
            scale = 1000 if line.number("MDC") == _AMPERES else kv
            currents = {each: each.number("SETVL") / scale for each in others}
            currents[holder] = -sum(currents.values())
            draws += [_commutated(each, kv, ka, voltage_pu) for each, ka in currents.items()]
    return draws


def _commutated(
    converter: RawRecord, kv: float, ka: float, voltage_pu: Callable[[int], float]
) -> tuple[int, complex]:
    """A line-commutated converter's power factor is its DC voltage over that at no load."""
    bus, bridges = converter.bus("I"), converter.number("BRIDGES")
    valve_kv = voltage_pu(bus) * converter.number("EBAS") * converter.number("TR", 1)
    if min(bridges, valve_kv, tap := converter.number("TAP", 1)) <= 0:
        return bus, _at_typical_power_factor(kv * ka)
    no_load_kv = 3 * math.sqrt(2) / math.pi * bridges * valve_kv / tap
    overlap_kv = 3 / math.pi * bridges * abs(converter.number("XC") * ka)
    # The tap would move to keep the firing or extinction angle within its range.
    least, most = sorted(math.cos(math.radians(converter.number(n))) for n in ("ANGMX", "ANGMN"))
    cosine = min(max((abs(kv) + overlap_kv) / no_load_kv, least), most)
    apparent = abs(ka) * (abs(kv) + overlap_kv) / max(cosine, 0.1)
    return bus, complex(kv * ka, math.sqrt(max(apparent**2 - (kv * ka) ** 2, 0)))


def voltage_source(line: RawRecord, _: Callable[[int], float]) -> Draws:
    """One converter feeds DCSET to the grid, and the other, which holds the voltage, draws it."""
    if not all(converter.number("TYPE") for converter in line.parts):
        return []
    holder, feeder = sorted(line.parts, key=lambda each: each.number("TYPE") == _HOLDS_POWER)
    fed = feeder.number("DCSET")
    ka = abs(fed) / holder.positive("DCSET", None)
    loss = line.number("RDC") * ka**2 + sum(
        max(each.number("ALOSS") + 1000 * ka * each.number("BLOSS"), each.number("MINLOSS")) / 1000
        for each in line.parts
    )
    draws = []
    for converter, drawn in ((feeder, -fed), (holder, fed + loss)):
        by_factor = converter.number("MODE", 1) == _HOLDS_POWER_FACTOR
        reactive = reactive_at(converter, drawn, "ACSET") if by_factor else 0
        draws.append((converter.bus("I"), complex(drawn, reactive)))
    return draws


def facts(device: RawRecord, _: Callable[[int], float]) -> Draws:
    """A series element delivers PDES and QDES to bus J. What a shunt element gives is unknown."""
    if not device.number("J"):
        return [(device.bus("I"), 0j)]
    delivered = device.pair("PDES", "QDES")
    return [(device.bus("I"), delivered), (device.bus("J"), -delivered)]


def induction_machine(machine: RawRecord, _: Callable[[int], float]) -> Draws:
    """PSET, at a typical power factor."""
    return [(machine.bus("I"), _at_typical_power_factor(machine.number("PSET")))]


def _at_typical_power_factor(mw: float) -> complex:
    return complex(mw, _TYPICAL_MVAR_PER_MW * abs(mw))


def user_defined(device: RawRecord, _: Callable[[int], float]) -> Draws:
    """A GNE device's equations are not in the file."""
    return [(terminal.bus("I"), 0j) for terminal in device.parts]
