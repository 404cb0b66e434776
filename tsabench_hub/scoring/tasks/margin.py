"""The margin task: how far a fault's clearing was from the critical clearing time."""

import numpy as np

from tsabench_hub.learning.outputs import Output
from tsabench_hub.scoring.metrics import Metric, MetricValues, mean_or_none
from tsabench_hub.scoring.tasks.task import Columns, Task
from tsabench_hub.support.arrays import Floats

_OVERESTIMATE_S = 0.02


class Margin(Task):
    """The CCT minus the clearing time, on the rows whose CCT is known."""

    name, order = "margin", 20
    question = "How much later could the fault have been cleared?"
    output = Output("margin_s")
    target = "margin_s"
    needs = ("cct_status",)
    metric = Metric("mae_ms", "Mean absolute error", "ms")
    shown = (Metric.rate("too_hopeful_rate", "Margin overestimated by more than 20 ms"),)

    def applies(self) -> bool:
        return not self.manifest.recipe.get("small_signal")

    def row_scores(self, predicted: Floats, rows: Columns) -> Floats:
        errors_ms = 1000 * np.abs(predicted - rows[self.target])
        return np.where(rows["cct_status"] == "ok", errors_ms, np.nan)

    def metrics(self, predicted: Floats, rows: Columns) -> MetricValues:
        excess_s = (predicted - rows[self.target])[rows["cct_status"] == "ok"]
        return {"too_hopeful_rate": mean_or_none(excess_s > _OVERESTIMATE_S)}
