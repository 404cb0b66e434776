"""The selection tasks: which training rows teach the most."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from tsabench_hub.learning.outputs import Output
from tsabench_hub.learning.pruning import kept_count
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.scoring.metrics import Metric, MetricValues, Wording, mean_of
from tsabench_hub.scoring.tasks.status import THRESHOLD, Status, status_metrics
from tsabench_hub.scoring.tasks.task import Columns, Task
from tsabench_hub.support.arrays import Floats, Ints


class Selection(Task):
    """The harness trains on the chosen rows, and on as many random ones, with several seeds.

    `predicted` is then [row, 2, seed]: the probability of unstable, after each of the two.
    """

    share: ClassVar[float]
    question = "Which {:.0%} of the training rows teach a fixed MLP the most?"
    output, for_models = Output("id"), False
    target, metric, details = Status.target, Status.metric, Status.details
    shown = (Metric.rate("gain_over_random", "Gain over random rows", higher_is_better=True),)

    @property
    def size(self) -> int:
        """How many rows are chosen."""
        return kept_count(self.manifest.splits["train"].rows, self.share)

    def row_scores(self, predicted: Floats, rows: Columns) -> Floats:
        return ((predicted[:, 0] >= THRESHOLD) == rows[self.target][:, None]).mean(axis=1)

    def classes(self, rows: Columns) -> Ints:
        return rows[self.target].astype(np.int64)

    def metrics(self, predicted: Floats, rows: Columns) -> MetricValues:
        own, chance = (
            mean_of([status_metrics(p, rows[self.target] == 1) for p in seeds])
            for seeds in predicted.transpose(1, 2, 0)
        )
        gain = (own[self.metric.name] or 0) - (chance[self.metric.name] or 0)
        return own | {"gain_over_random": gain}

    @classmethod
    def wording(cls, manifest: Manifest | None = None) -> Wording:
        return replace(super().wording(), question=cls.question.format(cls.share))


class Selection10(Selection):
    name, share = "selection_10", 0.1


class Selection30(Selection):
    name, share = "selection_30", 0.3


class Selection50(Selection):
    name, share = "selection_50", 0.5
