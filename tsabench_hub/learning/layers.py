"""What the torch networks and the compiled probes share: the MLP's widths and the input scaling."""

import math

import numpy as np

from tsabench_hub.support.arrays import Array

MLP_WIDTHS = (128, 64)
_CONSTANT_BELOW = 1e-6
_ROWS_AT_ONCE = 256


def mean_and_scale(x: Array, axes: tuple[int, ...] = (0,)) -> tuple[Array, Array]:
    """The mean over `axes`, which include the rows, and the factor that gives unit deviation.

    A constant feature has the factor 1.
    """
    x = np.asarray(x, np.float32)
    centre = x.mean(axes, np.float64, keepdims=True)
    squares = np.zeros_like(centre)
    for first in range(0, len(x), _ROWS_AT_ONCE):
        squares += np.square(x[first : first + _ROWS_AT_ONCE] - centre).sum(axes, keepdims=True)
    deviation = np.sqrt(squares / math.prod(x.shape[axis] for axis in axes)).astype(np.float32)
    mean = centre.astype(np.float32)
    varies = deviation > _CONSTANT_BELOW * np.maximum(np.abs(mean), min(deviation.max(), 1))
    return mean, 1 / np.where(varies, deviation, 1)
