"""Turns a table or arrays into inputs and labels, and finds columns that must be left out."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from tsabench_hub.arrays import Array, Ints
from tsabench_hub.columns import column_array
from tsabench_hub.errors import TsabenchError, examples, unknown
from tsabench_hub.tables import Table, column_key

ANNOTATIONS = ("source_row", "ssi", "ssi_early", "stability_score", "likely_mislabelled")
LEAST_ROWS = 20
_GIVES_AWAY = 0.98
_FEW_VALUES = 10
_ID = re.compile(r"(.*_)?(id|idx|index|uuid)|(sample|case|row|scenario)?_?(no\.?|number|#)?")
_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "-1", "false", "no", "n", "f"}


@dataclass(frozen=True, eq=False)
class Labelled:
    """Inputs and labels, 1 for unstable, and the columns that were left out, with reasons."""

    x: Array
    labels: Ints
    left_out: dict[str, str]


def labelled_arrays(x: ArrayLike, labels: ArrayLike) -> Labelled:
    """Checked arrays. Every input is used, since the caller chose them."""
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
    columns = inputs.reshape(len(inputs), -1).T
    doubts = {k: why for k, v in enumerate(columns) if (why := _doubt(v, classes.astype(np.int64)))}
    if doubts:
        named = examples([f"column {k} {why}" for k, why in doubts.items()])
        warnings.warn(f"Of x, {named}.", stacklevel=3)
    return Labelled(inputs, classes.astype(np.int64), {})


def labelled_table(
    table: Table, label: str, unstable: object, use: Iterable[str], drop: Iterable[str]
) -> Labelled:
    """The table's usable columns. Those in `use` are taken whatever they seem to be."""
    labels = _labels(table, column_key(label), unstable)
    others = [key for key in table.columns if key != column_key(label)]
    forced, dropped = (
        {column_key(title) for title in ([titles] if isinstance(titles, str) else titles)}
        for titles in (use, drop)
    )
    for key in (forced | dropped) - set(others):
        raise unknown(f"column of {table.path}", key, [table.titles[key] for key in others])
    lists = [key for key in others if table.holds_lists(key)]
    inputs, left_out = [], {}
    for key in others:
        reason = "you dropped it" if key in dropped else None
        if key not in forced and not reason:
            reason = _by_name(key, "x" in lists)
        if not reason:
            values = _values(table, key, key in lists)
            if values is None:
                reason = "it holds words"
            elif key not in forced and key not in lists:
                reason = (why := _doubt(values[:, 0], labels)) and f"it {why}"
                reason = reason or ("it is empty" if np.isnan(values).all() else None)
            if values is not None and not reason:
                inputs.append(_complete(table, key, values))
        if reason:
            left_out[table.titles[key]] = reason
    if not inputs:
        named = examples([f"{title} ({reason})" for title, reason in left_out.items()], 6)
        raise TsabenchError(
            f"{table.path}: no column is left to learn from. Name one with --use. {named}".strip()
        )
    return Labelled(np.hstack(inputs), labels, left_out)


def _by_name(key: str, has_x: bool) -> str | None:
    if has_x and key != "x":
        return "the list x is the input"
    if key in ANNOTATIONS:
        return "it is an earlier annotation"
    return "it is an id" if _ID.fullmatch(key) else None


def _values(table: Table, key: str, is_list: bool) -> Array | None:
    """[row, n], or None for words."""
    if is_list:
        try:
            return column_array(table.columns[key]).astype(float).reshape(len(table), -1)
        except (ValueError, TypeError):
            title = table.titles[key]
            raise TsabenchError(f"{table.path}: {title} must hold lists of one length.") from None
    if table.holds_words(key):
        words = pc.utf8_lower(table.text(key)).to_numpy()
        return np.isin(words, list(_YES))[:, None] * 1.0 if {*words} <= _YES | _NO else None
    return table.numbers(key)[:, None]


def _complete(table: Table, key: str, values: Array) -> Array:
    if len(wrong := np.flatnonzero(~(np.abs(values) < 1e30).all(axis=1))):
        raise TsabenchError(
            f"{table.place(wrong[0])}: {table.titles[key]} is missing or too large in "
            f"{len(wrong):,} rows. Fill them, or leave the column out with --drop."
        )
    return values.astype(np.float32)


def _doubt(values: Array, labels: Ints) -> str | None:
    """Why a column should not be an input: it counts the rows, or it alone tells the classes."""
    if len(values) < LEAST_ROWS:
        return None
    distinct, place = np.unique(values, return_inverse=True)  # NaN is one value, the last.
    if len(distinct) == len(values) and np.median(np.diff(distinct)) == 1:
        return "is an id"
    stable, unstable = (
        np.bincount(place[labels == k], minlength=len(distinct)) / (labels == k).sum()
        for k in (0, 1)
    )
    gap = stable - unstable
    apart = np.abs(gap).sum() / 2 if len(distinct) <= _FEW_VALUES else np.abs(gap.cumsum()).max()
    if (accuracy := (1 + apart) / 2) >= _GIVES_AWAY:
        return f"gives the label away ({accuracy:.1%} right by itself)"
    return None


def _labels(table: Table, key: str, unstable: object) -> Ints:
    title = table.titles[key]
    if len(table) < LEAST_ROWS:
        raise TsabenchError(f"{table.path}: {len(table)} rows are too few. Give {LEAST_ROWS}.")
    cells = [_plain(cell) for cell in table.text(key).to_pylist()]
    counts = Counter(cells)
    if "" in counts:
        raise TsabenchError(f"{table.place(cells.index(''))}: {title} is empty.")
    if len(counts) != 2:
        ranked = counts.most_common()
        place = table.place(cells.index(ranked[-1][0])) if len(ranked) > 2 else table.path
        found = examples([f"'{value[:20]}' ({count})" for value, count in ranked], 5)
        raise TsabenchError(f"{place}: {title} must have two values, but has {found}.")
    chosen = _unstable_value(key, set(counts)) if unstable is None else _plain(str(unstable))
    if chosen not in counts:
        choices = " or ".join(f"--unstable={value[:20]}" for value in sorted(counts))
        raise TsabenchError(f"{table.path}: which value of {title} is unstable? Give {choices}.")
    return (np.array(cells) == chosen).astype(np.int64)


def _plain(cell: str) -> str:
    return re.sub(r"^\+?(-?\d+)([.,]0*)?$", r"\1", cell.strip().casefold())


def _unstable_value(key: str, values: set[str]) -> str | None:
    """None where it would be a guess, which would turn every stability score's sign."""
    if values == {"stable", "unstable"}:
        return "unstable"
    yes, no = values & _YES, values & _NO
    if not (yes and no):
        return None
    if re.search("[ui]nstab", key):
        return yes.pop()
    if key in ("stable", "is_stable", "isstable"):
        return no.pop()
    return "1" if values == {"0", "1"} and "stab" not in key else None
