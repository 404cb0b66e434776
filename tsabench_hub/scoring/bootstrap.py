"""The bootstrap over whole groups, with draws that every entry of a board shares."""

import numpy as np

from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.support.arrays import Array, Floats, Ints

DRAWS = 1000
_VALUES_AT_ONCE = 250_000
_TAIL = 0.025


def class_means(values: Floats, classes: Ints, groups: Array, key: str) -> Floats:
    """For each draw: the mean of `values` within each class, averaged over the classes present.

    Rows of class -1 are left out. `key` names the draws, such as a dataset and a split.
    """
    _, group = np.unique(groups, return_inverse=True)
    count = int(group.max()) + 1
    members = [classes == k for k in range(int(classes.max()) + 1)]
    sums = np.array(
        [np.bincount(group, weights * rows, count) for weights in (values, 1.0) for rows in members]
    )
    bits = stream(0, "bootstrap", key).bit_generator  # Raw bits stay the same in every NumPy.
    totals = []
    for first in range(0, DRAWS, step := max(1, _VALUES_AT_ONCE // count)):
        draws = min(step, DRAWS - first)
        picks = ((bits.random_raw((draws, count)) >> 32) * count >> 32).view(np.int64)
        picks += count * np.arange(draws)[:, None]
        totals.append(
            np.bincount(picks.ravel(), minlength=picks.size).reshape(draws, count) @ sums.T
        )
    total, rows = np.split(np.vstack(totals), 2, axis=1)
    present = (rows > 0).sum(axis=1)
    means = (total / np.maximum(rows, 1)).sum(axis=1) / np.maximum(present, 1)
    return np.where(present > 0, means, means[present > 0].mean())


def interval(replicates: Floats) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.quantile(replicates, [_TAIL, 1 - _TAIL])
    return float(low), float(high)


def times_beaten(replicates: Floats, rivals: Floats) -> int:
    """How many rivals [rival, draw] are higher in at least 97.5% of the same draws."""
    return int(((rivals > replicates).mean(axis=1) >= 1 - _TAIL).sum())
