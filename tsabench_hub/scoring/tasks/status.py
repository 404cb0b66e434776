"""The status task: stable or unstable."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tsabench_hub.learning.outputs import Output
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.scoring.metrics import (
    OF_A_FEW_ROWS,
    OF_A_RATE,
    Metric,
    MetricValues,
    Wording,
    mean_or_none,
)
from tsabench_hub.scoring.tasks.task import Columns, Task
from tsabench_hub.support.arrays import Bools, Floats, Ints

THRESHOLD = 0.5
_HIGH_RECALL = 0.99


class Status(Task):
    """The probability that a row is unstable."""

    name, order = "status", 10
    question = "Will the grid keep synchronism after this fault?"
    output = Output.probability("p_unstable")
    target = "label"
    uses = ("damping_ratio", "margin_s", "ssi", "time_to_instability_s")
    metric = Metric.rate(
        "balanced_accuracy", "Balanced accuracy", higher_is_better=True, decimals=2
    )
    shown = (
        Metric.rate("missed_instability_rate", "Missed instability"),
        Metric.rate("false_alarm_rate", "False alarms"),
        Metric.rate("auroc", "AUROC", higher_is_better=True),
    )
    details = (
        Metric.rate("precision", "Precision", higher_is_better=True),
        Metric.rate(
            "false_alarms_at_99_recall", "False alarms at 99% recall", tolerance=OF_A_FEW_ROWS
        ),
        Metric("brier", "Brier score", decimals=3, tolerance=OF_A_RATE),
    )
    breakdown = Metric.rate("accuracy", "Accuracy", higher_is_better=True, tolerance=OF_A_FEW_ROWS)

    def row_scores(self, predicted: Floats, rows: Columns) -> Floats:
        return ((predicted >= THRESHOLD) == rows[self.target]).astype(float)

    def classes(self, rows: Columns) -> Ints:
        return rows[self.target].astype(np.int64)

    def metrics(self, predicted: Floats, rows: Columns) -> MetricValues:
        return status_metrics(predicted, rows[self.target] == 1)

    def breakdowns(self, predicted: Floats, rows: Columns) -> dict[str, MetricValues]:
        bands: dict[str, tuple[Floats, list[float], str]] = {}
        if "ssi" in rows:
            bands["SSI"] = (rows["ssi"], [0, 1e-6, 1e-3, 0.1, 0.7], "")
        if "damping_ratio" not in rows:
            if "margin_s" in rows:
                distance_ms = 1000 * np.abs(rows["margin_s"])
                bands["distance from the CCT"] = (distance_ms, [0, 5, 20, 50, 100], "ms")
            if (time_s := rows.get("time_to_instability_s")) is not None:
                bands["time to instability"] = (time_s, [0, 0.25, 0.5, 1, 2], "s")
        correct = self.row_scores(predicted, rows) == 1
        return {title: accuracy_by_band(correct, *band) for title, band in bands.items()}

    @classmethod
    def advice(cls, means: MetricValues) -> list[str]:
        if (auroc := means.get("auroc")) is None or auroc >= 0.4:
            return []
        return [
            f"It is worse than chance. Is {cls.output.name} the probability of the wrong class?"
        ]

    @classmethod
    def wording(cls, manifest: Manifest | None = None) -> Wording:
        own = super().wording()
        if manifest and cls.is_built_in() and manifest.recipe.get("states"):
            return replace(own, question="Will the machine keep synchronism from this state?")
        if manifest and cls.is_built_in() and manifest.recipe.get("small_signal"):
            return replace(own, question="Is the inter-area mode poorly damped?")
        return own


def status_metrics(p_unstable: Floats, unstable: Bools) -> MetricValues:
    """Unstable is the positive class."""
    called = p_unstable >= THRESHOLD
    positives, negatives = p_unstable[unstable], np.sort(p_unstable[~unstable])
    recalls = [right.mean() for right in (called[unstable], ~called[~unstable]) if len(right)]
    auroc = false_alarms = None
    if len(positives) and len(negatives):
        below = sum(
            np.searchsorted(negatives, positives, side).mean() for side in ("left", "right")
        )
        auroc = float(below / 2 / len(negatives))
        needed = int(np.ceil(_HIGH_RECALL * len(positives) - 1e-9))
        false_alarms = mean_or_none(negatives >= np.sort(positives)[-needed])
    return {
        "balanced_accuracy": float(np.mean(recalls)),
        "accuracy": mean_or_none(called == unstable),
        "precision": mean_or_none(unstable[called]),
        "recall": mean_or_none(called[unstable]),
        "missed_instability_rate": mean_or_none(~called[unstable]),
        "false_alarm_rate": mean_or_none(called[~unstable]),
        "auroc": auroc,
        "brier": mean_or_none((p_unstable - unstable) ** 2),
        "false_alarms_at_99_recall": false_alarms,
    }


def accuracy_by_band(correct: Bools, values: Floats, edges: list[float], unit: str) -> MetricValues:
    """Accuracy among the rows whose value lies between each two edges, and above the last."""
    names = [f"{low:g} to {high:g}" for low, high in pairwise(edges)] + [f"over {edges[-1]:g}"]
    band = np.where(np.isfinite(values), np.digitize(values, edges[1:]), -1)
    return {f"{n} {unit}".strip(): mean_or_none(correct[band == k]) for k, n in enumerate(names)}
