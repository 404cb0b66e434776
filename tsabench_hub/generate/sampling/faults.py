"""Draws outages, faults and what protection does, and keeps held-out ones out of other splits."""

import functools
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.generate.event_tables import Faults
from tsabench_hub.generate.recipe import RecipeError, Split
from tsabench_hub.generate.sampling.streams import Randoms
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Bools, Floats
from tsabench_hub.support.errors import TsabenchError, located

NONE = -1
ISLANDING = "islanded"


class FaultDraws:
    """The faults that a recipe allows on a grid."""

    def __init__(self, grid: Grid, faults: Faults) -> None:
        self._grid, self._faults = grid, faults
        branches = grid.branches
        self._lines = np.flatnonzero(branches.is_line)
        self._line = np.tile(self._lines, 2)
        self._bus = np.append(branches.from_bus[self._lines], branches.to_bus[self._lines])
        self._held_out = self._ends_at("held_out_buses", faults.held_out_buses)
        self._trained = ~self._held_out
        if faults.buses:
            self._trained &= self._ends_at("buses", faults.buses)
        if not self._trained.any():
            raise TsabenchError("faults: no end of a line is left to fault in training.")
        self.held_out_buses = set(self._bus[self._held_out].tolist())
        self.held_out_lines = set(self._line[self._held_out].tolist())
        self._would_split = functools.cache(self._splits)
        self._hops_from = functools.lru_cache(maxsize=1024)(self._hops)

    def _ends_at(self, key: str, numbers: tuple[int, ...]) -> Bools:
        with located(f"faults.{key}"):
            buses = [self._grid.find_bus(number) for number in numbers]
            for bus in set(buses) - set(self._bus):
                raise TsabenchError(f"no line ends at bus {self._grid.buses.number[bus]}.")
        return np.isin(self._bus, buses)

    def outage(self, random: np.random.Generator) -> int:
        """A line that can be out of service."""
        for line in random.permutation(self._lines).tolist():
            if line not in self.held_out_lines and not self._would_split(frozenset([line])):
                return line
        raise RecipeError("outage: every line is held out, or would split the grid.")

    def draw(self, split: Split, outage: int, randoms: Randoms) -> tuple[Contingency, str]:
        """A contingency, and the cause if it is rejected. `outage` is a line, or `NONE`.

        The faulted line stays closed if opening it would split the grid, or if it is held out.
        """
        faults, names = self._faults, self._grid.branch_names
        if not (split.needs_faults or happens(faults.probability, randoms, "faulted")):
            return Contingency(), ""
        ends = np.flatnonzero(self._held_out if split.held_out_faults else self._trained)
        random = randoms("fault place")
        end = ends[random.integers(len(ends))]
        # Only a fault on the outaged line moves. A bus outlasts its only line.
        if self._line[end] == outage and len(others := ends[self._line[ends] != outage]):
            end = others[random.integers(len(others))]
        bus, line = int(self._bus[end]), int(self._line[end])
        barred = {outage, *(() if split.held_out_faults else self.held_out_lines)}
        opens = (
            happens(faults.trip_probability, randoms, "trip")
            and line not in barred
            and not self._would_split(frozenset([outage, line]))
        )
        kind = list(faults.types)[weighted(faults.types.values(), randoms, "type")]
        words: dict[str, Any] = {
            "clear_s": randoms("clearing time").uniform(*faults.clearing_time_s),
            "fault_type": kind,
            "fault_x_pu": faults.reactance_of(kind),
            "z0_ratio": faults.z0_ratio,
        }
        if line not in barred and happens(faults.along_line_probability, randoms, "along line"):
            position, start = randoms("position").uniform(*faults.position), self._start(line)
            words["fault_branch"] = names[line]
            words["fault_position"] = position if bus == start else 1 - position
            bus = start  # Where a breaker may fail.
        else:
            words["fault_bus"] = int(self._grid.buses.number[bus])

        trips, backup = [line] if opens else [], []
        if opens and (more := weighted(faults.further_trips, randoms, "further trips")):
            trips += self._nearest(line, more, barred, randoms("further lines"))
        failure, reclosing = faults.breaker_failure, faults.reclosing
        if failure and happens(failure.probability, randoms, "breaker failure"):
            words["breaker_failure_s"] = randoms("breaker delay").uniform(*failure.delay_s)
            spare = sorted(set(self._line[self._bus == bus].tolist()) - barred - {line, *trips})
            if failure.backup_trip and spare:
                backup = [spare[randoms("backup trip").integers(len(spare))]]
        if opens and reclosing and happens(reclosing.probability, randoms, "reclosing"):
            words["reclose_s"] = randoms("dead time").uniform(*reclosing.delay_s)
            if happens(reclosing.onto_fault_probability, randoms, "onto fault"):
                words["reclose_fault_s"] = randoms("second fault").uniform(*reclosing.fault_s)
        for word, lines in (("trip", trips), ("backup_trip", backup)):
            words[word] = "+".join(names[k] for k in lines) or None
        splits = self._would_split(frozenset([outage, *trips, *backup]))
        return Contingency(**words), ISLANDING if splits else ""

    def _start(self, line: int) -> int:
        return int(self._grid.branches.from_bus[line])

    def _nearest(
        self, line: int, count: int, barred: set[int], random: np.random.Generator
    ) -> list[int]:
        """The lines that are the fewest branches away from `line`. Ties are drawn."""
        order = np.lexsort((random.random(len(self._lines)), self._hops_from(line)))
        return [k for k in self._lines[order].tolist() if k != line and k not in barred][:count]

    def _hops(self, line: int) -> Floats:
        branches, size = self._grid.branches, len(self._grid.buses.number)
        ends = np.array([branches.from_bus, branches.to_bus])
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(size, size))
        hops = dijkstra(graph, False, ends[:, line], unweighted=True, min_only=True)
        return np.asarray(hops[ends[:, self._lines]].min(axis=0))

    def _splits(self, opened: frozenset[int]) -> bool:
        grid = functools.reduce(Grid.without_branch, opened - {NONE}, self._grid)
        return bool(grid.cut_off_buses())


def weighted(weights: Collection[float], randoms: Randoms, name: str) -> int:
    """The position of one of the weights, drawn in proportion to them."""
    if len(weights) == 1:
        return 0
    sums = np.cumsum(list(weights))
    return int(np.searchsorted(sums, randoms(name).random() * sums[-1], side="right"))


def happens(probability: float, randoms: Randoms, name: str) -> bool:
    """Whether something of that probability happens. A certainty opens no stream."""
    return probability >= 1 or (probability > 0 and randoms(name).random() < probability)
