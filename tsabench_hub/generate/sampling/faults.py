"""Draws outages and faults, and keeps the held-out ones out of other splits."""

import numpy as np

from tsabench_hub.dynamics.events.breaker import Open
from tsabench_hub.dynamics.events.event import Scenario
from tsabench_hub.dynamics.events.fault import Clear, Fault
from tsabench_hub.generate.recipe import Faults, RecipeError, Split
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Bools
from tsabench_hub.support.errors import TsabenchError, located

NONE = -1


class FaultDraws:
    """The faults that a recipe allows on a grid."""

    def __init__(self, grid: Grid, faults: Faults) -> None:
        self._grid, self._faults = grid, faults
        branches = grid.branches
        lines = np.flatnonzero(branches.is_line)
        self._line = np.tile(lines, 2)
        self._bus = np.append(branches.from_bus[lines], branches.to_bus[lines])
        self._held_out = self._ends_at("held_out_buses", faults.held_out_buses)
        self._trained = ~self._held_out
        if faults.buses:
            self._trained &= self._ends_at("buses", faults.buses)
        if not self._trained.any():
            raise TsabenchError("faults: no end of a line is left to fault in training.")
        self._reserved = set(self._line[self._held_out].tolist())
        self._splits: dict[tuple[int, int], bool] = {}

    def _ends_at(self, key: str, numbers: tuple[int, ...]) -> Bools:
        with located(f"faults.{key}"):
            buses = [self._grid.find_bus(number) for number in numbers]
            for bus in set(buses) - set(self._bus):
                raise TsabenchError(f"no line ends at bus {self._grid.buses.number[bus]}.")
        return np.isin(self._bus, buses)

    def outage(self, random: np.random.Generator) -> int:
        """A line that can be out of service."""
        for line in random.permutation(np.unique(self._line)).tolist():
            if line not in self._reserved and not self._would_split(NONE, line):
                return line
        raise RecipeError("outage: every line is held out, or would split the grid.")

    def fault(
        self, split: Split, outage: int, random: np.random.Generator
    ) -> tuple[int, int, float]:
        """A faulted bus, the line that opens or `NONE`, and a clearing time.

        A line stays closed if opening it would split the grid, or if it is held out.
        """
        allowed = self._held_out if split.held_out_faults else self._trained
        ends = np.flatnonzero(allowed & (self._line != outage))
        ends = ends if len(ends) else np.flatnonzero(allowed)  # The bus outlasts its only line.
        end = ends[random.integers(len(ends))]
        line = int(self._line[end])
        opens = (
            random.random() < self._faults.trip_probability
            and (split.held_out_faults or line not in self._reserved)
            and line != outage
            and not self._would_split(outage, line)
        )
        clear_s = random.uniform(*self._faults.clearing_time_s)
        return int(self._bus[end]), line if opens else NONE, clear_s

    def scenario(self, bus: int, line: int) -> Scenario:
        """The events of what `fault` drew."""
        fault = Fault(int(self._grid.buses.number[bus]), x_pu=self._faults.reactance_pu)
        return (fault, Clear(), *([] if line == NONE else [Open(self._grid.branch_names[line])]))

    def _would_split(self, outage: int, line: int) -> bool:
        if (outage, line) not in self._splits:
            grid = self._grid if outage == NONE else self._grid.without_branch(outage)
            self._splits[outage, line] = bool(grid.without_branch(line).cut_off_buses())
        return self._splits[outage, line]
