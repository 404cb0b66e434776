"""Choosing a part of the training rows by their significance."""

import math
from typing import Any, TypeVar

import numpy as np

from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.errors import TsabenchError, unknown

MISJUDGED_SSI = math.sqrt(2) / 2
SELECTION_SHARES = (0.1, 0.3, 0.5)
_STRATA = 50
_METHODS = ("stratified", "top")


Rows = TypeVar("Rows")


def prune(rows: Rows, keep: float = 0.5, *, method: str = "stratified", seed: int = 0) -> Rows:
    """The share `keep` of a `datasets.Dataset` or a data frame, chosen by SSI, in its own order.

    `stratified` drops misjudged rows and then samples evenly across `ssi_early`, which is safe at
    any size. `top` is the paper's rule, the highest `ssi`, which keeps wrong labels first.
    """
    if method not in _METHODS:
        raise unknown("method", method, _METHODS)
    column = "ssi" if method == "top" else "ssi_early"
    table: Any = rows
    frame = hasattr(table, "iloc")
    names = table.columns if frame else table.column_names if hasattr(table, "select") else ()
    if column not in names:
        raise TsabenchError(
            f"prune needs one split, such as data['train'], with the column '{column}'. "
            "It cannot be streamed."
        )
    columns = table if frame else table.with_format("arrow")
    if not np.isfinite(ssi := np.asarray(columns[column], float)).all():
        raise TsabenchError(f"The column '{column}' has missing values.")
    if method != "top" and "label" in names:
        ssi = believable(ssi, np.asarray(columns["label"]))
    count = kept_count(len(ssi), keep)
    chosen = top_rows(ssi, count) if method == "top" else stratified_rows(ssi, count, seed)
    return table.iloc[chosen] if frame else table.select(chosen)


def believable(ssi_early: Floats, labels: Array) -> Floats:
    """Early SSI, capped in any class that the probes mostly misjudge.

    They have then failed to learn that class, which says nothing against its labels.
    """
    unlearned = [k for k in np.unique(labels) if np.median(ssi_early[labels == k]) > MISJUDGED_SSI]
    return np.where(np.isin(labels, unlearned), np.minimum(ssi_early, MISJUDGED_SSI), ssi_early)


def kept_count(rows: int, keep: float) -> int:
    """How many rows the share `keep` is."""
    if not 0 < keep <= 1:
        raise TsabenchError(f"keep is a share of the rows, above 0 and at most 1, not {keep}.")
    return min(rows, max(1, round(keep * rows)))


def top_rows(ssi: Floats, count: int) -> Ints:
    """The positions of the `count` highest values."""
    return np.sort(np.argsort(-ssi, kind="stable")[:count])


def stratified_rows(ssi_early: Floats, count: int, seed: int) -> Ints:
    """Positions spread evenly over strata of equal width (Zheng, Liu, Lai and Prakash, 2022)."""
    allowed = max(count, int((ssi_early <= MISJUDGED_SSI).sum()))
    pool = np.random.default_rng(seed).permutation(top_rows(-ssi_early, allowed))
    edges = np.histogram_bin_edges(ssi_early[pool], _STRATA)
    stratum = np.digitize(ssi_early[pool], edges[1:-1])
    # Take every stratum's first row, then every stratum's second, until there are enough.
    order = np.argsort(stratum, kind="stable")
    turn = np.empty(len(pool), int)
    turn[order] = np.arange(len(pool)) - np.searchsorted(stratum[order], stratum[order])
    return np.sort(pool[np.argsort(turn, kind="stable")[:count]])
