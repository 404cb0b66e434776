"""The check that arrays of signals pass on their way in."""

import numpy as np
from numpy.typing import ArrayLike

from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError


def finite_array(values: ArrayLike, name: str, least_frames: int = 1) -> Floats:
    """`values` as real, finite numbers, with time on the last axis."""
    try:
        array = np.asarray(values)
        if np.iscomplexobj(array):
            raise TypeError("complex values were given")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise TsabenchError(f"{name} must be an array of real numbers: {error}.") from None
    if not array.ndim or not array.size or array.shape[-1] < least_frames:
        raise TsabenchError(
            f"{name} must have at least {least_frames} values on the last axis, "
            f"but the shape is {array.shape}."
        )
    if not (finite := np.isfinite(array)).all():
        raise TsabenchError(f"{name} is NaN or infinite at {np.argwhere(~finite)[0].tolist()}.")
    return array
