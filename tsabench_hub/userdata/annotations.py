"""Adds SSI's columns to a user's table, whose own cells come back as they were given."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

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


def is_annotated(path: Path) -> bool:
    """Whether a file has the columns that `write_annotated` adds."""
    try:
        if path.suffix.lower() in PARQUET:
            header = " ".join(pq.read_schema(path).names)
        else:
            with path.open(encoding="utf-8", errors="replace") as file:
                header = file.readline(1_000_000)
    except (OSError, pa.ArrowException):
        return False
    return all(name in header for name in ANNOTATIONS)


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
    sheet, annotations = table.sheet, annotations_for(table)
    ours = dict(zip(annotations.titles, map(pa.array, added), strict=True))
    given = zip(sheet.titles, sheet.columns, strict=True)
    own = [(title, column) for title, column in given if title.strip() not in annotations.replaced]
    if path.suffix.lower() not in PARQUET:
        return _write_text(path, table, own, ours, rows)
    index = {"": sheet.columns[0]} if not sheet.titles[0].strip() else {}
    typed = {title: table.typed(key) for key, title in table.titles.items() if title not in ours}
    with replacing(path) as side:
        pq.write_table(pa.table(index | typed | ours, metadata=sheet.metadata).take(rows), side)
    return 0


def _write_text(
    path: Path,
    table: Table,
    own: list[tuple[str, pa.ChunkedArray]],
    ours: dict[str, pa.Array],
    rows: Ints,
) -> int:
    """With the table's own separator and decimal mark."""
    separator, marked = "\t" if path.suffix.lower() == ".tsv" else table.sheet.separator, 0
    mark = "," if table.sheet.separator != "," and table.has_decimal_commas else "."

    def inert(cell: object) -> object:
        nonlocal marked
        if isinstance(cell, str) and _FORMULA.match(cell):
            marked += 1
            return f"'{cell}"
        return None if cell != cell else cell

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
