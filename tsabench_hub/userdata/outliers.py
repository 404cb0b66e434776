"""Keeps a few far-off values, as a diverged run gives, from flattening the rest of a column."""

import numpy as np

from tsabench_hub.support.arrays import Array, Floats, Ints

_MAD_TO_SIGMA = 1.4826
_FAR_SIGMAS, _EDGE_SIGMAS, _MARGIN_SIGMAS = 20.0, 3.0, 2.0
_RARE = 0.05
_ROUNDING = 1e-14


def tamed(x: Floats) -> tuple[Array, Ints]:
    """Inputs [row, ...] as float32, and the rows that hold a rare far-off value, furthest first.

    Each column is centred and scaled first, so that float32 loses none for its offset or its unit.
    In a column with far-off values, those beyond its edges keep their order but move close to them.
    """
    flat = x.reshape(len(x), -1)
    result, furthest = np.empty(flat.shape, np.float32), np.zeros(len(x))
    for k, given in enumerate(flat.T):
        values = given.clip(-1e300, 1e300)
        # Distinct values, since most rows may share one: a zero, or a run's cap on its angles.
        distinct = np.unique(values)
        centre = np.median(distinct)
        sigma = _MAD_TO_SIGMA * np.median(np.abs(distinct - centre))
        sigma = max(sigma, _ROUNDING * abs(centre), 1e-300)
        offsets = values - centre
        if (far := np.abs(offsets) > _FAR_SIGMAS * sigma).any():
            distance = np.log(np.abs(offsets[far])) - np.log(sigma)
            furthest[far] = np.maximum(furthest[far], distance if far.mean() <= _RARE else 0)
            offsets = _drawn_in(offsets, sigma)
        result[:, k] = offsets / sigma
    order = np.argsort(-furthest, kind="stable")
    return result.reshape(x.shape), order[furthest[order] > 0]


def _drawn_in(offsets: Floats, sigma: float) -> Floats:
    beyond = np.abs(offsets) > _EDGE_SIGMAS * sigma
    rank = 1 + np.unique(np.abs(offsets[beyond]), return_inverse=True)[1]
    sigmas = _EDGE_SIGMAS + _MARGIN_SIGMAS * rank / rank.max()
    offsets[beyond] = np.sign(offsets[beyond]) * sigmas * sigma
    return offsets
