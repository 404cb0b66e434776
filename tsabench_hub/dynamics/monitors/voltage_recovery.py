"""How soon the voltage at the loads comes back, and whether the network collapses."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.engine.tracer import Trace, assign, each
from tsabench_hub.dynamics.monitors.monitor import (
    CUT_OFF_SQUARE,
    Monitor,
    Readings,
    squared_voltage,
)
from tsabench_hub.support.arrays import Array

RECOVERY_SHARE = 0.8
_NEVER = -1.0


@dataclass(frozen=True)
class VoltageRecovery(Monitor):
    """The time from clearing until every load bus stays above `share` of its starting voltage.

    It gives `voltage_recovery_s` and the lowest voltage from then on, both NaN if a bus is still
    low at the end. `voltage_collapse_s` is when the network first had no solution, from clearing.
    """

    share: float = RECOVERY_SHARE

    whole_network = True

    def start(self, system: System, memory: Any) -> None:
        for bus in _buses(system):
            memory["recovered above", bus] = self.share**2 * squared_voltage(memory, bus)
        memory["was low"], memory["collapse time"] = 1.0, _NEVER

    def traces(self, system: System) -> list[Trace]:
        return [
            assign({"least headroom": np.inf, "lowest at a load": np.inf}),
            *each(_buses(system), _include),
            *each(["was low"], _follow),
        ]

    def finals(self, system: System) -> list[Hashable]:
        return [
            "was low",
            "recovery time",
            "lowest since",
            "collapse time",
            "time",
            "since_clearing",
        ]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        low, recovery_s, lowest, collapse_s, time_s, since_s = (
            seen.finals[row] for row in self.finals(system)
        )
        recovery_s, after_s = np.round(
            [recovery_s, collapse_s - time_s + since_s], seen.time_decimals
        )
        return {
            "voltage_recovery_s": np.where(low, np.nan, recovery_s),
            "voltage_after_recovery_pu": np.where(low, np.nan, np.sqrt(lowest)),
            "voltage_collapse_s": np.where(collapse_s == _NEVER, np.nan, after_s),
        }


def _buses(system: System) -> list[int]:
    return system.load_buses or list(range(len(system.grid.buses.number)))


def _include(memory: Trace, bus: int) -> None:
    square = squared_voltage(memory, bus)
    headroom = square - memory["recovered above", bus]
    memory["least headroom"] = np.minimum(memory["least headroom"], headroom)
    memory["lowest at a load"] = np.minimum(memory["lowest at a load"], square)


def _follow(memory: Trace, was_low: str) -> None:
    afresh, lowest = memory[was_low] > 0.5, memory["lowest at a load"]
    memory["recovery time"] = np.where(afresh, memory["since_clearing"], memory["recovery time"])
    memory["lowest since"] = np.where(afresh, lowest, np.minimum(memory["lowest since"], lowest))
    low = (memory["least headroom"] < 0) | (memory["since_clearing"] < 0)
    low = low | (lowest >= CUT_OFF_SQUARE)  # No load at all is supplied.
    memory[was_low] = np.where(low, 1.0, 0.0)
    first = (memory["unsolved"] > 0.5) & (memory["collapse time"] < 0)
    memory["collapse time"] = np.where(first, memory["time"], memory["collapse time"])
