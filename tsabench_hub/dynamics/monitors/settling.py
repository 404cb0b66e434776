"""How far the machines swing, and whether their swings have died down."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.dynamics.engine.tracer import Trace, Value, assign, each
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings, squared_voltage
from tsabench_hub.support.arrays import Array

# The last two seconds are kept as the largest values of eight blocks.
_BLOCK_S, _BLOCKS = 0.25, 8
_FOLLOWED = ("fastest", "spread", "furthest", "sag")
# The speed must fall by this factor in a second, with no angle further than this from its start.
# Smaller swings are nearly linear, and may fall more slowly.
_DECAY, _WITHIN_DEG = 0.6, 45.0
_SLOW_DECAY, _SLOW_WITHIN_DEG = 0.8, 30.0
# Stalled motors, and loads that hold their power, can pull the machines apart seconds later.
_RECOVERED_SHARE = 0.85
_LATE_S, _DEEP_SAG_SHARE = 2.0, 0.7
_STILL_PU, _STILL_RAD = 1e-6, 1e-3


@dataclass(frozen=True)
class Settling(Monitor):
    """Tells the time loop when a run has `settled`: its voltages are back, and its swings shrink.

    Angles and speeds count from the centre of inertia. It gives `excursion_deg`, the furthest that
    an angle moved from its start; `settled`; `relapsed`, for a run that went on after settling and
    then swung faster again; and `sagged_late`, for a low voltage seconds after the last event.
    It follows `Synchronism`, whose `spread` it reads.
    """

    def start(self, system: System, memory: Any) -> None:
        for site in system.machines:
            memory["first angle", site.name] = memory[rotor_rows(site).angle]
        for bus in _buses(system):
            memory["sags below", bus] = _RECOVERED_SHARE**2 * squared_voltage(memory, bus)

    def traces(self, system: System) -> list[Trace]:
        weights = (system.inertias / system.inertias.max()).tolist()
        return [
            assign(dict.fromkeys(("weights", "mean angle", "mean speed"), 0.0)),
            *each(zip(system.machines, weights, strict=True), _add_to_centre),
            *each(["weights"], _find_centre),
            *each(system.machines, _compare_with_centre),
            *each(_buses(system), _compare_voltage),
            *each(["block"], _judge),
            *each(_FOLLOWED, _remember),
        ]

    def finals(self, system: System) -> list[Hashable]:
        return ["excursion", "settled speed", "relapsed", "late sag"]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        excursion, speed, relapsed, sag = map(seen.finals.__getitem__, self.finals(system))
        return {
            "excursion_deg": np.degrees(excursion),
            "settled": speed > 0,
            "relapsed": relapsed > 0,
            "sagged_late": sag > _RECOVERED_SHARE**2 - _DEEP_SAG_SHARE**2,
        }


def _buses(system: System) -> list[int]:
    return sorted({site.bus for site in system.sites})


def _turn(memory: Trace, site: Site) -> Value:
    return memory[rotor_rows(site).angle] - memory["first angle", site.name]


def _add_to_centre(memory: Trace, machine: tuple[Site, float]) -> None:
    site, weight = machine[0], (machine[1] + 1e-30) * memory[machine[0].name, "online"]
    memory["weights"] = memory["weights"] + weight
    memory["mean angle"] = memory["mean angle"] + weight * _turn(memory, site)
    memory["mean speed"] = memory["mean speed"] + weight * memory[rotor_rows(site).speed]


def _find_centre(memory: Trace, weights: str) -> None:
    scale = 1 / memory[weights]
    for row in ("mean angle", "mean speed"):
        memory[row] = memory[row] * scale
    memory["fastest"] = memory["furthest"] = memory["sag"] = 0.0


def _compare_with_centre(memory: Trace, site: Site) -> None:
    online = memory[site.name, "online"]
    for row, distance in (
        ("furthest", _turn(memory, site) - memory["mean angle"]),
        ("fastest", memory[rotor_rows(site).speed] - memory["mean speed"]),
    ):
        memory[row] = np.maximum(memory[row], online * np.abs(distance))


def _compare_voltage(memory: Trace, bus: int) -> None:
    sag = memory["sags below", bus] - squared_voltage(memory, bus)
    memory["sag"] = np.maximum(memory["sag"], sag)


def _judge(memory: Trace, block: str) -> None:
    """At the end of each block, compare the last second with the one before it."""
    switched, now = memory["switched"] > 0.5, memory["time"]
    due = ~switched & (now >= memory["block's end"] - 0.25 * memory["step"])
    memory["block's end"] = np.where(
        switched, now + _BLOCK_S, memory["block's end"] + np.where(due, _BLOCK_S, 0.0)
    )
    memory["block ends"] = np.where(due | switched, 1.0, 0.0)
    memory["blocks"] = np.where(switched, 0.0, memory["blocks"] + memory["block ends"])
    (speed, earlier_speed), (spread, earlier_spread), (angle, earlier_angle), (sag, _) = (
        [_largest(memory, block, row, first) for first in (0, _BLOCKS // 2)] for row in _FOLLOWED
    )
    fast = (speed <= _DECAY * earlier_speed + _STILL_PU) & (angle < math.radians(_WITHIN_DEG))
    small = np.maximum(angle, earlier_angle) < math.radians(_SLOW_WITHIN_DEG)
    shrinking = fast | small & (speed <= _SLOW_DECAY * earlier_speed + _STILL_PU)
    settles = due & (memory["blocks"] >= _BLOCKS) & shrinking
    settles = settles & (spread <= earlier_spread + _STILL_RAD) & (sag <= 0)
    memory["settled"] = np.where(settles, 1.0, 0.0)
    memory["excursion"] = np.maximum(memory["excursion"], memory["furthest"])
    late = np.where(memory["blocks"] * _BLOCK_S >= _LATE_S, memory["sag"], 0.0)
    memory["late sag"] = np.maximum(memory["late sag"], late)
    mark = memory["settled speed"]
    memory["relapsed"] = np.where((mark > 0) & (speed > mark), 1.0, memory["relapsed"])
    memory["settled speed"] = np.where(settles & (mark <= 0), earlier_speed + 10 * _STILL_PU, mark)


def _largest(memory: Trace, block: str, row: str, first: int) -> Value:
    found = memory[block, row, first]
    for back in range(first + 1, first + _BLOCKS // 2):
        found = np.maximum(found, memory[block, row, back])
    return found


def _remember(memory: Trace, row: str) -> None:
    ends = memory["block ends"] > 0.5
    for back in range(_BLOCKS - 1, 0, -1):
        newer, own = memory["block", row, back - 1], memory["block", row, back]
        memory["block", row, back] = np.where(ends, newer, own)
    kept = np.where(ends, 0.0, memory["block", row, 0])
    memory["block", row, 0] = np.maximum(kept, memory[row])
