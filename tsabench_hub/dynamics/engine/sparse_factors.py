"""SuperLU's factors of a very sparse matrix, for many solves."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import splu

from tsabench_hub.support.arrays import Array
from tsabench_hub.support.compilation import compiled_sums


def superlu(matrix: Any) -> Any:
    """Factors in the matrix's own order. Raises `LinAlgError` if it is singular."""
    try:
        return splu(matrix, "NATURAL", diag_pivot_thresh=1e-3, relax=1, panel_size=1)
    except RuntimeError as error:
        raise np.linalg.LinAlgError(str(error)) from None


class Inverse:
    """The leading rows and columns of a matrix's inverse, as many as a vector has."""

    def __init__(self, matrix: Any) -> None:
        self._factors, self._type = superlu(matrix), matrix.dtype
        self._steps: tuple[Array, ...] = ()

    def solve(self, x: Array, adjoint: bool = False) -> Array:
        """For a few vectors."""
        padded = np.zeros(self._factors.shape[0], self._type)
        padded[: len(x)] = x
        return np.asarray(self._factors.solve(padded, "H" if adjoint else "N")[: len(x)])

    def __call__(self, x: Array) -> Array:
        """For many vectors. With columns this short, one flat loop is faster than SuperLU's."""
        if not self._steps:
            lower, upper = self._factors.L.tocoo(), self._factors.U.tocoo()
            pivots = upper.diagonal()
            below, above = lower.row > lower.col, np.flatnonzero(upper.row < upper.col)[::-1]
            self._steps = (
                self._factors.perm_r.astype(np.uint32),
                np.append(lower.row[below], upper.row[above]).astype(np.uint32),
                np.append(lower.col[below], upper.col[above]).astype(np.uint32),
                np.append(lower.data[below], upper.data[above] / pivots[upper.col[above]]),
                self._factors.perm_c.astype(np.uint32),
                1 / pivots,
            )
        work, found = np.zeros(self._factors.shape[0], self._type), np.array(x, self._type)
        _substitute(found, work, *self._steps)
        return found


@compiled_sums
def _substitute(
    x: Array,
    work: Array,
    row_order: Array,
    rows: Array,
    columns: Array,
    values: Array,
    column_order: Array,
    scales: Array,
) -> None:
    for k in range(len(x)):
        work[row_order[k]] = x[k]
    for k in range(len(values)):
        work[rows[k]] -= values[k] * work[columns[k]]
    for k in range(len(x)):
        x[k] = work[column_order[k]] * scales[column_order[k]]
