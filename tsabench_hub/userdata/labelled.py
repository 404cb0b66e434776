"""Turns a table or arrays into inputs and labels, and finds columns that must be left out."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError, examples, located, unknown
from tsabench_hub.userdata.annotations import ANNOTATIONS, annotations_for
from tsabench_hub.userdata.arrays import finite_array, real_array
from tsabench_hub.userdata.labels import LEAST_ROWS, NO, YES, Labels, read_labels
from tsabench_hub.userdata.outliers import tamed
from tsabench_hub.userdata.reader import UNTITLED
from tsabench_hub.userdata.table import Table

_GIVES_AWAY, _DOUBTFUL, _GAPS_GIVE_AWAY = 0.98, 0.95, 0.85
_FEW_VALUES, _MOST_CATEGORIES = 10, 200
_ID = re.compile(
    r"(.*_)?(id|idx|index|uuid)|__index_level.*|unnamed.*|(sample|case|row|scenario)?_?(no\.?|number|#)?"
)


@dataclass(frozen=True, eq=False)
class Labelled:
    """Inputs and labels, and what in a table was taken as what."""

    x: Array
    labels: Labels
    outliers: Ints
    """The rows with a value far from the rest of its column, furthest first."""
    used: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""
    doubtful: dict[str, float] = field(default_factory=dict)
    """Columns that were used but nearly give the label away, with their accuracy alone."""


def labelled_arrays(x: ArrayLike, labels: ArrayLike) -> Labelled:
    """Checked arrays. Every input is used, since the caller chose them."""
    inputs, classes = finite_array(x, "x"), real_array(labels, "labels")
    if inputs.ndim < 2 or classes.shape != inputs.shape[:1]:
        raise TsabenchError(
            f"x needs a row for each label, but the shapes are {inputs.shape} and {classes.shape}."
        )
    if np.unique(classes).tolist() != [0, 1]:
        raise TsabenchError("labels must be 0 (stable) or 1 (unstable), with both present.")
    whole = classes.astype(np.int64)
    columns = enumerate(inputs.reshape(len(inputs), -1).T)
    if doubts := [f"column {k} {why}" for k, v in columns if (why := _leak(v, whole))]:
        warnings.warn(f"Of x, {examples(doubts)}.", stacklevel=3)
    values, outliers = tamed(inputs)
    return Labelled(values, Labels(whole, "1", "0"), outliers)


def labelled_table(
    table: Table, label: str, unstable: object, use: Iterable[str], drop: Iterable[str]
) -> Labelled:
    """The table's usable columns. Those in `use` are taken whatever they seem to be."""
    labels = read_labels(table, table.key(label), unstable)
    others = [key for key in table.columns if key != table.key(label)]
    forced, dropped = (
        {table.key(title) for title in ([titles] if isinstance(titles, str) else titles)}
        for titles in (use, drop)
    )
    for key in (forced | dropped) - set(others):
        with located(table.path):
            raise unknown("column", key, [table.titles[key] for key in others])
    for key in forced & dropped:
        raise TsabenchError(f"{table.path}: {table.titles[key]} is both used and dropped.")
    earlier = {*ANNOTATIONS, *annotations_for(table).replaced}
    inputs, left_out, doubtful = {}, {}, {}
    for key in others:
        title = table.titles[key]
        if key in forced:
            inputs[title] = _complete(table, key)
        elif key in dropped or title in earlier:
            left_out[title] = "you dropped it" if key in dropped else "it is an earlier annotation"
        elif why := _objection(table, key, labels.classes):
            left_out[title] = why
        else:
            values = inputs[title] = _complete(table, key)
            if (
                values.shape[1] == 1
                and (alone := _alone(values[:, 0], labels.classes)) >= _DOUBTFUL
            ):
                doubtful[title] = alone
    if not inputs:
        named = examples([f"{title} ({reason})" for title, reason in left_out.items()], 6)
        raise TsabenchError(
            f"{table.path}: no column is left to learn from. Name one with --use. {named}".strip()
        )
    x, outliers = tamed(np.hstack(list(inputs.values())))
    return Labelled(x, labels, outliers, list(inputs), left_out, doubtful)


def _objection(table: Table, key: str, labels: Ints) -> str | None:
    """Why a column should be left out."""
    if key != "x" and "x" in table.columns and table.holds_lists("x"):
        return "the list x is the input"
    if table.titles[key].startswith(UNTITLED):
        return "it has no title"
    if _ID.fullmatch(key):
        return "it is an id"
    if table.titles[key] in map(str.strip, table.sheet.index):
        return "it is the data frame's index"
    if table.holds_lists(key):
        return None
    if table.holds_words(key) and not set(_words(table, key)) <= YES | NO:
        return "it holds words"
    if table.is_empty(key):
        return "it is empty"
    return (why := _leak(_values(table, key)[:, 0], labels)) and f"it {why}"


def _words(table: Table, key: str) -> Array:
    return pc.utf8_lower(table.text(key)).to_numpy()


def _values(table: Table, key: str) -> Array:
    """[row, n]. Yes and no are 1 and 0, and other words get a column each."""
    place = f"{table.path}: {table.titles[key]}"
    if table.holds_lists(key):
        try:
            return column_array(table.columns[key]).astype(float).reshape(len(table), -1)
        except (ValueError, TypeError):
            raise TsabenchError(f"{place} must hold lists of numbers, of one length.") from None
    if not table.holds_words(key):
        return table.numbers(key)[:, None]
    kinds = set(words := _words(table, key))
    if len(kinds) > _MOST_CATEGORIES:
        raise TsabenchError(f"{place} has more than the limit of {_MOST_CATEGORIES} categories.")
    if kinds <= YES | NO:
        return 1.0 * np.isin(words, list(YES))[:, None]
    return 1.0 * (words[:, None] == np.array(sorted(kinds), object))


def _complete(table: Table, key: str) -> Floats:
    values = _values(table, key)
    for cause, wrong in (("empty", np.isnan(values)), ("infinite", np.isinf(values))):
        if len(rows := np.flatnonzero(wrong.any(axis=1))):
            raise TsabenchError(
                f"{table.place(rows[0])}: {table.titles[key]} is {cause} in {len(rows):,} of "
                f"{len(table):,} rows. Correct them, or leave the column out with --drop."
            )
    return values


def _leak(values: Array, labels: Ints) -> str | None:
    """Whether a column counts the rows, or alone tells the classes."""
    if len(values) < LEAST_ROWS:
        return None
    steps = np.diff(np.sort(values))
    if steps.min() > 0 and np.median(steps) == 1:
        return "is an id"
    for part, least in ((values, _GIVES_AWAY), (np.isnan(values), _GAPS_GIVE_AWAY)):
        if (accuracy := _alone(part, labels)) >= least:
            return f"gives the label away ({accuracy:.1%} right by itself)"
    return None


def _alone(values: Array, labels: Ints) -> float:
    """The balanced accuracy of one threshold, or of a look-up where there are few values."""
    distinct, place = np.unique(values, return_inverse=True)  # NaN is one value, the last.
    stable, unstable = (
        np.bincount(place[labels == k], minlength=len(distinct)) / (labels == k).sum()
        for k in (0, 1)
    )
    gap = stable - unstable
    apart = np.abs(gap).sum() / 2 if len(distinct) <= _FEW_VALUES else np.abs(gap.cumsum()).max()
    return float(1 + apart) / 2
