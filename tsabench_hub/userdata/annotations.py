"""Adds SSI's columns to a user's table, whose own cells come back as they were given."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.support.arrays import Array, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import replacing
from tsabench_hub.userdata.sheet import PARQUET
from tsabench_hub.userdata.table import Table

ANNOTATIONS = ("source_row", "ssi", "ssi_early", "stability_score", "likely_mislabelled")
_SCORES = ANNOTATIONS[1:4]
_PREFIX = "tsabench_"
_TEXT = (".csv", ".tsv", ".txt")
# A sign alone computes nothing, so "+10% load" and "-" come back unchanged.
_FORMULA = re.compile(r"\s*([=@]|[+-].*([|!]|[^\W\d]\w*\())", re.DOTALL)
_ROWS_A_BLOCK = 10_000


@dataclass(frozen=True)
class Annotations:
    """The titles of the columns to add, and those of an earlier run's, which they replace."""

    titles: list[str]
    replaced: list[str]


def annotations_for(table: Table) -> Annotations:
    """The usual titles, with a prefix if the user has a column of their own under one."""
    own = set(table.titles.values())
    for prefix in (_PREFIX, ""):
        if all(prefix + name in own for name in _SCORES):
            titles = [prefix + name for name in ANNOTATIONS]
            return Annotations(titles, [title for title in titles if title in own])
    for prefix in ("", _PREFIX):
        if not own & {*(titles := [prefix + name for name in ANNOTATIONS])}:
            return Annotations(titles, [])
    raise TsabenchError(f"{table.path}: rename the columns that start with {_PREFIX}.")


def source_rows(table: Table) -> Ints:
    """Each row's line in a text file or workbook, or else its number from 1."""
    return np.arange(1, len(table) + 1) if table.lines is None else table.lines


def is_annotation_of(path: Path, table: Table, pruned: bool) -> bool:
    """Whether a file is what `write_annotated` makes of this table, but for the added values."""
    added, parquet = annotations_for(table).titles, path.suffix.lower() in PARQUET
    own = list(_typed_columns(table).items()) if parquet else _given_columns(table)
    titles = [title if parquet else _inert(title) for title, _ in own]
    try:
        found, columns = _read_back(path, table)
        if found != titles + added:
            return False
        sources = np.array(columns[len(own)], np.int64)
    except (OSError, ValueError, TypeError, csv.Error, pa.ArrowException):
        return False
    rows = np.flatnonzero(np.isin(source_rows(table), sources))
    if len(rows) != len(sources) or not (pruned or len(rows) == len(table)):
        return False
    rows = np.searchsorted(source_rows(table), sources)

    def same(given: pa.ChunkedArray, written: Any) -> bool:
        if parquet:  # NaN equals nothing, so such a column is compared as text.
            return given.equals(written) or str(given.to_pylist()) == str(written.to_pylist())
        cells = map(_inert, given.to_pylist())
        return tuple("" if cell is None else str(cell) for cell in cells) == tuple(written)

    in_order = pruned or (np.diff(rows) > 0).all()
    return bool(in_order) and all(
        same(column.take(rows), written) for (_, column), written in zip(own, columns, strict=False)
    )


def _read_back(path: Path, table: Table) -> tuple[list[str], list[Any]]:
    """The titles and columns of a file in the form that we write."""
    if path.suffix.lower() in PARQUET:
        with pq.ParquetFile(path) as stored:
            data = stored.read()
        return data.column_names, data.columns
    with path.open(encoding="utf-8", newline="") as file:
        columns = list(zip(*csv.reader(file, delimiter=_separator(path, table)), strict=True))
    return [column[0] for column in columns], [column[1:] for column in columns]


def check_writable(path: Path, table: Table) -> None:
    """Refuse a name under which `write_annotated` could not save the table."""
    if path.suffix.lower() not in (*_TEXT, *PARQUET):
        raise TsabenchError(f"{path}: the name must end in .csv, .tsv, .txt or .parquet.")
    if path.suffix.lower() in _TEXT and any(map(table.holds_lists, table.columns)):
        raise TsabenchError(f"{path}: {table.path} has lists, so the name must end in .parquet.")


def write_annotated(path: Path, table: Table, added: Sequence[Array], rows: Ints) -> int:
    """Write some rows, with an array for each of `ANNOTATIONS`.

    Returns how many cells were marked as text, since a spreadsheet would run them as formulas.
    """
    ours = dict(zip(annotations_for(table).titles, map(pa.array, added), strict=True))
    if path.suffix.lower() not in PARQUET:
        return _write_text(path, table, ours, rows)
    data = pa.table(_typed_columns(table) | ours, metadata=table.sheet.metadata)
    with replacing(path) as side:
        pq.write_table(data.take(rows), side)
    return 0


def _given_columns(table: Table) -> list[tuple[str, pa.ChunkedArray]]:
    replaced = annotations_for(table).replaced
    given = zip(table.sheet.titles, table.sheet.columns, strict=True)
    return [(title, column) for title, column in given if title.strip() not in replaced]


def _typed_columns(table: Table) -> dict[str, pa.ChunkedArray]:
    sheet, ours = table.sheet, annotations_for(table).titles
    index = {"": sheet.columns[0]} if not sheet.titles[0].strip() else {}
    return index | {t: table.typed(key) for key, t in table.titles.items() if t not in ours}


def _separator(path: Path, table: Table) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else table.sheet.separator


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    return None if cell != cell else cell


def _write_text(path: Path, table: Table, ours: dict[str, pa.Array], rows: Ints) -> int:
    """With the table's own separator and decimal mark."""
    own, separator, marked = _given_columns(table), _separator(path, table), 0
    mark = "," if table.sheet.separator != "," and table.has_decimal_commas else "."

    def inert(cell: object) -> object:
        nonlocal marked
        written = _inert(cell)
        marked += isinstance(cell, str) and written != cell
        return written

    def shown(value: object) -> str:
        return str(value).lower().replace(".", mark)

    with replacing(path) as side, side.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow([*(inert(title) for title, _ in own), *ours])
        for block in np.array_split(rows, -(-len(rows) // _ROWS_A_BLOCK)):
            cells = [map(inert, column.take(block).to_pylist()) for _, column in own]
            cells += [map(shown, column.take(block).to_pylist()) for column in ours.values()]
            writer.writerows(zip(*cells, strict=True))
    return marked
