"""Scores a model's outputs on the test rows."""

import numpy as np

from tsabench_hub.scoring.answers import Answers
from tsabench_hub.scoring.bootstrap import class_means, interval
from tsabench_hub.scoring.metrics import MetricValues
from tsabench_hub.scoring.results.result import DECIMALS, TaskResult
from tsabench_hub.scoring.tasks.task import Task
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.validation import validate


def score_task(task: Task, predicted: Floats, answers: Answers) -> TaskResult | None:
    """The ranking metric's mean over the test splits, with the others. None if no row counts."""
    splits, replicates = {}, []
    for split, part in answers.splits.items():
        rows = {key: column[part] for key, column in answers.columns.items()}
        values = np.asarray(task.row_scores(predicted[part], rows), float)
        if values.shape != rows["id"].shape or np.isinf(values).any():
            raise TsabenchError(
                f"The task {task.name}: row_scores must give one finite number or NaN for each "
                f"of the {len(rows['id'])} rows, but gave the shape {list(values.shape)}."
            )
        if (left_out := np.isnan(values)).all():
            continue
        classes, draws = np.where(left_out, -1, task.classes(rows)), f"{answers.name}/{split}"
        replicates.append(class_means(np.nan_to_num(values), classes, rows["group"], draws))
        mean = np.mean([values[classes == k].mean() for k in np.unique(classes[~left_out])])
        found = {task.metric.name: float(mean)} | task.metrics(predicted[part], rows)
        found["low"], found["high"] = interval(replicates[-1])
        splits[split] = _rounded(found)
    if not splits:
        return None
    averaged = np.mean(replicates, axis=0).round(DECIMALS)
    breakdowns = task.breakdowns(predicted, answers.columns)
    scores = {
        "score": float(np.mean([found[task.metric.name] or 0.0 for found in splits.values()])),
        "interval": interval(averaged),
        "splits": splits,
        "breakdowns": {title: _rounded(bands) for title, bands in breakdowns.items()},
        "replicates": averaged.tolist(),
        "wording": None if task.is_built_in() else task.wording(task.manifest),
    }
    return validate(TaskResult, scores, f"The task {task.name}")


def _rounded(found: MetricValues) -> MetricValues:
    return {
        key: None if value is None or np.isnan(value) else round(float(value), DECIMALS)
        for key, value in found.items()
    }
