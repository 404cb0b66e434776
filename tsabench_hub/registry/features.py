"""A config's columns as Hugging Face features."""

from typing import Any

import datasets

from tsabench_hub.generate.schema import COLUMNS, LABELS


def features(columns: list[str], shape: list[int]) -> datasets.Features:
    """The Hugging Face features of one config."""

    def feature(name: str) -> Any:
        kind = COLUMNS[name][0]
        if name != "x":
            return (
                datasets.ClassLabel(names=list(LABELS)) if kind == "class" else datasets.Value(kind)
            )
        if len(shape) == 1:
            return datasets.List(datasets.Value(kind), length=shape[0])
        return datasets.Array2D(tuple(shape), kind)

    return datasets.Features({name: feature(name) for name in columns})
