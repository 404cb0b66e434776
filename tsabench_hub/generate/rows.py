"""Makes a recipe's rows. A group's rows depend only on the seed, the split and its number."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tsabench_hub.dynamics.engine.batch import Physics
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.generate.inputs.phasors import Features
from tsabench_hub.generate.recipe import Recipe, RecipeError
from tsabench_hub.generate.sampling.faults import NONE, FaultDraws
from tsabench_hub.generate.sampling.points import dispatchable_base, draw_loading, tie_flow_pu
from tsabench_hub.generate.sampling.states import machine_and_infinite_bus, state_rows
from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.generate.schema import COLUMNS, row_id
from tsabench_hub.generate.trials import Bench, Scenarios, try_scenarios
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import NoPowerFlowError, solve_power_flow
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.arrow import arrow_column
from tsabench_hub.support.errors import TsabenchError, located

_MOST_POINT_DRAWS = 60
_MOST_ROW_DRAWS = 8
_HOPELESS_AFTER_DRAWS = 500


@dataclass
class Tally:
    """How many scenarios were simulated, and what was drawn again, by cause."""

    runs: int = 0
    rejected: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, eq=False)
class Points:
    """The operating points of some groups, for one attempt."""

    groups: Array
    attempt: int
    starts: Starts
    outage: Array
    columns: dict[str, Array]


class RowMaker:
    """A recipe, checked against its grid and ready to run. Threads may share it."""

    def __init__(self, recipe: Recipe, grid: Grid) -> None:
        self.recipe, self.grid = recipe, grid
        system, rule = system_of(grid), recipe.simulation
        physics = Physics(safe_step_s(system), rule.horizon_s, rule.angle_limit_deg)
        self.bench = Bench(recipe, system, physics, Features(recipe, system))
        self._base = dispatchable_base(system)
        self._faults = FaultDraws(grid, recipe.faults)
        self._area = np.zeros(len(grid.buses.number), bool)
        with located("operating_points.exporting_buses"):
            self._area[[grid.find_bus(n) for n in recipe.operating_points.exporting_buses]] = True
            load = self._base.load_pu.real
            if self._area.any() and min(load[self._area].sum(), load[~self._area].sum()) <= 0:
                raise TsabenchError("there must be load both inside and outside the area.")
        if recipe.states:
            machine_and_infinite_bus(system)

    def rows(self, split: str, groups: Iterable[int]) -> tuple[pa.Table, Tally]:
        """The rows of those groups, in order, with every config's `x` and without SSI.

        A rejected scenario is drawn again in place. If that keeps failing, so is its point.
        """
        pending, tally = np.array(list(groups)), Tally()
        if self.recipe.states:
            return self._table(split, pending, state_rows(self.bench, split, pending)), Tally(
                len(pending)
            )
        finished: list[pa.Table] = []
        for attempt in range(_MOST_POINT_DRAWS):
            if points := self.points(split, pending, attempt, tally):
                table, complete = self._fill(split, points, tally)
                finished += [table] if len(table) else []
                pending = np.setdiff1d(pending, complete)
            if not len(pending):
                table = pa.concat_tables(finished).sort_by("index")
                return table.slice(
                    0, int((table["index"].to_numpy() < self.recipe.splits[split].rows).sum())
                ), tally
            if not finished and tally.rejected.total() > _HOPELESS_AFTER_DRAWS:
                break
        causes = ", ".join(f"{cause} ({count})" for cause, count in tally.rejected.most_common())
        raise RecipeError(
            f"splits.{split}: too many draws were rejected: {causes}. Narrow the ranges."
        )

    def points(self, split: str, groups: Array, attempt: int, tally: Tally) -> Points | None:
        """Draw and start the groups' operating points. Those that are rejected are left out."""
        ranges, differences = self.recipe.operating_points, self.recipe.splits[split]
        solved, flows, outages, gains = [], [], [], []
        for group in groups.tolist():
            random = stream(self.recipe.seed, split, "point", group, attempt)
            grid = draw_loading(self._base, ranges, differences, self._area, random)
            gain = random.uniform(*ranges.stabiliser_gain) if ranges.stabiliser_gain else 1.0
            outage = self._faults.outage(random) if differences.outage else NONE
            try:
                flows.append(
                    solve_power_flow(grid if outage == NONE else grid.without_branch(outage))
                )
            except NoPowerFlowError:
                tally.rejected["no power flow"] += 1
                continue
            solved.append(group)
            outages.append(outage)
            gains.append(gain)
        if not flows:
            return None
        starts = self.bench.system.start(flows, np.array(gains)[:, None])
        at_rest = np.array([not breaches for breaches in starts.breaches])
        tally.rejected.update(["start outside a controller's limits"] * int((~at_rest).sum()))
        mva = self.grid.base_mva
        columns = {"total_load_mw": [flow.load_pu.real.sum() * mva for flow in flows]}
        if ranges.tie_flow_mw:
            columns["tie_flow_mw"] = [tie_flow_pu(flow, self._area) * mva for flow in flows]
        if ranges.stabiliser_gain:
            columns["stabiliser_gain"] = gains
        if not at_rest.any():
            return None
        return Points(
            np.array(solved)[at_rest],
            attempt,
            starts[np.flatnonzero(at_rest)],
            np.array(outages)[at_rest],
            {name: np.array(values)[at_rest] for name, values in columns.items()},
        )

    def _fill(self, split: str, points: Points, tally: Tally) -> tuple[pa.Table, Array]:
        """The rows of the groups that could be completed on these points, and those groups."""
        each, differences = self.recipe.rows_each, self.recipe.splits[split]
        point = np.arange(len(points.groups)).repeat(each)
        index = points.groups[point] * each + np.arange(len(point)) % each
        sharing = differences.around_cct.rows if differences.around_cct else 1
        tables = []
        for attempt in range(_MOST_ROW_DRAWS):
            outage = points.outage[point]
            randoms = [
                stream(self.recipe.seed, split, "fault", k - k % sharing, points.attempt, attempt)
                for k in index.tolist()
            ]
            faults = [
                self._faults.fault(differences, *pair) for pair in zip(outage, randoms, strict=True)
            ]
            bus, branch, clear_s = zip(*faults, strict=True)
            scenarios = map(self._faults.scenario, bus, branch)
            cases = Cases.of(self.bench.system, scenarios, clear_s, points.starts, point)
            if sharing > 1:  # Rows that share a contingency share no other draw.
                randoms = [
                    random.spawn(sharing)[k % sharing]
                    for random, k in zip(randoms, index, strict=True)
                ]
            drawn = Scenarios(cases, np.array(bus), np.array(branch), index, outage, randoms)
            columns, causes = try_scenarios(self.bench, differences, drawn)
            columns |= {name: values[point] for name, values in points.columns.items()}
            again = causes != ""
            tally.runs += len(index)
            tally.rejected.update(causes[again].tolist())
            tables.append(self._table(split, index, columns).filter(~again))
            point, index = point[again], index[again]
            if not len(index):
                break
        complete = np.delete(points.groups, point)
        table = pa.concat_tables(tables)
        return table.filter(np.isin(table["index"].to_numpy() // each, complete)), complete

    def _table(self, split: str, index: Array, columns: dict[str, Array]) -> pa.Table:
        data = {
            "index": pa.array(index),
            "id": pa.array([row_id(split, k) for k in index]),
            "group": pa.array(
                [row_id(f"{split}-point", k // self.recipe.rows_each) for k in index]
            ),
        }
        for name, values in columns.items():
            text = name in COLUMNS and COLUMNS[name][0] == "string"
            data[name] = pa.array(values.tolist(), pa.string()) if text else arrow_column(values)
        return pa.table(data)
