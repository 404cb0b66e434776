"""What a monitor is, and what it can see."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.engine.tracer import Trace, Value
from tsabench_hub.support.arrays import Array, Floats, Ints

CUT_OFF_SQUARE = 100.0


@dataclass(frozen=True, eq=False)
class Readings:
    """What the monitors of some runs saw, up to the step at which each run stopped."""

    finals: Mapping[Hashable, Floats]
    """By row: its last value in each run."""
    series: Mapping[Hashable, Floats]
    """By row, and for `time`: [run, step]. Only a run's first `steps` values mean anything."""
    steps: Ints
    step_s: float
    time_decimals: int
    """Round times to this many decimals, so that whole steps read as such in any precision."""


@dataclass(frozen=True)
class Monitor(ABC):
    """A measurement of a run: arithmetic that is traced like a device's and runs at every step.

    It reads any row of the system: (BUS:ID, signal), ("v_re", bus), ("v_im", bus), and
    ("dropped", bus), which is 1 at a bus that is cut off. It also reads `time`, `since_clearing`
    (negative before it), `step` (the length of the coming one), `switched` (1 at an event) and
    `unsolved` (1 where the network has no solution). Setting `stop` above zero ends the run.
    It may read the rows of the monitors before it. Any other row that it writes is its own, and
    starts at zero unless `start` sets it.
    """

    whole_network: ClassVar[bool] = False
    """Whether it reads the voltage of a bus that has no device."""
    series: ClassVar[tuple[Hashable, ...]] = ()
    """The rows of which `read` needs every step."""

    def start(self, system: System, memory: Any) -> None:  # noqa: B027
        """Set its own rows, from the system's rows as arrays over the operating points."""

    def traces(self, system: System) -> list[Trace]:
        """The arithmetic of one step, in order. `tracer.each` makes a trace for each item."""
        return []

    def finals(self, system: System) -> list[Hashable]:
        """The rows of which `read` needs the last value."""
        return []

    @abstractmethod
    def read(self, system: System, seen: Readings) -> dict[str, Array]:
        """The measures, by name, with a first axis over the runs."""


def squared_voltage(memory: Any, bus: int) -> Value:
    """Of the magnitude. A bus that is cut off gets a value that no minimum will pick."""
    real, imaginary = memory["v_re", bus], memory["v_im", bus]
    return real * real + imaginary * imaginary + CUT_OFF_SQUARE * memory["dropped", bus]
