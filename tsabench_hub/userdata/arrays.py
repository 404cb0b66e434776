"""The checks that a user's arrays pass on their way in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError


def real_array(values: ArrayLike, name: str) -> Floats:
    """`values` as real numbers, NaN where they are masked."""
    if hasattr(values, "column_names"):
        raise TsabenchError(
            f"{name} must be an array, and this is a dataset. "
            'Give one column of one split, such as split.with_format("numpy")[:]["x"].'
        )
    try:
        array = np.asarray(_unmasked(values))
        if array.dtype.kind in "cMm":
            raise TypeError(f"it holds {array.dtype.name} values")
        return array.astype(float, copy=False)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TsabenchError(f"{name} must be an array of real numbers: {error}.") from None


def _unmasked(values: Any) -> Any:
    """NumPy's conversion drops masks, those of arrays inside lists too."""
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    if getattr(values, "dtype", None) == np.object_ and values.ndim:  # A frame's column of lists.
        values = list(values)
    if isinstance(values, list | tuple) and values and not np.isscalar(values[0]):
        return [_unmasked(part) for part in values]
    return values


def finite_array(values: ArrayLike, name: str, least_frames: int = 1) -> Floats:
    """`values` as real, finite numbers, with time on the last axis."""
    array = real_array(values, name)
    if not array.ndim or not array.size or array.shape[-1] < least_frames:
        raise TsabenchError(
            f"{name} must have at least {least_frames} values on the last axis, "
            f"but the shape is {array.shape}."
        )
    if not (finite := np.isfinite(array)).all():
        place = np.argwhere(~finite)[0].tolist()
        raise TsabenchError(f"{name} is NaN or infinite at {place}, or is masked there.")
    return array
