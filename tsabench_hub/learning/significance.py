"""The sample significance index (SSI) of Zheng et al., equation 12."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logsumexp

from tsabench_hub.learning.labelled import labelled_arrays, labelled_table
from tsabench_hub.learning.networks import Lstm, cnn
from tsabench_hub.learning.probes import Network, Probes, train_probes
from tsabench_hub.learning.pruning import MISJUDGED_SSI, believable, kept_count, stratified_rows
from tsabench_hub.learning.stability import stability_score
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say
from tsabench_hub.userdata.reader import as_table
from tsabench_hub.userdata.table import column_key

PROBES, EPOCH, EARLY_EPOCH = 10, 80, 10
_PAPERS_ROWS = 4000
_NETWORKS: dict[str, Network | None] = {"mlp": None, "cnn": cnn, "lstm": Lstm}


@dataclass(frozen=True, eq=False)
class Significance:
    """For each row: SSI, its early value, and the stability score."""

    ssi: Floats
    ssi_early: Floats
    stability_score: Floats
    p_unstable: Floats
    """The probes' mean judgement."""
    labels: Ints
    left_out: dict[str, str]
    """A table's columns that were not used, each with the reason."""

    @property
    def suspects(self) -> Ints:
        """The rows most likely mislabelled, worst first: those misjudged early in training."""
        doubt = believable(self.ssi_early, self.labels)
        order = np.argsort(-doubt, kind="stable")
        return order[doubt[order] > MISJUDGED_SSI]

    def kept(self, keep: float = 0.5, seed: int = 0) -> Ints:
        """The rows that `prune` would keep."""
        doubt = believable(self.ssi_early, self.labels)
        return stratified_rows(doubt, kept_count(len(self.ssi), keep), seed)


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


def _an_epoch(labels: Ints) -> Ints:
    """Each row, with repeats of a rare class and of a small table.

    Without them the early probes would only have learned to answer with the commoner class.
    """
    counts = np.bincount(labels)
    repeats = np.maximum(counts.max() // counts, 1)[labels]
    passes = max(1, round(math.sqrt(_PAPERS_ROWS / repeats.sum())))
    return np.arange(len(labels)).repeat(repeats * passes)


def sample_significance(
    x: Any,
    labels: Any,
    *,
    unstable: object = None,
    use: Iterable[str] = (),
    drop: Iterable[str] = (),
    network: str = "mlp",
    probes: int = PROBES,
    epoch: int = EPOCH,
    early_epoch: int = EARLY_EPOCH,
    seed: int = 0,
    workers: int | None = None,
) -> Significance:
    """SSI and stability scores for arrays, with `labels` 0 (stable) or 1 (unstable), or a table.

    For a CSV or Parquet file or a data frame, `labels` names the label's column, and `unstable`
    its value for unstable rows. A column that is an id or gives the label away is left out,
    unless it is in `use`. In arrays, such a column is used, with a warning.
    """
    if network not in _NETWORKS:
        raise unknown("network", network, _NETWORKS)
    if min(probes, epoch, early_epoch) < 1:
        raise TsabenchError("probes, epoch and early_epoch must each be at least 1.")
    if isinstance(labels, str | int):
        label = column_key(str(labels))
        rows = labelled_table(as_table(x, [label]), label, unstable, use, drop)
        for title, reason in rows.left_out.items():
            say(printable(f"Left out {title}: {reason}."))
        for title, accuracy in rows.doubtful.items():
            say(printable(f"Used {title}, which is {accuracy:.0%} right alone. Is it an outcome?"))
    else:
        rows = labelled_arrays(x, labels)
    options: dict[str, Any] = {"rows": _an_epoch(rows.labels), "network": _NETWORKS[network]}
    epochs, workers = {early_epoch, epoch}, worker_count(workers)
    trained = train_probes(rows.x, rows.labels, probes, epochs, seed, workers, **options)
    ssi, early, p_unstable = judge(trained, rows.x, rows.labels, epoch, early_epoch)
    return Significance(
        ssi, early, stability_score(p_unstable, ssi), p_unstable, rows.labels, rows.left_out
    )
