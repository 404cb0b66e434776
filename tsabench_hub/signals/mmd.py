"""The kernel two-sample test of maximum mean discrepancy (MMD), in flat memory."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.arrays import finite_array

MOST_SIGNALS = 100_000
MOST_PERMUTATIONS = 9_999
_BLOCK = 1024
_ROWS_FOR_MEDIAN = 2000


@dataclass(frozen=True)
class MmdTest:
    """The statistic, and three verdicts on "both samples have one distribution"."""

    mmd: float
    """The biased estimate, which is the effect size."""
    mmd_squared_unbiased: float
    sigma: float
    rademacher_bound: float
    """On `mmd`."""
    hoeffding_bound: float
    """On `mmd_squared_unbiased`. Bogodorova et al. call it asymptotic."""
    p_value: float
    rejected: dict[str, bool]
    """By `rademacher`, `hoeffding` and `permutation`."""


def bounds(size: int, significance: float) -> tuple[float, float]:
    """The Rademacher and Hoeffding thresholds, for a kernel that is at most 1."""
    log = math.log(1 / significance)
    return math.sqrt(2 / size) * (1 + math.sqrt(2 * log)), 4 * math.sqrt(log / size)


def mmd_test(
    first: ArrayLike,
    second: ArrayLike,
    *,
    paired: bool = False,
    significance: float = 0.05,
    permutations: int = 999,
    seed: int = 0,
) -> MmdTest:
    """Compare two samples, a signal a row, with a Gaussian kernel of sigma = median / sqrt(2).

    Use `paired` when row i of `second` was made from row i of `first`: rows then swap only within
    their pair, and the test sees any systematic change.
    """
    x, y = finite_array(first, "first"), finite_array(second, "second")
    m, n = len(x), len(y)
    if x.shape[1:] != y.shape[1:] or (paired and m != n):
        raise TsabenchError(f"The samples' shapes do not match: {x.shape} and {y.shape}.")
    if min(m, n) < 2 or max(m, n) > MOST_SIGNALS:
        raise TsabenchError(f"Each sample needs from 2 to {MOST_SIGNALS:,} signals.")
    if not (0 < significance < 1 and 1 <= permutations <= MOST_PERMUTATIONS):
        raise TsabenchError(
            f"significance must be from 0 to 1, and permutations from 1 to {MOST_PERMUTATIONS}."
        )
    random = np.random.default_rng(seed)
    pooled = np.vstack([x.reshape(m, -1), y.reshape(n, -1)])
    pooled -= pooled.mean(axis=0)
    median = _median_distance(pooled[random.permutation(m + n)[:_ROWS_FOR_MEDIAN]])
    pooled /= median

    # Column 0 marks the first sample, and each later one a reshuffle of it.
    in_first = np.empty((m + n, 1 + permutations), bool)
    in_first[:, 0] = np.arange(m + n) < m
    for column in in_first.T[1:]:
        kept = random.random(m) < 0.5
        column[:] = np.append(kept, ~kept) if paired else random.permutation(in_first[:, 0])

    def weights(rows: slice) -> Floats:
        marks = in_first[rows]
        return np.hstack([marks[:, :1], ~marks[:, :1], np.where(marks, 1 / m, -1 / n)])

    sums = np.zeros(3 + permutations)
    for top in range(0, m + n, _BLOCK):
        rows = slice(top, top + _BLOCK)
        products = np.zeros(weights(rows).shape)
        for left in range(top, m + n, _BLOCK):  # The kernel is symmetric.
            columns = slice(left, left + _BLOCK)
            kernel = np.exp(-_squared_distances(pooled[rows], pooled[columns]))
            products += (1 if left == top else 2) * (kernel @ weights(columns))
        sums += (weights(rows) * products).sum(axis=0)

    within_x, within_y, observed = sums[:3].tolist()
    cross = within_x / m**2 + within_y / n**2 - observed
    unbiased = (within_x - m) / (m * (m - 1)) + (within_y - n) / (n * (n - 1)) - cross
    mmd = math.sqrt(max(observed, 0))
    p_value = (int((sums[3:] >= observed - 1e-14).sum()) + 1) / (permutations + 1)
    rademacher, hoeffding = bounds(min(m, n), significance)
    rejected = {
        "rademacher": mmd >= rademacher,
        "hoeffding": unbiased >= hoeffding,
        "permutation": p_value <= significance,
    }
    return MmdTest(mmd, unbiased, median / math.sqrt(2), rademacher, hoeffding, p_value, rejected)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * (a @ b.T), 0)


def _median_distance(rows: Floats) -> float:
    """Over pairs that differ, so that repeated signals cannot make it zero."""
    squares = _squared_distances(rows, rows)[np.triu_indices(len(rows), 1)]
    apart = squares[squares > 1e-12 * squares.max()]
    return float(np.median(np.sqrt(apart))) if len(apart) else 1.0
