"""The operating point that a row starts from."""

import numpy as np

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.labels.label import WITH_EVENTS, Label, Measure
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.sampling.points import exporting_area, tie_flow_pu
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.errors import TsabenchError


class OutagedBranch(Label):
    name, order, kinds, dtype, is_target = "outaged_branch", 70, WITH_EVENTS, "string", False
    meaning = "The line already out of service, or an empty string"

    def values(self, trials: Trials) -> list[str]:
        grid = self.system.grid
        opened = (grid.branches.closed & ~flow.grid.branches.closed for flow in trials.flows)
        return ["+".join(grid.branch_names[k] for k in np.flatnonzero(each)) for each in opened]


class TotalLoad(Label):
    name, order, kinds, is_target = "total_load_mw", 71, WITH_EVENTS, False
    meaning = "Before the fault"

    def values(self, trials: Trials) -> list[float]:
        return [flow.load_pu.real.sum() * self.system.grid.base_mva for flow in trials.flows]


class TieFlow(Label):
    name, order, kinds, is_target = "tie_flow_mw", 72, WITH_EVENTS, False
    meaning = "Out of the exporting area, before the fault"

    def __init__(self, recipe: Recipe, system: System) -> None:
        super().__init__(recipe, system)
        if not self.is_default(recipe):
            raise TsabenchError("it needs operating_points.exporting_buses.")
        self._area = exporting_area(system.grid, recipe.operating_points)

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.operating_points.tie_flow_mw)

    def values(self, trials: Trials) -> list[float]:
        return [tie_flow_pu(flow, self._area) * self.system.grid.base_mva for flow in trials.flows]


class StabiliserGain(Measure):
    name, order, kinds, is_target = "stabiliser_gain", 73, WITH_EVENTS, False
    meaning = "The factor on every stabiliser's gain"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.operating_points.stabiliser_gain)
