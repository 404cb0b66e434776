"""A task: what a model is asked for, and how its answer is scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tsabench_hub.learning.outputs import Output
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.scoring.metrics import Metric, MetricValues, Tolerance, Wording
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.extensions import Extension

Columns = Mapping[str, Array]


class Task(Extension, ABC):
    """A subclass sets `name`, `question`, `output`, `target` and `metric`, and has `row_scores`.

    An instance is the task on one config of a dataset.
    """

    question: ClassVar[str]
    output: ClassVar[Output]
    target: ClassVar[str]
    """The dataset's column with the right answer."""
    metric: ClassVar[Metric]
    """What entries are ranked by: the mean of `row_scores`, averaged over the test splits."""

    needs: ClassVar[tuple[str, ...]] = ()
    """Other columns without which the task does not apply."""
    uses: ClassVar[tuple[str, ...]] = ()
    """Columns that it is also given, where the dataset has them."""
    shown: ClassVar[tuple[Metric, ...]] = ()
    """Those of `metrics` that are shown for each split. The first is also shown on the board."""
    details: ClassVar[tuple[Metric, ...]] = ()
    """Those that are shown only in an entry's details."""
    breakdown: ClassVar[Metric | None] = None
    """What `breakdowns` measures, if that is not `metric`."""
    for_models: ClassVar[bool] = True
    """False if the output comes from a table that the harness turns into predictions itself."""

    def __init__(self, manifest: Manifest, config: str) -> None:
        self.manifest, self.config = manifest, config

    def applies(self) -> bool:
        """Whether this dataset and config have the task, given that they have its columns."""
        return True

    @abstractmethod
    def row_scores(self, predicted: Floats, rows: Columns) -> Floats:
        """The score of each row of a split. NaN leaves a row out."""

    def classes(self, rows: Columns) -> Ints:
        """Each row's class, from 0. Classes weigh the same in `metric`, whatever their sizes."""
        return np.zeros(len(rows[self.target]), np.int64)

    def metrics(self, predicted: Floats, rows: Columns) -> MetricValues:
        """Other metrics of a split."""
        return {}

    def breakdowns(self, predicted: Floats, rows: Columns) -> dict[str, MetricValues]:
        """Tables over all test rows: by title, the value in each band of rows."""
        return {}

    def expected_output(self, rows: Columns) -> Output:
        """`output`, with the lengths of its named axes taken from the target's."""
        shape, lengths = self.output.shape, rows[self.target].shape[1:]
        if len(shape) != len(lengths):
            return self.output
        pairs = zip(shape, lengths, strict=True)
        return replace(self.output, shape=tuple(n if isinstance(a, str) else a for a, n in pairs))

    @classmethod
    def advice(cls, means: MetricValues) -> list[str]:
        """Sentences for an entrant whose metrics point to a mistake."""
        return []

    @classmethod
    def wording(cls, manifest: Manifest | None = None) -> Wording:
        """How its board reads, for the dataset if that is known."""
        return Wording(
            cls.question, cls.metric, cls.shown, cls.details, cls.breakdown or cls.metric
        )

    @classmethod
    def tolerance(cls, metric: str) -> Tolerance:
        """That of a declared metric, or else of the ranking one."""
        declared = {each.name: each for each in (*cls.shown, *cls.details)}
        return declared.get(metric, cls.metric).tolerance

    @classmethod
    def check_declaration(cls) -> None:
        super().check_declaration()
        for field, kind in (("output", Output), ("metric", Metric), ("target", str)):
            if not isinstance(getattr(cls, field), kind):
                raise TsabenchError(f"{cls.__name__}.{field} must be of the type {kind.__name__}.")


def task_classes() -> dict[str, type[Task]]:
    """Every task by name, with the built-in ones first."""
    return dict(sorted(Task.known().items(), key=lambda item: not item[1].is_built_in()))


def tasks_of(manifest: Manifest, config: str, columns: Sequence[str]) -> dict[str, Task]:
    """The tasks that can be scored on a config's rows, if those have `columns`."""
    possible = (t for t in task_classes().values() if {t.target, *t.needs} <= {*columns})
    return {task.name: task for task in (t(manifest, config) for t in possible) if task.applies()}


def model_outputs(expected: Mapping[str, Output] | None = None) -> list[Output]:
    """Every task's output, or for some tasks the `expected` one. Unnamed values are the first."""
    tasks = (task for task in task_classes().values() if task.for_models)
    return [(expected or {}).get(task.name, task.output) for task in tasks]
