"""The lowest bus voltage at the end of a run."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.engine.tracer import Trace, assign, each
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings, squared_voltage
from tsabench_hub.support.arrays import Array


@dataclass(frozen=True)
class FinalVoltage(Monitor):
    """`final_min_voltage_pu`: the lowest voltage of any connected bus in the last second."""

    whole_network = True
    series = ("lowest",)

    def traces(self, system: System) -> list[Trace]:
        return [assign({"lowest": np.inf}), *each(range(len(system.grid.buses.number)), _include)]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        last = (seen.steps[:, None] - 1 - np.arange(round(1 / seen.step_s) + 1)).clip(0)
        squares, time_s = (np.take_along_axis(seen.series[k], last, 1) for k in ("lowest", "time"))
        recent = time_s >= time_s[:, :1] - 1 - seen.step_s / 2
        return {"final_min_voltage_pu": np.sqrt(squares.min(1, where=recent, initial=np.inf))}


def _include(memory: Trace, bus: int) -> None:
    memory["lowest"] = np.minimum(memory["lowest"], squared_voltage(memory, bus))
