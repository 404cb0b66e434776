"""The sample significance index (SSI) of Zheng et al., equation 12."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logsumexp

from tsabench_hub.learning.probes import Network, Probes, train_probes
from tsabench_hub.learning.pruning import MISJUDGED_SSI, believable, kept_count, stratified_rows
from tsabench_hub.learning.stability import stability_score
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, examples, unknown
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say
from tsabench_hub.userdata.annotations import source_rows
from tsabench_hub.userdata.labelled import Labelled, labelled_arrays, labelled_table
from tsabench_hub.userdata.reader import as_table
from tsabench_hub.userdata.table import column_key

PROBES, EPOCH, EARLY_EPOCH = 10, 80, 10
_PAPERS_ROWS, _FEW_OUTLIERS = 4000, 0.05
_NETWORKS = ("mlp", "cnn", "lstm")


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
    used: list[str]
    """A table's columns that were the inputs."""
    unstable_value: str
    """The label's value that was taken as unstable."""
    outliers: Ints
    """The rows with a value far from the rest of its column, as a diverged run has."""

    @property
    def misjudged(self) -> Ints:
        """The rows whose stability score has the sign of the other class."""
        return np.flatnonzero((self.p_unstable >= 0.5) != (self.labels == 1))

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


def _an_epoch(labels: Ints, outliers: Ints) -> Ints:
    """Each row, with repeats of a rare class and of a small table.

    Without them the early probes would only have learned to answer with the commoner class.
    Outliers are left out, unless they are so many that they are part of what a class looks like.
    """
    counts = np.bincount(labels)
    repeats = np.maximum(counts.max() // counts, 1)[labels]
    if (np.bincount(labels[outliers], minlength=2) <= _FEW_OUTLIERS * counts).all():
        repeats[outliers] = 0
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

    For a table's file or a data frame, `labels` names the label's column, and `unstable`
    its value for unstable rows. A column that is an id or gives the label away is left out,
    unless it is in `use`. In arrays, such a column is used, with a warning.
    """
    if network not in _NETWORKS:
        raise unknown("network", network, _NETWORKS)
    if min(probes, epoch, early_epoch) < 1:
        raise TsabenchError("probes, epoch and early_epoch must each be at least 1.")
    if isinstance(labels, str | int):
        table = as_table(x, [column_key(str(labels))], alike=True)
        rows = labelled_table(table, str(labels), unstable, use, drop)
        _say_reading(rows, table.titles[table.key(str(labels))])
        places = source_rows(table)[rows.outliers], "row" if table.lines is None else "line"
    else:
        rows = labelled_arrays(x, labels)
        places = rows.outliers, "index"
    if len(rows.outliers):
        say(
            f"Values far from the rest of their column, as a diverged run gives, are at "
            f"{places[1]} {examples(places[0].tolist(), 10)}. They do not set the scale."
        )
    classes = rows.labels.classes
    options: dict[str, Any] = {
        "rows": _an_epoch(classes, rows.outliers),
        "network": _torch_network(network),
    }
    epochs, workers = {early_epoch, epoch}, worker_count(workers)
    trained = train_probes(rows.x, classes, probes, epochs, seed, workers, **options)
    ssi, early, p_unstable = judge(trained, rows.x, classes, epoch, early_epoch)
    for k, name in enumerate(("stable", "unstable")):
        if (wrong := ((p_unstable[classes == k] >= 0.5) != k).mean()) > 0.5:
            say(
                f"The probes misjudge {wrong:.0%} of the {name} rows, so they have not learned "
                "that class. Its scores cannot be trusted, and none of its rows is doubted."
            )
    reading = (rows.left_out, rows.used, rows.labels.unstable, rows.outliers)
    return Significance(ssi, early, stability_score(p_unstable, ssi), p_unstable, classes, *reading)


def _torch_network(name: str) -> Network | None:
    """None for the MLP, which is compiled."""
    if name == "mlp":
        return None
    from tsabench_hub.learning.networks import Lstm, cnn

    return cnn if name == "cnn" else Lstm


def _say_reading(rows: Labelled, label: str) -> None:
    labels, unstable = rows.labels, int(rows.labels.classes.sum())
    lines = [
        f"In {label}, {labels.unstable} is taken as unstable ({unstable:,} rows) and "
        f"{labels.stable} as stable ({len(labels.classes) - unstable:,}). --unstable changes that.",
        f"Inputs ({len(rows.used):,}): {examples(rows.used, 12)}",
        *(f"Left out {title}: {reason}." for title, reason in rows.left_out.items()),
        *(
            f"Used {title}, which is {accuracy:.0%} right alone. Is it an outcome?"
            for title, accuracy in rows.doubtful.items()
        ),
    ]
    say("\n".join(map(printable, lines)))
