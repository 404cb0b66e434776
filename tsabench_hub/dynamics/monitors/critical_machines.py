"""Which machines lose synchronism with the rest."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings
from tsabench_hub.support.arrays import Array


@dataclass(frozen=True)
class CriticalMachines(Monitor):
    """The machines on the lighter side, by inertia, of the widest gap in the last rotor angles.

    `critical` is [run, machine]. It has a meaning only where synchronism was lost.
    """

    def finals(self, system: System) -> list[Hashable]:
        return [row for s in system.machines for row in (rotor_rows(s).angle, (s.name, "online"))]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        values = np.stack([seen.finals[row] for row in self.finals(system)], axis=1)
        angle, online = values[:, ::2], values[:, 1::2] > 0.5
        # A tripped machine stands at the lowest connected angle, where it makes no gap.
        angle = np.where(online, angle, angle.min(1, keepdims=True, where=online, initial=1e9))
        ordered = np.sort(angle, axis=1)
        widest = np.diff(ordered, axis=1, append=ordered[:, -1:]).argmax(axis=1)
        ahead = angle > np.take_along_axis(ordered, widest[:, None], axis=1)
        inertia = system.inertias * online
        lighter = (inertia * ahead).sum(axis=1) <= (inertia * ~ahead).sum(axis=1)
        return {"critical": online & (ahead == lighter[:, None])}
