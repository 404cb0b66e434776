"""A model's inputs: named tensors, whose first axis is the row."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from tsabench_hub.support.arrays import Array, Ints

SOLE_INPUT = "x"
"""The one tensor of a single-grid config."""

Shape = tuple[int | str, ...]
"""The shape of one row. A name stands for an axis that may have any length."""
Tensors = dict[str, Array]
Tensor = TypeVar("Tensor")


def as_argument(inputs: dict[str, Tensor]) -> Tensor | dict[str, Tensor]:
    """What a model is called with: `x` itself where it is the only input, or else the mapping."""
    return inputs[SOLE_INPUT] if list(inputs) == [SOLE_INPUT] else inputs


def row_count(inputs: Tensors) -> int:
    """How many rows the tensors hold."""
    return len(next(iter(inputs.values())))


def take(inputs: Tensors, rows: slice | Ints) -> Tensors:
    """Those rows of each tensor."""
    return {name: values[rows] for name, values in inputs.items()}


def rows_by_shape(inputs: Tensors) -> list[Ints]:
    """The rows in sets whose tensors have equal shapes. A tensor with free axes holds objects."""
    ragged = [values for values in inputs.values() if values.dtype == object]
    sets = defaultdict(list)
    for row in range(row_count(inputs)):
        sets[tuple(values[row].shape for values in ragged)].append(row)
    return [np.array(rows) for rows in sets.values()]


def stacked(inputs: Tensors) -> Tensors:
    """Rows of equal shapes, with each tensor as one array of numbers."""
    return {name: np.stack(list(v)) if v.dtype == object else v for name, v in inputs.items()}


def batches(inputs: Tensors, size: int, most_rows: int | None = None) -> Iterator[Tensors]:
    """Copies of the first rows, or of all, `size` at a time."""
    inputs = take(inputs, slice(most_rows))
    for first in range(0, row_count(inputs), size):
        yield {name: values[first : first + size].copy() for name, values in inputs.items()}


def fits(lengths: Sequence[int], shape: Shape) -> bool:
    """Whether a row with those lengths has that shape."""
    pairs = zip(lengths, shape, strict=False)
    return len(lengths) == len(shape) and all(isinstance(b, str) or a == b for a, b in pairs)


def shapes_in_words(shapes: Mapping[str, Shape]) -> str:
    """Such as `x [170, 16]`."""
    return ", ".join(f"{name} [{', '.join(map(str, shape))}]" for name, shape in shapes.items())
