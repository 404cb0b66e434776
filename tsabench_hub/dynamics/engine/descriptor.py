"""A linear system that keeps its network's equations, and so stays sparse."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from tsabench_hub.dynamics.engine.sparse_factors import Inverse, superlu
from tsabench_hub.support.arrays import Array, Floats, Ints

_MOST_STATES_SOLVED_WHOLE = 200


@dataclass(frozen=True, eq=False)
class Descriptor:
    """dx/dt = A x + B v and 0 = C x + D v, as the entries of [A B; C D]. Repeated ones add up.

    The Jacobian of the states alone, J = A - B D⁻¹ C, is dense. The variables are in an order of
    elimination that causes little fill.
    """

    values: Floats
    rows: Ints
    columns: Ints
    states: int
    size: int

    @property
    def is_small(self) -> bool:
        """Whether dense methods are the faster ones."""
        return self.states <= _MOST_STATES_SOLVED_WHOLE

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.values).all())

    def stiffest_state(self) -> int:
        """The state whose rate depends most on itself."""
        return int(np.abs(self._matrix.diagonal()[: self.states]).argmax())

    def bordered(self, directions: Floats, pins: Ints, slack: float) -> "Descriptor":
        """With a further variable z for each direction, which takes z times it off the rates.

        The equation of z is x[pin] = slack z.
        """
        extra, (which, rows) = self.size + np.arange(len(pins)), np.nonzero(directions)
        ones = np.ones(len(pins))
        return Descriptor(
            np.concatenate([self.values, -directions[which, rows], ones, -slack * ones]),
            np.concatenate([self.rows, rows, extra, extra]),
            np.concatenate([self.columns, extra[which], pins, extra]),
            self.states,
            self.size + len(pins),
        )

    def times(self, x: Floats) -> Floats:
        """J x, for a vector or for columns."""
        of_states, of_voltages, network = self._parts
        direct = of_states @ x
        return np.asarray(direct[: self.states] - of_voltages @ network(direct[self.states :]))

    def dense(self) -> Floats:
        """J."""
        if (whole := self._whole()) is None:
            return self.times(np.eye(self.states))
        n = self.states
        return np.asarray(
            whole[:n, :n] - whole[:n, n:] @ np.linalg.solve(whole[n:, n:], whole[n:, :n])
        )

    def solve(self, x: Floats, shift: float) -> Floats:
        """(J - shift)⁻¹ x."""
        if (whole := self._whole()) is None:
            return self.inverse(shift).solve(x)
        whole[np.diag_indices(self.states)] -= shift
        padded = np.append(x, np.zeros(self.size - self.states))
        return np.asarray(np.linalg.solve(whole, padded)[: self.states], float)

    def inverse(self, shift: complex) -> Inverse:
        """(J - shift)⁻¹."""
        matrix = self._matrix
        values = matrix.data - shift * self._is_shifted
        return Inverse(csc_array((values, matrix.indices, matrix.indptr), matrix.shape))

    def _whole(self) -> Floats | None:
        """All entries, if they are so few that a sparse matrix would take longer to set up."""
        if self.size > _MOST_STATES_SOLVED_WHOLE:
            return None
        cells = np.bincount(self.rows * self.size + self.columns, self.values, self.size**2)
        return np.asarray(cells.reshape(self.size, self.size), float)

    @functools.cached_property
    def _matrix(self) -> Any:
        """With every state's diagonal entry stored."""
        values, diagonal = np.append(self.values, np.zeros(self.states)), np.arange(self.states)
        places = [np.append(each, diagonal).astype(np.int32) for each in (self.rows, self.columns)]
        return csc_array((values, tuple(places)), (self.size, self.size))

    @functools.cached_property
    def _is_shifted(self) -> Any:
        columns = np.arange(self.size).repeat(np.diff(self._matrix.indptr))
        return (self._matrix.indices == columns) & (columns < self.states)

    @functools.cached_property
    def _parts(self) -> tuple[Any, Any, Callable[..., Array]]:
        matrix, n = self._matrix, self.states
        return matrix[:, :n], matrix[:n, n:], superlu(matrix[n:, n:]).solve
