"""WSIEG1: the WECC's form of the IEEE type 1 steam turbine and governor."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, deadband
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.governors.ieeeg1 import IEEEG1
from tsabench_hub.dynamics.devices.model import applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class WSIEG1(IEEEG1):
    """IEEEG1, with a deadband on speed, and backlash and a curve in the valve."""

    db1: float = parameter("pu", "Deadband of the speed, on each side")
    hysteresis: float = parameter("pu", "How much narrower that band is once the speed has left it")
    db2: float = parameter("pu", "Backlash of the valve, on each side")
    gv1: float = parameter("pu", "Valve at point 1; if all points are zero, there is no curve")
    pgv1: float = parameter("pu", "Steam flow at point 1")
    gv2: float = parameter("pu", "Valve at point 2")
    pgv2: float = parameter("pu", "Steam flow at point 2")
    gv3: float = parameter("pu", "Valve at point 3")
    pgv3: float = parameter("pu", "Steam flow at point 3")
    gv4: float = parameter("pu", "Valve at point 4")
    pgv4: float = parameter("pu", "Steam flow at point 4")
    gv5: float = parameter("pu", "Valve at point 5")
    pgv5: float = parameter("pu", "Steam flow at point 5")
    block: int = parameter("-", "Puts a zero Pmin (1), Pmax (2) or both (3) at the starting valve")

    checked_against = "its transfer function; closed forms"

    @property
    def _points(self) -> list[tuple[float, float]]:
        given = [(getattr(self, f"gv{k}"), getattr(self, f"pgv{k}")) for k in range(1, 6)]
        return [point for point in dict.fromkeys(given) if any(point)]

    @property
    def _curve(self) -> list[tuple[float, float]]:
        """Its points, completed to (0, 0) and (1, 1). The curve is straight beyond its ends."""
        points = self._points
        if not points or points[0][0] > 0:
            points.insert(0, (0.0, 0.0))
        return [*points, (1.0, 1.0)] if max(points[-1]) < 1 else points

    @property
    def remarks(self) -> list[str]:
        added = [point for point in self._curve if any(point) and point not in self._points]
        return applying({"the valve's curve is extended to (1, 1)": self._points and added})

    def check(self) -> None:
        super().check()
        if self.block not in range(4):
            raise TsabenchError(f"IBLOCK must be 0, 1, 2 or 3, not {self.block}.")
        if min(self.db1, self.hysteresis, self.db2) < 0:
            raise TsabenchError("a deadband cannot be negative.")
        valve, flow = np.diff(self._curve, axis=0).T
        if not flow.any() or min(valve) <= 0 or min(flow) < 0:
            raise TsabenchError("GV must rise from point to point, and PGV must not fall.")

    def start(self, unit: Unit) -> None:
        super().start(unit)
        unit["valve stem"], unit["outside the band"] = unit["valve"], 0.0

    def valve_at(self, unit: Unit, steam: Value) -> Value:
        ends = [self._curve[0][0] - 10, *(valve for valve, _ in self._curve[1:-1])]
        ends.append(self._curve[-1][0] + 10)
        flows = [float(self.steam_at(valve)) for valve in ends]
        unit.require((steam >= flows[0]) & (steam <= flows[-1]), "the valve's curve ends too soon")
        # Where the curve is flat to its end, the valve stands where that begins.
        first, last = len(flows) - 1 - flows[::-1].index(flows[0]), flows.index(flows[-1])
        return np.interp(steam, flows[first : last + 1], ends[first : last + 1])

    def steam_at(self, valve: Value) -> Value:
        steam: Value = self._curve[0][1]
        slope = 0.0
        for k, ((x, y), (next_x, next_y)) in enumerate(pairwise(self._curve)):
            bend, slope = (next_y - y) / (next_x - x) - slope, (next_y - y) / (next_x - x)
            steam = steam + bend * (np.maximum(valve - x, 0.0) if k else valve - x)
        return steam

    def valve_limits(self, unit: Unit) -> tuple[Value, Value]:
        return (
            unit["p_ref"] if self.block in (1, 3) and not self.p_min else self.p_min,
            unit["p_ref"] if self.block in (2, 3) and not self.p_max else self.p_max,
        )

    def sensed_speed(self, unit: Unit) -> Value:
        speed, inner = unit["speed"], max(self.db1 - self.hysteresis, 0.0)
        if inner == self.db1:
            return deadband(speed, -inner, inner) if inner else speed
        # The state remembers the side on which the speed left the band, until it is well inside.
        side = unit["outside the band"]
        above = speed > np.where(side > 0.5, inner, self.db1)
        below = speed < np.where(side < -0.5, -inner, -self.db1)
        now = np.where(above, 1.0, np.where(below, -1.0, 0.0))
        unit.set_rate("outside the band", (now - side) / ONE_STEP_S)
        return np.abs(now) * speed - now * inner

    def valve_position(self, unit: Unit, servo: Value) -> Value:
        if not self.db2:
            return servo
        position = clip(unit["valve stem"], servo - self.db2, servo + self.db2)
        unit.set_rate("valve stem", (position - unit["valve stem"]) / ONE_STEP_S)
        return position
