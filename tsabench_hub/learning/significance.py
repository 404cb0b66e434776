"""The sample significance index (SSI) of Zheng et al., equation 12."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logsumexp

from tsabench_hub.arrays import Array, Floats
from tsabench_hub.cores import worker_count
from tsabench_hub.errors import TsabenchError
from tsabench_hub.learning.probes import Probes, train_probes
from tsabench_hub.learning.stability import stability_score

PROBES, EPOCH, EARLY_EPOCH = 10, 80, 10


@dataclass(frozen=True, eq=False)
class Significance:
    """For each row: SSI, its early value, and the stability score."""

    ssi: Floats
    ssi_early: Floats
    stability_score: Floats
    p_unstable: Floats
    """The probes' mean judgement."""


def error_norm(logits: Floats, labels: Array) -> Floats:
    """The mean over probes of ||p - y||, which for two classes is sqrt(2) p(wrong class).

    It is computed in log space: a float32 softmax gives exactly zero for easy rows.
    """
    wrong = log_expit(np.where(labels == 1, -logits, logits))
    mean = np.exp(logsumexp(wrong, axis=0) - math.log(len(logits)))
    return math.sqrt(2) * np.maximum(mean, np.finfo(float).tiny)


def judge(probes: Probes, x: Array, labels: Array, epoch: int, early_epoch: int) -> Floats:
    """[3, row]: SSI, early SSI and the probes' mean probability of `unstable`."""
    late, early = probes.logits(x, epoch), probes.logits(x, early_epoch)
    return np.stack([error_norm(late, labels), error_norm(early, labels), expit(late).mean(0)])


def sample_significance(
    x: ArrayLike,
    labels: ArrayLike,
    *,
    probes: int = PROBES,
    epoch: int = EPOCH,
    early_epoch: int = EARLY_EPOCH,
    seed: int = 0,
    workers: int | None = None,
) -> Significance:
    """SSI and stability scores for rows `x` with `labels` 0 (stable) or 1 (unstable)."""
    try:
        inputs, classes = np.asarray(x, np.float32), np.asarray(labels, float)
    except (TypeError, ValueError) as error:
        raise TsabenchError(f"x and labels must be arrays of numbers: {error}") from None
    if inputs.ndim < 2 or classes.shape != inputs.shape[:1] or not inputs.size:
        raise TsabenchError(
            f"x needs a row for each label, but the shapes are {inputs.shape} and {classes.shape}."
        )
    if not (finite := np.isfinite(inputs)).all():
        raise TsabenchError(f"x is NaN or infinite at {np.argwhere(~finite)[0].tolist()}.")
    if np.unique(classes).tolist() != [0, 1]:
        raise TsabenchError("labels must be 0 (stable) or 1 (unstable), with both present.")
    if min(probes, epoch, early_epoch) < 1:
        raise TsabenchError("probes, epoch and early_epoch must each be at least 1.")
    trained = train_probes(
        inputs, classes, probes, {early_epoch, epoch}, seed, worker_count(workers)
    )
    ssi, early, p_unstable = judge(trained, inputs, classes, epoch, early_epoch)
    return Significance(ssi, early, stability_score(p_unstable, ssi), p_unstable)
