"""The loss of a generating unit."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.events.conditions import FROM_END, TO_END, Conditions
from tsabench_hub.dynamics.events.event import Event
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class TripUnit(Event):
    """Disconnects the generator BUS[:ID], and if asked opens its step-up transformer."""

    unit: str | int
    with_transformer: bool = False

    name = "trip_unit"

    def apply(self, conditions: Conditions) -> None:
        grid, generator = conditions.find.grid, conditions.find.generator(str(self.unit))
        conditions.tripped.add(generator)
        if self.with_transformer:
            bus, branches = grid.generators.bus[generator], grid.branches
            attached = np.flatnonzero((branches.from_bus == bus) | (branches.to_bus == bus))
            if branches.is_line[attached].any():
                raise TsabenchError(
                    f"A line ends at the bus of {grid.generator_names[generator]}, so its step-up "
                    "transformer is not certain. Trip the transformer by its name."
                )
            ends = (FROM_END, TO_END)
            conditions.open_ends |= {(branch, end) for branch in attached.tolist() for end in ends}
