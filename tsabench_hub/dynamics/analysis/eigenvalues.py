"""The eigenvalues that grow, and the least damped ones, without the dense Jacobian."""

from collections.abc import Callable

import numpy as np

from tsabench_hub.dynamics.analysis.arnoldi import Arnoldi, Squares
from tsabench_hub.dynamics.engine.descriptor import Descriptor
from tsabench_hub.dynamics.engine.sparse_factors import Inverse
from tsabench_hub.signals.ringdown import frequency_and_damping
from tsabench_hub.support.arrays import Bools, Complexes, Floats
from tsabench_hub.support.threads import stop_if_halted

GROWING_PER_S = 1e-3
# Per second, and how often each is applied. Most go to the rotors' modes, the least damped.
_CAYLEY_POLES = {0.01: 1, 0.3: 1, 8.0: 6, 60.0: 2}
_CAYLEY_STEPS = (25, 40, 55, 75, 95, 120, 150, 190)
_MOST_AMPLIFIED = 1e6  # A mode that grows near a pole drowns the others in rounding.
_STEPS_A_SHIFT = 45
_FARTHEST_PER_S = 2.0**14
_SAME = 1e-7

Region = Callable[[Complexes], Callable[[Squares], Bools]]
"""From the eigenvalues found so far, a test of which squares still matter."""


def growing_eigenvalues(jacobian: Descriptor) -> Complexes:
    """All that grow, with one of each conjugate pair."""
    if jacobian.is_small:
        found = np.linalg.eigvals(jacobian.dense()).astype(complex)
    elif (filtered := _outlasting(jacobian)) is not None:
        found = filtered
    else:
        found = _search(jacobian, lambda _: _may_grow, 5j)
    return found[(found.real > GROWING_PER_S) & (found.imag >= 0)]


def least_damped_eigenvalues(
    jacobian: Descriptor, band_hz: tuple[float, float], count: int = 1, most_damping: float = 1.0
) -> Complexes:
    """Up to `count` in a band, the least damped first."""
    low, high = 2 * np.pi * np.array(band_hz)

    def best(found: Complexes) -> Complexes:
        hertz, ratio = frequency_and_damping(found)
        inside = (hertz >= band_hz[0]) & (hertz <= band_hz[1]) & (ratio <= most_damping)
        return found[inside][np.argsort(ratio[inside], kind="stable")[:count]]

    def better(found: Complexes) -> Callable[[Squares], Bools]:
        ratios = frequency_and_damping(best(found))[1]
        bar = ratios[-1] if len(ratios) == count else most_damping

        def wanted(squares: Squares) -> Bools:
            centres, half = squares
            bottom, top = (
                np.maximum(centres.imag - half, low),
                np.minimum(centres.imag + half, high),
            )
            right = centres.real + half
            corner = right + 1j * np.where(right > 0, bottom, top)
            return np.asarray((bottom <= top) & (frequency_and_damping(corner)[1] <= bar))

        return wanted

    if jacobian.is_small:
        return best(np.linalg.eigvals(jacobian.dense()).astype(complex))
    return best(_search(jacobian, better, 0.5j * (low + high)))


def eigenvectors(jacobian: Descriptor, eigenvalue: complex) -> tuple[Complexes, Complexes]:
    """The left and the right one, by inverse iteration."""
    inverse = jacobian.inverse(eigenvalue * (1 + 1e-9))
    left = right = _noise(np.random.default_rng(0), jacobian.states)
    for _ in range(2):
        left, right = inverse.solve(left, adjoint=True), inverse.solve(right)
    return left, right


def _may_grow(squares: Squares) -> Bools:
    centres, half = squares
    return np.asarray((centres.real + half > GROWING_PER_S) & (centres.imag + half >= 0))


def _noise(random: np.random.Generator, size: int) -> Complexes:
    return random.standard_normal(2 * size).view(complex)


def _scales(jacobian: Descriptor, inverse: Inverse) -> Floats:
    """Units for the states in which an operator's rows are about as large as its columns."""
    probes = np.random.default_rng(1).standard_normal((2, jacobian.states))
    rows, columns = (sum(abs(inverse.solve(x, side)) for x in probes) for side in (False, True))
    return np.asarray(np.sqrt(rows / columns))


def _outlasting(jacobian: Descriptor) -> Complexes | None:
    """The eigenvalues that a product of Cayley transforms maps outside the unit circle.

    Those are the ones that grow. Each transform is a step of the trapezoidal rule, so this is a
    simulation with long steps. It gives up where many modes are close to the imaginary axis.
    """
    inverses = {pole: jacobian.inverse(GROWING_PER_S + pole) for pole in _CAYLEY_POLES}
    main = max(_CAYLEY_POLES, key=_CAYLEY_POLES.__getitem__)
    scales = _scales(jacobian, inverses[main])

    def transform(x: Floats) -> Floats:
        for pole, times in _CAYLEY_POLES.items():
            for _ in range(times):
                x = x + 2 * pole * inverses[pole](x)
        return x

    def in_circle(squares: Squares) -> Bools:
        return np.asarray(np.abs(squares.centres) - np.sqrt(2) * squares.half_sides <= 1)

    start = np.random.default_rng(0).standard_normal(jacobian.states)
    arnoldi = Arnoldi(transform, scales, start, _CAYLEY_STEPS[-1])
    for steps in (steps for steps in _CAYLEY_STEPS if steps < jacobian.states):
        ritz = arnoldi.extend(steps)
        if np.abs(ritz.values).max() > _MOST_AMPLIFIED:
            break
        outside = np.abs(ritz.values) > 1
        if not ritz.converged[outside].all():
            continue
        if len(ritz.unsearched(Squares.about_zero(1), 0, in_circle).centres):  # Of 1 / value.
            continue
        found = []
        for x in arnoldi.vectors(ritz.coordinates[:, outside]):  # Rayleigh quotients.
            image = inverses[main](x.real) + 1j * inverses[main](x.imag)
            found.append(
                GROWING_PER_S + main + np.vdot(x / scales**2, x) / np.vdot(x / scales**2, image)
            )
        return np.array(found, complex)
    return None


def _search(jacobian: Descriptor, region: Region, shift: complex) -> Complexes:
    """Eigenvalues that include all of a region, which may shrink as they are found.

    Shift-and-invert runs at one place after another, until no part is left unsearched.
    """
    found, random = np.zeros(0, complex), np.random.default_rng(0)
    squares = Squares.about_zero(_FARTHEST_PER_S)
    inverse = jacobian.inverse(shift)
    scales = _scales(jacobian, inverse)
    while True:
        stop_if_halted()
        start = _noise(random, jacobian.states)
        ritz = Arnoldi(inverse, scales, start, _STEPS_A_SHIFT).extend(_STEPS_A_SHIFT)
        for value in shift + 1 / ritz.values[ritz.converged]:
            value = value.real if abs(value.imag) < _SAME * abs(value - shift) else value
            if not (np.abs(found - value) < _SAME * (1 + abs(value))).any():
                found = np.append(found, value)
        squares = ritz.unsearched(squares, shift, region(found))
        if not len(centres := squares.centres):
            return found
        middle = 1j * np.median(centres.imag)
        shift = centres[np.abs(centres - middle).argmin()]
        inverse = jacobian.inverse(shift)
