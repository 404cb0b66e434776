"""The stability score of Zheng et al., equations 13 and 14."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.arrays import real_array


def stability_score(
    p_unstable: ArrayLike, ssi: ArrayLike | None = None, *, training_ssi: ArrayLike | None = None
) -> Floats:
    """Positive where the model says stable, and larger the further a row is from the boundary.

    Without `ssi`, the model's own judgement is taken as the label. SSI is scaled by the range of
    `training_ssi`, and clipped to it. By default that is the range of `ssi`, or without `ssi`
    all that is possible, so that one new sample can be scored alone.
    """
    p = real_array(p_unstable, "p_unstable")
    if not ((p >= 0) & (p <= 1)).all():
        raise TsabenchError("p_unstable must hold probabilities from 0 to 1.")
    if p.ndim == 2 and p.shape[1] == 2 and np.allclose(p.sum(axis=1), 1):  # From predict_proba.
        p = p[:, 1]
    index = math.sqrt(2) * np.minimum(p, 1 - p) if ssi is None else real_array(ssi, "ssi")
    if training_ssi is None:
        training_ssi = [0, np.finfo(float).eps, math.sqrt(2) / 2] if ssi is None else index
    known = real_array(training_ssi, "training_ssi")
    if index.shape != p.shape or not (np.isfinite(index).all() and np.isfinite(known).all()):
        raise TsabenchError("ssi must hold a finite value for each probability.")
    if not known.size or (low := known.min()) == (high := known.max()):
        raise TsabenchError(
            "A stability score needs at least two different training values of SSI."
        )
    # Equation 14 puts the least significant row one decade beyond the next.
    floor = (known[known > low].min() - low) / (high - low) / 10
    distance = -np.log10(np.clip((index - low) / (high - low), floor, 1))
    return np.where(p < 0.5, distance, -distance)
