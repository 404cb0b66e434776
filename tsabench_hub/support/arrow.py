"""Moves whole columns between Arrow and NumPy, without a Python object a row."""

import numpy as np
import pyarrow as pa

from tsabench_hub.support.arrays import Array


def column_array(column: pa.ChunkedArray | pa.Array) -> Array:
    """A column as one array. Nested lists of equal length become further axes."""
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    shape = [len(values)]
    while pa.types.is_list(values.type) or pa.types.is_fixed_size_list(values.type):
        inner = values.flatten()
        shape.append(len(inner) // max(len(values), 1))
        values = inner
    return values.to_numpy(zero_copy_only=False).reshape(shape)


def without_null_text(table: pa.Table) -> pa.Table:
    """The table with empty strings for null ones, which PyTorch cannot put in a batch."""
    columns = (c.fill_null("") if pa.types.is_string(c.type) else c for c in table.columns)
    return pa.table(list(columns), schema=table.schema)


def arrow_column(values: Array) -> pa.Array:
    """An array as a column, in the layout of a list with a length, or of `Array2D`. NaN is null."""
    column = pa.array(values.ravel(), from_pandas=values.ndim == 1)
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(column, values.shape[1])
    for length in reversed(values.shape[1:]):
        column = pa.ListArray.from_arrays(
            np.arange(0, len(column) + 1, length, dtype=np.int32), column
        )
    return column
