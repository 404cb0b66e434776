"""When a row's fault was cleared, and how much later it could have been."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import CAP_S, RESOLUTION_S
from tsabench_hub.generate.labels.label import WITH_EVENTS, Label, Measure, Sample
from tsabench_hub.generate.observer import TRANSIENT
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Array

_SEARCH_TOLERANCE_S = 2 * RESOLUTION_S


class ClearingTime(Label):
    name, order, kinds, is_target = "clearing_time_s", 20, WITH_EVENTS, False
    meaning = "From the fault's start to its main clearing"

    def values(self, trials: Trials) -> Array:
        return np.where([c.has_fault for c in trials.contingencies], trials.cases.clear_s, np.nan)


class Cct(Measure):
    name, order, kinds, tolerance = "cct_s", 21, WITH_EVENTS, _SEARCH_TOLERANCE_S
    meaning = "Critical clearing time: where stability is first lost, to 1 ms"


class CctStatus(Measure):
    name, order, kinds, dtype = "cct_status", 22, WITH_EVENTS, "string"
    meaning = (
        "`ok`, `zero` (never stable), `above_cap` (`cct_s` is then 1) or `no_fault` (the times "
        "are then null)"
    )

    def statistics(self, rows: Sample) -> dict[str, Any]:
        statuses = ("ok", "zero", "above_cap", "no_fault")
        return {self.name: {each: float(np.mean(rows[self.name] == each)) for each in statuses}}

    def remarks(self, statistics: Mapping[str, Any]) -> dict[str, str]:
        shares = statistics[self.name]
        text = (
            f"found by a scan in cycles and then bisection. Of {statistics['rows']:,} training "
            f"rows, {shares['zero']:.1%} have a CCT of zero and {shares['above_cap']:.1%} one "
            f"above the cap of {CAP_S:g} s."
        )
        if (disagreeing := statistics.get(NonMonotonic.name)) is not None:
            text += f" In {disagreeing:.1%}, the row's own run disagrees with the margin's sign."
        return {"CCT": text}

    def shares(self, rows: Sample) -> dict[str, float]:
        share = float(np.mean(rows[self.name] == "no_fault"))
        return {"No fault": share} if self.recipe.faults.probability < 1 else {}


class Margin(Label):
    name, order, kinds, tolerance = "margin_s", 23, WITH_EVENTS, _SEARCH_TOLERANCE_S
    meaning = "`cct_s - clearing_time_s`"

    def values(self, trials: Trials) -> Array:
        return trials.measures[Cct.name] - trials.cases.clear_s


class NonMonotonic(Label):
    name, order, kinds, dtype, is_target = "non_monotonic", 24, (TRANSIENT,), "bool", False
    meaning = "The row's own run disagrees with the margin's sign"

    def values(self, trials: Trials) -> Array:
        margin_s = trials.measures[Cct.name] - trials.cases.clear_s
        return (trials.lost_synchronism == (margin_s > 0)) & ~np.isnan(margin_s)

    def statistics(self, rows: Sample) -> dict[str, Any]:
        return {self.name: float(rows[self.name].mean())}
