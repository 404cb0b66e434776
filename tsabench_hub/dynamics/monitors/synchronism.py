"""The rotor angle criterion, which gives a run its status."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.dynamics.engine.tracer import Trace, assign, each
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings
from tsabench_hub.support.arrays import Array

ANGLE_LIMIT_DEG = 360.0
_FAR_RAD = 1e9


@dataclass(frozen=True)
class Synchronism(Monitor):
    """Stops a run when the angle difference between two connected machines exceeds the limit.

    It gives `max_angle_spread_deg`, and `lost_s` from the start of the run, NaN if it holds.
    """

    limit_deg: float = ANGLE_LIMIT_DEG

    def traces(self, system: System) -> list[Trace]:
        return [
            assign({"leading": -_FAR_RAD, "lagging": _FAR_RAD}),
            *each(system.machines, _include),
            *each([math.radians(self.limit_deg)], _judge),
        ]

    def finals(self, system: System) -> list[Hashable]:
        return ["largest spread", "spread", "earlier spread", "time", "earlier time"]

    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        largest, spread, earlier, time_s, earlier_s = map(
            seen.finals.__getitem__, self.finals(system)
        )
        over = spread - math.radians(self.limit_deg)
        late = np.divide(over, spread - earlier, out=np.full(len(over), np.nan), where=over > 0)
        return {
            "max_angle_spread_deg": np.degrees(largest),
            "lost_s": time_s - late * (time_s - earlier_s),
        }


def _include(memory: Trace, site: Site) -> None:
    angle, online = memory[rotor_rows(site).angle], memory[site.name, "online"] > 0.5
    memory["leading"] = np.maximum(memory["leading"], np.where(online, angle, -_FAR_RAD))
    memory["lagging"] = np.minimum(memory["lagging"], np.where(online, angle, _FAR_RAD))


def _judge(memory: Trace, limit_rad: float) -> None:
    spread = memory["leading"] - memory["lagging"]
    # Half a turn within one step is a numerical blow-up, and must not pass for instability.
    jumped = (np.abs(spread - memory["spread"]) > math.pi) & (memory["switched"] < 0.5)
    jumped = jumped & (memory["stop"] < 0.5)  # A run that only fills its frames may race away.
    memory["excess"] = np.where(jumped, 1.0, memory["excess"])
    memory["stop"] = np.where(spread > limit_rad, 1.0, memory["stop"])
    memory["largest spread"] = np.maximum(memory["largest spread"], spread)
    memory["earlier spread"], memory["spread"] = memory["spread"], spread
    memory["earlier time"], memory["time of spread"] = memory["time of spread"], memory["time"]
