"""Moves whole columns between Arrow and NumPy, without a Python object a value.

A large list stands for a free axis, whose length may differ between rows.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tsabench_hub.support.arrays import Array


def column_array(column: pa.ChunkedArray | pa.Array) -> Array:
    """A column as one array, in which nested lists become further axes.

    With a free axis, it is an array of objects, which holds an array for each row.
    """
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    levels = []
    while pa.types.is_nested(values.type):
        levels.append(values)
        values = values.flatten()
    flat = values.to_numpy(zero_copy_only=False)
    if any(pa.types.is_large_list(level.type) for level in levels):
        return _row_arrays(flat, levels)
    counts = [*map(len, levels), len(flat)]
    lengths = [inner // max(outer, 1) for outer, inner in pairwise(counts)]
    return flat.reshape(counts[0], *lengths)


def _row_arrays(flat: Array, levels: list[pa.Array]) -> Array:
    rows, lengths = np.empty(len(levels[0]), object), []
    sizes = np.ones(len(rows), np.int64)
    for level in levels:
        lengths.append(level.value_lengths().to_numpy()[sizes.cumsum() - sizes])
        sizes = sizes * lengths[-1]
    for k, (end, size, *shape) in enumerate(zip(sizes.cumsum(), sizes, *lengths, strict=True)):
        rows[k] = flat[end - size : end].reshape(shape)
    return rows


def without_null_text(table: pa.Table) -> pa.Table:
    """The table with empty strings for null ones, which PyTorch cannot put in a batch."""
    columns = (c.fill_null("") if pa.types.is_string(c.type) else c for c in table.columns)
    return pa.table(list(columns), schema=table.schema)


def arrow_column(values: Array, free: Sequence[bool] = ()) -> pa.Array:
    """An array as a column, in the layout of a list with a length, or of `Array2D`.

    `free` says of each axis after the first whether it is free. A NaN that is a whole row is null.
    """
    column = pa.array(values.ravel(), from_pandas=values.ndim == 1)
    for axis in reversed(range(1, values.ndim)):
        offsets = np.arange(0, len(column) + 1, values.shape[axis])
        if any(free) and free[axis - 1]:
            column = pa.LargeListArray.from_arrays(offsets, column)
        elif any(free) or values.ndim == 2:
            column = pa.FixedSizeListArray.from_arrays(column, values.shape[axis])
        else:
            column = pa.ListArray.from_arrays(offsets.astype(np.int32), column)
    return column
