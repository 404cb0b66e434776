"""The test rows of a dataset: their tasks, their answers, and their inputs for a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tsabench_hub.learning.outputs import Output
from tsabench_hub.learning.tensors import Shape, Tensors
from tsabench_hub.registry.locator import Version
from tsabench_hub.registry.manifest import ConfigEntry, Manifest, targets_of
from tsabench_hub.scoring.tasks.task import Task, tasks_of
from tsabench_hub.support.arrays import Array

Reader = Callable[[str, Sequence[str]], dict[str, Array]]
"""Gives the named columns of a split."""


def input_shapes(config: ConfigEntry) -> dict[str, Shape]:
    """The tensors that a model of this config is given, each with its shape in one row."""
    return {name: tensor.shape for name, tensor in config.inputs.items()}


@dataclass(frozen=True)
class Answers:
    """All test rows, one split after another."""

    name: str
    tasks: dict[str, Task]
    splits: dict[str, slice]
    columns: dict[str, Array]
    inputs: Callable[[], Tensors]
    """They are read only if a model asks for them."""

    @classmethod
    def of(cls, manifest: Manifest, config: str, offered: Sequence[str], read: Reader) -> "Answers":
        """From rows that have the columns `offered`. One with a free axis serves no task."""

        def joined(names: Sequence[str]) -> tuple[dict[str, Array], list[int]]:
            parts = [read(split, names) for split in manifest.test_splits]
            whole = {name: np.concatenate([part[name] for part in parts]) for name in names}
            return whole, np.cumsum([0, *(len(part[names[0]]) for part in parts)]).tolist()

        described = manifest.columns_of(config)
        offered = [name for name in offered if not described[name].has_free_axes]
        tasks = tasks_of(manifest, config, offered)
        asked = (c for task in tasks.values() for c in (task.target, *task.needs, *task.uses))
        targets = (
            name for name in targets_of(manifest.columns) if not manifest.columns[name].shape
        )
        names = dict.fromkeys(c for c in ("id", "group", *targets, *asked) if c in offered)
        columns, ends = joined(list(names))
        return cls(
            name=manifest.name,
            tasks=tasks,
            splits=dict(zip(manifest.test_splits, map(slice, ends, ends[1:]), strict=False)),
            columns=columns,
            inputs=lambda: joined(list(input_shapes(manifest.configs[config])))[0],
        )

    @property
    def outputs(self) -> dict[str, Output]:
        """By task, what a model gives to enter it."""
        tasks = (task for task in self.tasks.values() if task.for_models)
        return {task.name: task.expected_output(self.columns) for task in tasks}


def read_answers(found: Version, config: str) -> Answers:
    """The test splits as stored."""
    return Answers.of(
        found.manifest,
        config,
        list(found.manifest.columns_of(config)),
        lambda split, names: found.contents.read(split, names, config),
    )
