"""What labels and inputs have in common: each says what it needs of a row's run."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, ClassVar

from tsabench_hub.support.arrays import Ints

if TYPE_CHECKING:
    from tsabench_hub.dynamics.engine.system import System
    from tsabench_hub.dynamics.monitors.monitor import Monitor

TRANSIENT, SMALL_SIGNAL, STATES = "transient", "small_signal", "states"


class Observer:
    """An instance serves one grid. Threads share it, so it keeps nothing between calls."""

    kinds: ClassVar[tuple[str, ...]] = (TRANSIENT, SMALL_SIGNAL, STATES)
    """The kinds of dataset that can have it."""
    frames = 0
    """How many frames it reads, at 60 Hz from clearing, after the one before any event."""

    def __init__(self, system: "System") -> None:
        self.system = system

    def monitors(self) -> Sequence["Monitor"]:
        """Those whose results it reads from `Trials.measures`."""
        return ()

    def recorded_buses(self) -> Sequence[int] | Ints:
        """The positions of the buses that it asks `Trials.voltages` for."""
        return ()

    def recorded_signals(self) -> Sequence[Hashable]:
        """What it asks `Trials.signals` for, such as ("30:1", "speed")."""
        return ()

    def lengths(self) -> dict[str, int]:
        """The length of each named axis on this grid. A subclass adds its own axes."""
        grid = self.system.grid
        return {
            "buses": len(grid.buses.number),
            "branches": len(grid.branch_names),
            "machines": len(self.system.machines),
        }
