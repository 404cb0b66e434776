"""A step in a unit's voltage or power reference."""

from dataclasses import dataclass

from tsabench_hub.dynamics.events.conditions import Conditions
from tsabench_hub.dynamics.events.event import Event, check_number
from tsabench_hub.support.errors import TsabenchError, unknown

_QUANTITIES = ("voltage", "power")


@dataclass(frozen=True)
class SetPointStep(Event):
    """Raises the `voltage` or `power` reference of the unit BUS[:ID], in pu on its own base."""

    unit: str | int
    quantity: str
    change_pu: float

    name = "set_point_step"

    def __post_init__(self) -> None:
        if self.quantity not in _QUANTITIES:
            raise unknown("set-point", str(self.quantity), _QUANTITIES)
        check_number(self.change_pu, f"A step of the {self.quantity} set-point, in pu,", -1, 1)

    def apply(self, conditions: Conditions) -> None:
        site = conditions.find.units[generator := conditions.find.generator(str(self.unit))]
        if generator in conditions.tripped:
            raise TsabenchError(f"Generator {site.name} has tripped, so a step has no effect.")
        if not (signal := site.set_point(self.quantity)):
            raise TsabenchError(f"Generator {site.name} has no {self.quantity} set-point.")
        conditions.signal_steps[site.name, signal] += self.change_pu
