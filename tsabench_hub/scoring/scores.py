"""Scores a model's outputs on the test rows."""

import numpy as np

from tsabench_hub.scoring import metrics
from tsabench_hub.scoring.answers import Answers
from tsabench_hub.scoring.bootstrap import class_means, interval
from tsabench_hub.scoring.results.result import DECIMALS, TaskResult
from tsabench_hub.scoring.tasks.task import SELECTIONS, TASKS, TaskName
from tsabench_hub.support.arrays import Array, Floats, Ints


def tasks_of(answers: Answers) -> list[TaskName]:
    """The tasks that a dataset has for models."""
    if answers.damping_limit is not None:
        return ["status", "damping"]
    return ["status", "margin"] if "margin_s" in answers.columns else ["status"]


def score_task(name: TaskName, predicted: Floats, answers: Answers) -> TaskResult:
    """The ranking figure, averaged over the test splits, with everything else that is shown.

    For a selection, `predicted` is [row, 2, seed]: from its own rows, and from random ones.
    """
    task, splits, replicates = TASKS[name], {}, []
    for split, rows in answers.splits.items():
        columns = {key: column[rows] for key, column in answers.columns.items()}
        found, values, classes = _split_metrics(name, predicted[rows], columns, answers)
        if found[task.metric] is not None:
            replicates.append(
                class_means(values, classes, columns["group"], f"{answers.name}/{split}")
            )
            found["low"], found["high"] = interval(replicates[-1])
            splits[split] = _rounded(found)
    averaged = np.mean(replicates, axis=0).round(DECIMALS)
    return TaskResult(
        score=float(np.mean([found[task.metric] or 0.0 for found in splits.values()])),
        interval=interval(averaged),
        splits=splits,
        breakdowns=_breakdowns(predicted, answers.columns) if name == "status" else {},
        replicates=averaged.tolist(),
    )


def _split_metrics(
    name: TaskName, predicted: Floats, columns: dict[str, Array], answers: Answers
) -> tuple[metrics.Metrics, Floats, Ints]:
    """The metrics, and the rows' values and classes whose `class_means` is the ranking figure."""
    truth = columns[TASKS[name].target]
    if name == "status":
        correct = (predicted >= metrics.THRESHOLD) == truth
        return metrics.status_metrics(predicted, truth == 1), correct.astype(float), truth
    if name in SELECTIONS:
        own, chance = (
            metrics.mean_of([metrics.status_metrics(p, truth == 1) for p in seeds])
            for seeds in predicted.transpose(1, 2, 0)
        )
        gain = (own["balanced_accuracy"] or 0) - (chance["balanced_accuracy"] or 0)
        correct = (predicted[:, 0] >= metrics.THRESHOLD) == truth[:, None]
        return own | {"gain_over_random": gain}, correct.mean(axis=1), truth
    if name == "margin":
        known = columns["cct_status"] == "ok"
        found = metrics.margin_metrics(predicted[known], truth[known])
        return found, 1000 * np.abs(predicted - truth), known - 1
    assert answers.damping_limit is not None
    found = metrics.damping_metrics(predicted, truth, answers.damping_limit)
    return found, 100 * np.abs(predicted - truth), np.zeros(len(truth), np.int64)


def _breakdowns(p_unstable: Floats, columns: dict[str, Array]) -> dict[str, metrics.Metrics]:
    correct = (p_unstable >= metrics.THRESHOLD) == columns["label"]
    bands: dict[str, tuple[Floats, list[float], str]] = {}
    if "ssi" in columns:
        bands["SSI"] = (columns["ssi"], [0, 1e-6, 1e-3, 0.1, 0.7], "")
    if "damping_ratio" not in columns:
        if "margin_s" in columns:
            distance_ms = 1000 * np.abs(columns["margin_s"])
            bands["distance from the CCT"] = (distance_ms, [0, 5, 20, 50, 100], "ms")
        bands["time to instability"] = (columns["time_to_instability_s"], [0, 0.25, 0.5, 1, 2], "s")
    return {
        title: _rounded(metrics.accuracy_by_band(correct, *band)) for title, band in bands.items()
    }


def _rounded(found: metrics.Metrics) -> metrics.Metrics:
    return {key: None if value is None else round(value, DECIMALS) for key, value in found.items()}
