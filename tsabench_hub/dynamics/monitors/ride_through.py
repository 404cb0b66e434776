"""How long inverters must ride through low voltage."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.engine.tracer import Trace, each
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings, squared_voltage
from tsabench_hub.support.arrays import Array

LEVELS_PU = (0.25, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class RideThrough(Monitor):
    """`ride_through_s`, [run, level]: the longest that any inverter spends under each level.

    It adds up all of an inverter's dips while it is connected, and is NaN in a grid with none.
    """

    def traces(self, system: System) -> list[Trace]:
        return each(system.converters, _count)

    def finals(self, system: System) -> list[Hashable]:
        return [("under", site.name, level) for site in system.converters for level in LEVELS_PU]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        if not system.converters:
            return {"ride_through_s": np.full((len(seen.steps), len(LEVELS_PU)), np.nan)}
        times_s = np.array([seen.finals[row] for row in self.finals(system)])
        longest = times_s.reshape(len(system.converters), len(LEVELS_PU), -1).max(axis=0)
        return {"ride_through_s": longest.T.round(seen.time_decimals)}


def _count(memory: Trace, site: Site) -> None:
    square, step = squared_voltage(memory, site.bus), memory["step"] * memory[site.name, "online"]
    for level in LEVELS_PU:
        row = ("under", site.name, level)
        memory[row] = memory[row] + np.where(square < level**2, step, 0.0)
