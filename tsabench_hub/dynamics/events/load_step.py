"""A sudden change of load."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.events.conditions import Conditions
from tsabench_hub.dynamics.events.event import Event, check_number
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class LoadStep(Event):
    """Raises the load at `bus`, or at all buses, by `percent` of its starting value or by `mw`.

    The power factor and the load's model stay, so `mw` holds at the starting voltage.
    """

    bus: int | None = None
    percent: float = 0.0
    mw: float = 0.0

    name = "load_step"

    def __post_init__(self) -> None:
        check_number(self.percent, "A load step in percent", -100)
        check_number(self.mw, "A load step in MW")

    def apply(self, conditions: Conditions) -> None:
        load = conditions.flow.load_pu * conditions.find.grid.base_mva
        buses = np.flatnonzero(load) if self.bus is None else [conditions.find.bus(self.bus)]
        where = "The grid" if self.bus is None else f"Bus {self.bus}"
        load_mw = float(load[buses].real.sum())
        if not load[buses].any() or (self.mw and not load_mw):
            raise TsabenchError(f"{where} has no load to step.")
        for bus in map(int, buses):
            conditions.load_changes[bus] += self.percent / 100 + (self.mw and self.mw / load_mw)
            if conditions.load_changes[bus] < -1 - 1e-9:
                raise TsabenchError(f"{where} has only {load_mw:,.1f} MW of load to lose.")
