"""Draws operating points and contingencies on them, and resamples those that are rejected."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import CAP_S, search_cct
from tsabench_hub.dynamics.engine.batch import FAILED, ISLANDED
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.recipe import RecipeError, Split
from tsabench_hub.generate.sampling.events import EventDraws
from tsabench_hub.generate.sampling.faults import ISLANDING, NONE, FaultDraws
from tsabench_hub.generate.sampling.points import dispatchable_base, draw_loading, exporting_area
from tsabench_hub.generate.sampling.sampler import FAILED_RUN, Sampler, Tally
from tsabench_hub.generate.sampling.streams import Randoms, streams
from tsabench_hub.generate.trials import Trials
from tsabench_hub.grid.powerflow import NoPowerFlowError, solve_power_flow
from tsabench_hub.support.arrays import Array, Bools, Floats, Ints

NO_FAULT = "no_fault"
_MOST_POINT_DRAWS = 60
_MOST_ROW_DRAWS = 8
_HOPELESS_AFTER_DRAWS = 500

Screen = Callable[[Trials], Array]
"""Gives the cause of each simulated row's rejection, which is empty if it is accepted."""


@dataclass(frozen=True, eq=False)
class Points:
    """The operating points of some groups, for one attempt."""

    groups: Ints
    attempt: int
    starts: Starts
    outage: Ints
    stabiliser_gain: Floats


class ScenarioSampler(Sampler):
    """A rejected scenario is drawn again in place. If that keeps failing, so is its point."""

    def __init__(self, bench: Bench, screen: Screen | None = None) -> None:
        super().__init__(bench)
        recipe, system = bench.recipe, bench.system
        self._recipe, self._screen = recipe, screen
        self._base = dispatchable_base(system)
        self._find = Equipment(system.grid, system.sites)
        self._faults = FaultDraws(system.grid, recipe.faults)
        self._events = EventDraws(recipe, system, self._faults)
        self._area = exporting_area(system.grid, recipe.operating_points)

    def trials(self, split: str, groups: Ints, tally: Tally) -> Iterator[Trials]:
        pending, rejected_before = groups, tally.rejected.total()
        for attempt in range(_MOST_POINT_DRAWS):
            if points := self.points(split, pending, attempt, tally):
                accepted, complete = self._fill(split, points, tally)
                yield from accepted
                pending = np.setdiff1d(pending, complete)
            if not len(pending):
                return
            rejected = tally.rejected.total() - rejected_before
            if len(pending) == len(groups) and rejected > _HOPELESS_AFTER_DRAWS:
                break
        causes = ", ".join(f"{cause} ({count})" for cause, count in tally.rejected.most_common())
        place = f"splits.{split}" + (self.bench.part and f", in the part {self.bench.part}")
        raise RecipeError(f"{place}: too many draws were rejected: {causes}. Narrow the ranges.")

    def points(self, split: str, groups: Ints, attempt: int, tally: Tally) -> Points | None:
        """Draw and start the groups' operating points. Those that are rejected are left out."""
        ranges, differences = self._recipe.operating_points, self._recipe.splits[split]
        solved, flows, outages, gains = [], [], [], []
        for group in groups.tolist():
            randoms = streams(self._recipe.seed, split, group, attempt)
            grid = draw_loading(self._base, ranges, differences, self._area, randoms)
            gains_from = ranges.stabiliser_gain
            gain = randoms("stabiliser gain").uniform(*gains_from) if gains_from else 1.0
            outage = self._faults.outage(randoms("outage")) if differences.outage else NONE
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
        kept = np.flatnonzero([not breaches for breaches in starts.breaches])
        tally.rejected.update(["start outside a controller's limits"] * (len(flows) - len(kept)))
        if not len(kept):
            return None
        group, outage_of, gain_of = (np.array(each)[kept] for each in (solved, outages, gains))
        return Points(group, attempt, starts[kept], outage_of, gain_of)

    def _fill(self, split: str, points: Points, tally: Tally) -> tuple[list[Trials], Ints]:
        """The rows of the groups that could be completed on these points, and those groups."""
        each, accepted = self._recipe.rows_each, []
        point = np.arange(len(points.groups)).repeat(each)
        index = points.groups[point] * each + np.arange(len(point)) % each
        for attempt in range(_MOST_ROW_DRAWS):
            trials, causes = self._try(split, points, point, index, attempt)
            again = causes != ""
            tally.runs += len(index)
            tally.rejected.update(causes[again].tolist())
            accepted.append(trials)
            point, index = point[again], index[again]
            if not len(index):
                break
        complete = np.delete(points.groups, point)
        return [trials[np.isin(trials.index // each, complete)] for trials in accepted], complete

    def draw(
        self, split: str, points: Points, point: Ints, index: Ints, attempt: int
    ) -> tuple[Cases, list[Contingency], Array]:
        """Each row's case and contingency, and the cause if it is rejected before any run."""
        seed, differences = self._recipe.seed, self._recipe.splits[split]
        sharing = differences.around_cct.rows if differences.around_cct else 1
        contingencies, causes = [], np.full(len(index), "", object)
        for row, (k, at) in enumerate(zip(index.tolist(), point.tolist(), strict=True)):
            shared = streams(seed, split, k - k % sharing, points.attempt, attempt)
            drawn, causes[row] = self._faults.draw(differences, int(points.outage[at]), shared)
            if self._recipe.events and not causes[row]:
                drawn, causes[row] = self._events.add_to(
                    drawn, differences, points.starts.flows[at], shared
                )
            contingencies.append(drawn)
        scenarios = (drawn.scenario(self._find) for drawn in contingencies)
        clear_s = [drawn.clear_s or 0.0 for drawn in contingencies]
        cases = Cases.of(self.bench.system, scenarios, clear_s, points.starts, point)
        return cases, contingencies, causes

    def _try(
        self, split: str, points: Points, point: Ints, index: Ints, attempt: int
    ) -> tuple[Trials, Array]:
        """The rows that are accepted, and for all rows the cause of their rejection."""
        seed, differences = self._recipe.seed, self._recipe.splits[split]
        cases, contingencies, causes = self.draw(split, points, point, index, attempt)
        # Rows that share a contingency share no other draw.
        own = [streams(seed, split, k, points.attempt, attempt) for k in index.tolist()]

        def reject(which: Bools, cause: str) -> None:
            causes[which & (causes == "")] = cause

        faulted = np.array([drawn.has_fault for drawn in contingencies]) & (causes == "")
        cct_s, cct_status = np.full(len(index), np.nan), np.full(len(index), NO_FAULT, object)
        cct_s[faulted], cct_status[faulted] = search_cct(cases[faulted], self.bench.physics)
        reject(cct_status == "failed", FAILED_RUN)
        reject(cct_status == "islanded", ISLANDING)
        if within_s := differences.within_cct_s:
            reject((cct_status != "ok") | (cct_s <= within_s), "no CCT to clear near")
        if within_s or differences.around_cct:
            clear_near_s = self._near_cct(differences, cct_s, cct_status == "ok", index, own)
            cases = cases.cleared_at(clear_near_s)

        run = np.flatnonzero(causes == "")
        known = {"cct_s": cct_s, "cct_status": cct_status}
        known["stabiliser_gain"] = points.stabiliser_gain[point]
        trials = self.bench.run(
            split,
            index[run],
            cases[run],
            [contingencies[k] for k in run],
            [own[k] for k in run],
            {name: values[run] for name, values in known.items()},
        )
        causes[run[trials.status == FAILED]] = FAILED_RUN
        causes[run[trials.status == ISLANDED]] = ISLANDING
        trials, run = trials[causes[run] == ""], run[causes[run] == ""]
        if self._screen:
            causes[run] = self._screen(trials)
        return trials[causes[run] == ""], causes

    def _near_cct(
        self, split: Split, cct_s: Floats, found: Bools, index: Ints, own: Sequence[Randoms]
    ) -> Floats:
        """Clearing times on alternate sides of each CCT."""
        randoms, side = [each("boundary offset") for each in own], np.where(index % 2, 1, -1)
        if not split.around_cct:
            return cct_s + side * [random.uniform(0, split.within_cct_s or 0) for random in randoms]
        near = cct_s + side * [random.exponential(split.around_cct.spread_s) for random in randoms]
        usual_s = self._recipe.faults.clearing_time_s
        anywhere = [each("clearing time").uniform(*usual_s) for each in own]
        return np.where(found & (near > 0) & (near <= CAP_S), near, anywhere)
