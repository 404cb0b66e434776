"""Turns a table or arrays into inputs and labels, and finds columns that must be left out."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from tsabench_hub.support.arrays import Array, Ints
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError, examples, located, unknown
from tsabench_hub.userdata.table import Table, column_key

ANNOTATIONS = ("source_row", "ssi", "ssi_early", "stability_score", "likely_mislabelled")
LEAST_ROWS = 20
_GIVES_AWAY, _DOUBTFUL, _GAPS_GIVE_AWAY = 0.98, 0.95, 0.85
_FEW_VALUES, _MOST_CATEGORIES = 10, 200
_ID = re.compile(
    r"(.*_)?(id|idx|index|uuid)|__index_level.*|unnamed.*|(sample|case|row|scenario)?_?(no\.?|number|#)?"
)
_YES, _NO = {"1", "true", "yes", "y", "t"}, {"0", "-1", "false", "no", "n", "f"}


@dataclass(frozen=True, eq=False)
class Labelled:
    """Inputs and labels, 1 for unstable, and the columns that were left out, with reasons."""

    x: Array
    labels: Ints
    left_out: dict[str, str]
    doubtful: dict[str, float]
    """Columns that were used but nearly give the label away, with their accuracy alone."""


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
    whole = classes.astype(np.int64)
    columns = enumerate(inputs.reshape(len(inputs), -1).T)
    if doubts := [f"column {k} {why}" for k, v in columns if (why := _fault(v, whole))]:
        warnings.warn(f"Of x, {examples(doubts)}.", stacklevel=3)
    return Labelled(inputs, whole, {}, {})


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
        with located(table.path):
            raise unknown("column", key, [table.titles[key] for key in others])
    has_x = "x" in others and table.holds_lists("x")
    inputs, left_out, doubtful = [], {}, {}
    for key in others:
        title = table.titles[key]
        if key in forced:
            inputs.append(_complete(table, key, _values(table, key)))
        elif why := "you dropped it" if key in dropped else _objection(table, key, labels, has_x):
            left_out[title] = why
        else:
            inputs.append(values := _complete(table, key, _values(table, key)))
            if values.shape[1] == 1 and (accuracy := _alone(values[:, 0], labels)) >= _DOUBTFUL:
                doubtful[title] = accuracy
    if not inputs:
        named = examples([f"{title} ({reason})" for title, reason in left_out.items()], 6)
        raise TsabenchError(
            f"{table.path}: no column is left to learn from. Name one with --use. {named}".strip()
        )
    return Labelled(np.hstack(inputs), labels, left_out, doubtful)


def _objection(table: Table, key: str, labels: Ints, has_x: bool) -> str | None:
    """Why a column should be left out."""
    if has_x and key != "x":
        return "the list x is the input"
    if key in ANNOTATIONS:
        return "it is an earlier annotation"
    if _ID.fullmatch(key):
        return "it is an id"
    if table.holds_lists(key):
        return None
    if table.holds_words(key) and not set(_words(table, key)) <= _YES | _NO:
        return "it holds words"
    values = _values(table, key)[:, 0]
    if np.isnan(values).all():
        return "it is empty"
    return (why := _fault(values, labels)) and f"it {why}"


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
    if kinds <= _YES | _NO:
        return 1.0 * np.isin(words, list(_YES))[:, None]
    return 1.0 * (words[:, None] == np.array(sorted(kinds), object))


def _complete(table: Table, key: str, values: Array) -> Array:
    for cause, wrong in (("empty", np.isnan(values)), ("beyond 1e18", np.abs(values) > 1e18)):
        if len(rows := np.flatnonzero(wrong.any(axis=1))):
            raise TsabenchError(
                f"{table.place(rows[0])}: {table.titles[key]} is {cause} in {len(rows):,} of "
                f"{len(table):,} rows. Mend them, or leave the column out with --drop."
            )
    return values.astype(np.float32)


def _fault(values: Array, labels: Ints) -> str | None:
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
    if "unstable" in values:
        return "unstable"
    if "stable" in values:
        return (values - {"stable"}).pop()
    yes, no = values & _YES, values & _NO
    if not (yes and no):
        return None
    if re.search("[ui]nstab", key):
        return yes.pop()
    if key in ("stable", "is_stable", "isstable"):
        return no.pop()
    return "1" if values == {"0", "1"} and "stab" not in key else None
