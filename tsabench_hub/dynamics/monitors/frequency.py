"""The frequency of the centre of inertia."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.dynamics.engine.tracer import Trace, assign, each
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.compilation import compiled

ROCOF_WINDOW_S = 0.5
CENTRE_SPEED = "centre speed"


@dataclass(frozen=True)
class Frequency(Monitor):
    """Its nadir and peak, and its largest rate of change over 500 ms, as a magnitude."""

    series = (CENTRE_SPEED,)

    def traces(self, system: System) -> list[Trace]:
        return [
            assign({"momentum": 0.0, "inertia": 0.0}),
            *each(zip(system.machines, system.inertias.tolist(), strict=True), _include),
            *each([CENTRE_SPEED], _divide),
        ]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        extremes = _extremes(seen.series["time"], seen.series[CENTRE_SPEED], seen.steps)
        lowest, highest, change = extremes.T * (nominal_hz := system.grid.frequency_hz)
        return {
            "frequency_nadir_hz": nominal_hz + lowest,
            "frequency_peak_hz": nominal_hz + highest,
            "rocof_hz_per_s": change / ROCOF_WINDOW_S,
        }


def _include(memory: Trace, machine: tuple[Site, float]) -> None:
    site, inertia = machine
    weight = inertia * memory[site.name, "online"]
    memory["momentum"] = memory["momentum"] + weight * memory[rotor_rows(site).speed]
    memory["inertia"] = memory["inertia"] + weight


def _divide(memory: Trace, row: str) -> None:
    memory[row] = memory["momentum"] / memory["inertia"]


@compiled
def _extremes(time_s: Floats, speed: Floats, steps: Ints) -> Floats:
    """[run, 3]: the lowest and highest speed, and the largest change over the window."""
    found = np.zeros((len(steps), 3))
    for run in range(len(steps)):
        lowest = highest = change = 0.0
        behind = 0
        for k in range(steps[run]):
            earlier, then = 0.0, time_s[run, k] - ROCOF_WINDOW_S  # At rest before the run.
            if then > 0:
                while time_s[run, behind + 1] < then:
                    behind += 1
                first, second = time_s[run, behind], time_s[run, behind + 1]
                rise = speed[run, behind + 1] - speed[run, behind]
                earlier = speed[run, behind] + rise * (then - first) / (second - first)
            now = speed[run, k]
            lowest, highest = min(lowest, now), max(highest, now)
            change = max(change, abs(now - earlier))
        found[run, 0], found[run, 1], found[run, 2] = lowest, highest, change
    return found
