"""The test rows of a dataset: their answers, and their inputs for a model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.generate.schema import TARGETS
from tsabench_hub.registry.locator import Version
from tsabench_hub.support.arrays import Array

ANSWER_COLUMNS = ("id", "group", *TARGETS, "ssi", "time_to_instability_s")


@dataclass(frozen=True)
class Answers:
    """All test rows, one split after another."""

    name: str
    splits: dict[str, slice]
    columns: dict[str, Array]
    damping_limit: float | None
    inputs: Callable[[], Array]

    @classmethod
    def of(
        cls,
        found: Version,
        by_split: dict[str, dict[str, Array]],
        inputs: Callable[[], Array],
    ) -> "Answers":
        ends = np.cumsum([0, *(len(columns["id"]) for columns in by_split.values())]).tolist()
        names = next(iter(by_split.values()))
        return cls(
            name=found.manifest.name,
            splits=dict(zip(by_split, map(slice, ends, ends[1:]), strict=False)),
            columns={
                n: np.concatenate([columns[n] for columns in by_split.values()]) for n in names
            },
            damping_limit=(found.manifest.recipe["small_signal"] or {}).get("damping_limit"),
            inputs=inputs,
        )


def read_answers(found: Version, config: str) -> Answers:
    """The test splits as stored. Inputs are read only if a model asks for them."""
    manifest, contents = found.manifest, found.contents
    names = [name for name in ANSWER_COLUMNS if name in manifest.columns]
    return Answers.of(
        found,
        {split: contents.read(split, names, config) for split in manifest.test_splits},
        lambda: np.concatenate(
            [contents.read(s, ["x"], config)["x"] for s in manifest.test_splits]
        ),
    )
