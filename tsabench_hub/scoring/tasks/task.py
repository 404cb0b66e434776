"""The tasks: what each is ranked by, and how its figures are shown."""

from dataclasses import dataclass
from typing import Literal, get_args

from tsabench_hub.learning.pruning import SELECTION_SHARES

TaskName = Literal["status", "margin", "damping", "selection_10", "selection_30", "selection_50"]
SELECTIONS: dict[TaskName, float] = dict(zip(get_args(TaskName)[3:], SELECTION_SHARES, strict=True))
"""Each selection task's share of the training rows."""


@dataclass(frozen=True)
class Task:
    """A ranking figure, the output that it judges, and how it is shown."""

    output: str
    target: str
    metric: str
    title: str
    unit: str
    aside: str
    """The metric shown beside it, which for a model counts dangerous mistakes."""
    aside_title: str
    higher_is_better: bool = False

    def drop(self, public: float, fresh: float | None) -> float | None:
        """How much worse a score on fresh rows is."""
        return None if fresh is None else (public - fresh) * (1 if self.higher_is_better else -1)

    def show(self, value: float | None) -> str:
        if value is None:
            return "-"
        return f"{100 * value if self.higher_is_better else value:.2f}"


TASKS: dict[TaskName, Task] = {
    "status": Task(
        "p_unstable", "label", "balanced_accuracy", "Balanced accuracy", "%",
        "missed_instability_rate", "Missed instability", higher_is_better=True,
    ),
    "margin": Task(
        "margin_s", "margin_s", "mae_ms", "Mean absolute error", "ms",
        "too_hopeful_rate", "Over 20 ms too hopeful",
    ),
    "damping": Task(
        "damping_ratio", "damping_ratio", "mae_points", "Mean absolute error", "points",
        "wrongly_above_rate", "Wrongly above the limit",
    ),
    **dict.fromkeys(SELECTIONS, Task(
        "id", "label", "balanced_accuracy", "Balanced accuracy", "%",
        "gain_over_random", "Gain over random rows", higher_is_better=True,
    )),
}  # fmt: skip
