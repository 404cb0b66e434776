"""A config's columns as Hugging Face features."""

from collections.abc import Mapping
from typing import Any

import datasets

from tsabench_hub.generate.schema import Column


def features(columns: Mapping[str, Column]) -> datasets.Features:
    """The Hugging Face features of one config."""
    return datasets.Features({name: _feature(column) for name, column in columns.items()})


def _feature(column: Column) -> Any:
    if column.classes:
        return datasets.ClassLabel(names=list(column.classes))
    if len(column.shape) > 1 and not column.has_free_axes:
        return getattr(datasets, f"Array{len(column.shape)}D")(column.shape, column.dtype)
    feature = datasets.Value(column.dtype)
    for length in reversed(column.shape):
        free = isinstance(length, str)
        feature = datasets.LargeList(feature) if free else datasets.List(feature, length=length)
    return feature
