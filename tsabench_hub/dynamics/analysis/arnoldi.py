"""Arnoldi's method, which finds some eigenvalues and shows where there are no others.

Let p be the monic polynomial whose roots are the Ritz values, and v the start. An eigenvalue μ of
the operator T, with the unit left eigenvector y, has |p(μ)| |y·v| ≤ |p(T) v|, and the right side is
known. v is standard normal, so |y·v| is almost never tiny: no eigenvalue lies where |p| is large.
ARPACK keeps p to itself, and so cannot tell whether it has missed one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsabench_hub.support.arrays import Array, Bools, Complexes, Floats

_LEAST_WEIGHT = 1e-5  # Of |y·v|. The chance of less is 1e-5 for a real y, and 1e-10 otherwise.
_RESIDUAL = 1e-10
_SAME = 1e-4  # This near a converged Ritz value, another eigenvalue would have shown.
_DOUBT = 3.0  # Where log |p| has less to spare, another shift is cheaper than more halving.
_MOST_HALVINGS = 40
_QUARTERS = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]) / 2


class Squares(NamedTuple):
    """A part of the complex plane."""

    centres: Complexes
    half_sides: Floats

    @classmethod
    def about_zero(cls, half_side: float) -> "Squares":
        return cls(np.zeros(1, complex), np.full(1, half_side, float))

    def where(self, kept: Bools) -> "Squares":
        return Squares(self.centres[kept], self.half_sides[kept])

    def quartered(self) -> "Squares":
        centres = self.centres[:, None] + self.half_sides[:, None] * _QUARTERS
        return Squares(centres.ravel(), self.half_sides.repeat(4) / 2)


class Ritz(NamedTuple):
    """Estimates of the operator's eigenvalues."""

    values: Complexes
    converged: Bools
    coordinates: Complexes
    """[basis vector, value]"""
    log_limit: float
    """No eigenvalue has log |p| above this."""

    def unsearched(
        self, squares: Squares, pole: complex, wanted: Callable[[Squares], Bools]
    ) -> Squares:
        """The wanted parts that may hold a further z for which 1 / (z - pole) is an eigenvalue."""
        left = []
        for _ in range(_MOST_HALVINGS):
            squares = squares.where(wanted(squares))
            offset, radius = squares.centres - pole, 1.5 * squares.half_sides
            # The circle round a square maps to a circle, inside out if it holds the pole.
            power = np.abs(offset) ** 2 - radius**2
            with np.errstate(all="ignore"):
                gaps = np.abs((offset.conj() / power)[:, None] - self.values)
                least = self._margin(np.sign(power)[:, None] * gaps - (radius / power)[:, None])
                central = self._margin(np.abs(1 / offset[:, None] - self.values))
            hopeless = (central < _DOUBT) & (8 * radius < np.abs(offset))
            left.append(squares.where(~(least > 0) & hopeless))
            squares = squares.where(~(least > 0) & ~hopeless).quartered()
            if not len(squares.centres):
                break
        return Squares(*map(np.concatenate, zip(*left, squares, strict=True)))

    def _margin(self, distances: Floats) -> Floats:
        floor = _SAME * np.abs(self.values) * self.converged
        return np.asarray(np.log(np.maximum(distances, floor)).sum(axis=1) - self.log_limit)


class Arnoldi:
    """An orthonormal basis of v, T v, T² v and so on. Each entry is measured in its `scales`."""

    def __init__(
        self, operator: Callable[[Array], Array], scales: Floats, start: Array, most: int
    ) -> None:
        self._operator, self._scales, self._steps = operator, scales, 0
        self._basis = np.empty((most + 1, len(start)), start.dtype)
        self._hessenberg = np.zeros((most + 1, most), start.dtype)
        self._basis[0] = start / np.linalg.norm(start)
        self._log_limit = float(np.log(np.linalg.norm(start) / _LEAST_WEIGHT))

    def extend(self, steps: int) -> Ritz:
        """Go on to that many steps in all."""
        for k in range(self._steps, steps):
            basis = self._basis[: k + 1]
            vector = self._operator(basis[k] * self._scales) * (1 / self._scales)
            for _ in range(2):  # Gram-Schmidt twice is orthogonal to rounding.
                parts = (basis @ vector.conj()).conj()
                vector -= parts @ basis
                self._hessenberg[: k + 1, k] += parts
            length = self._hessenberg[k + 1, k] = max(abs(np.vdot(vector, vector)) ** 0.5, 1e-150)
            self._basis[k + 1] = vector * (1 / length)
            self._log_limit += np.log(length)
        self._steps = steps
        values, coordinates = np.linalg.eig(self._hessenberg[:steps, :steps])
        residuals = np.abs(self._hessenberg[steps, steps - 1] * coordinates[-1])
        converged = residuals < _RESIDUAL * np.abs(values)
        return Ritz(values.astype(complex), converged, coordinates.astype(complex), self._log_limit)

    def vectors(self, coordinates: Complexes) -> Complexes:
        """[value, entry]: the Ritz vectors with those coordinates."""
        return np.asarray(coordinates.T @ self._basis[: self._steps] * self._scales)
