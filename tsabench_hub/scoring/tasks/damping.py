"""The damping task: the damping ratio of the least damped mode in a band."""

import numpy as np

from tsabench_hub.learning.outputs import Output
from tsabench_hub.scoring.metrics import Metric, MetricValues, mean_or_none
from tsabench_hub.scoring.tasks.task import Columns, Task
from tsabench_hub.support.arrays import Floats


class Damping(Task):
    """Errors are in percentage points."""

    name, order = "damping", 30
    question = "What is the inter-area mode's damping ratio?"
    output = Output("damping_ratio")
    target = "damping_ratio"
    metric = Metric("mae_points", "Mean absolute error", "points")
    shown = (Metric.rate("wrongly_above_rate", "Poor damping missed"),)

    def applies(self) -> bool:
        return bool(self.manifest.recipe.get("small_signal"))

    def row_scores(self, predicted: Floats, rows: Columns) -> Floats:
        return 100 * np.abs(predicted - rows[self.target])

    def metrics(self, predicted: Floats, rows: Columns) -> MetricValues:
        limit = self.manifest.recipe["small_signal"]["damping_limit"]
        return {"wrongly_above_rate": mean_or_none(predicted[rows[self.target] < limit] >= limit)}
