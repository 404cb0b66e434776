"""Reads tables as people save them: CSV with any usual separator, or Parquet."""

import csv
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from tsabench_hub.support.arrays import Ints
from tsabench_hub.support.errors import TsabenchError, nearest
from tsabench_hub.support.files import PathLike, existing_file, read_text
from tsabench_hub.userdata.table import NUMBER, PARQUET, Table, column_key

LIMIT_MB = 500
MOST_COLUMNS = 10_000
_MOST_TITLE_LINES = 100
_SEPARATORS = ",;\t|"
_CELLS_A_BLOCK = 200_000


class NoHeaderError(TsabenchError):
    """No line of a file looks like the header that is wanted."""


def read_table(
    path: PathLike,
    required: Sequence[str] = (),
    is_header: Callable[[list[str]], bool] | None = None,
) -> Table:
    """Read a table that has the `required` columns, skipping any title and empty rows.

    The header is the first line with those columns, or the first that `is_header` accepts.
    """
    path = existing_file(path, LIMIT_MB)
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise TsabenchError(f"{path}: save the sheet as CSV first.")
    if path.suffix.lower() in PARQUET:
        table = _read_parquet(path)
    else:
        try:
            table = _read_csv(path, required, is_header or (lambda keys: set(required) <= {*keys}))
        except csv.Error as error:
            raise TsabenchError(f"{path}: this is not a CSV file: {error}.") from None
    return _with_columns(table, required)


def as_table(source: Any, required: Sequence[str]) -> Table:
    """The table in a file, a data frame or a `datasets.Dataset`."""
    if isinstance(source, str | os.PathLike):
        return read_table(source, required)
    table = source
    if not isinstance(source, Table):
        name = f"The {type(source).__name__}"
        try:
            if hasattr(source, "with_format"):
                data = source.with_format("arrow")[:]
            else:
                data = pa.table(
                    source.reset_index(drop=True) if hasattr(source, "iloc") else source
                )
        except (pa.ArrowException, TypeError, ValueError, KeyError) as error:
            raise TsabenchError(f"{name} is not a table with named columns: {error}") from None
        table = _table(name, data.column_names, data.columns, None)
    return _with_columns(table, required)


def _with_columns(table: Table, required: Sequence[str]) -> Table:
    for key in required:
        if key not in table.columns:
            raise _missing_column(table.path, key, list(table.titles.values()))
    if not table.columns or not len(table):
        raise TsabenchError(f"{table.path}: the table has no rows.")
    return table


def _missing_column(path: Path | str, key: str, titles: list[str]) -> TsabenchError:
    found = nearest(key, [title.strip()[:40] for title in titles[:MOST_COLUMNS]], likeness=0.3)
    hint = f" Did you mean '{key}' where it says '{found}'?" if found else ""
    return TsabenchError(f"{path}: the column '{key}' is missing.{hint}")


def _read_parquet(path: Path) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            if file.metadata.num_rows * file.metadata.num_columns > LIMIT_MB * 1e6 / 4:
                raise TsabenchError(f"{path}: unpacked, it passes the limit of {LIMIT_MB} MB.")
            data = file.read()
    except (pa.ArrowException, OSError):
        raise TsabenchError(f"{path}: this is not a readable Parquet file.") from None
    return replace(
        _table(path, data.column_names, data.columns, None), metadata=data.schema.metadata
    )


def _read_csv(path: Path, required: Sequence[str], is_header: Callable[[list[str]], bool]) -> Table:
    stream = io.StringIO(read_text(path, LIMIT_MB))
    best: list[str] = []
    for first_line, line in enumerate(itertools.islice(stream, _MOST_TITLE_LINES), 1):  # noqa: B007
        splits = {
            s: next(csv.reader([line], delimiter=s, skipinitialspace=True), []) for s in _SEPARATORS
        }
        separator = max(splits, key=lambda s: len(splits[s]))
        titles = splits[separator]
        if is_header([column_key(title) for title in titles]):
            break
        best = max(best, titles, key=lambda t: (len({*map(column_key, t)} & {*required}), len(t)))
    else:
        if not best:
            raise TsabenchError(f"{path}: the file is empty.")
        _refuse_numbers_as_titles(path, best)
        if absent := [key for key in required if key not in map(column_key, best)]:
            raise _missing_column(path, absent[0], best)
        raise NoHeaderError(f"{path}: no header line was found.")
    _refuse_numbers_as_titles(path, titles)
    if len(titles) > MOST_COLUMNS:
        raise TsabenchError(f"{path}: more columns than the limit of {MOST_COLUMNS:,}.")

    lines: list[int] = []

    def rows() -> Iterator[list[str]]:
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            if "".join(cells).strip() and cells != titles:
                lines.append(first_line + reader.line_num)
                if "".join(cells[len(titles) :]).strip():
                    raise TsabenchError(
                        f"{path}, line {lines[-1]}: {len(cells)} values under {len(titles)} "
                        f"columns. Quote any value that contains '{separator}'."
                    )
                yield cells[: len(titles)] + [""] * (len(titles) - len(cells))

    blocks: list[list[pa.Array]] = [[] for _ in titles]
    remaining = rows()
    while block := list(itertools.islice(remaining, _CELLS_A_BLOCK // len(titles))):
        for column, cells in zip(blocks, zip(*block, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    columns = [pa.chunked_array(column, pa.string()) for column in blocks]
    return _table(path, titles, columns, np.array(lines))


def _refuse_numbers_as_titles(path: Path, titles: list[str]) -> None:
    """Whole numbers can be titles, as of buses. A line with decimals and no word is data."""
    cells = [title.strip().replace(",", ".") for title in titles]
    if all(re.match(NUMBER, cell) for cell in cells) and any("." in cell for cell in cells):
        raise NoHeaderError(f"{path}: the file needs a first line with a title for each column.")


def _table(
    path: Path | str, titles: list[str], columns: list[pa.ChunkedArray], lines: Ints | None
) -> Table:
    table = Table(path, {}, {}, lines, columns[0] if titles and not titles[0].strip() else None)
    for title, column in zip(titles, columns, strict=True):
        if key := column_key(title):  # An untitled column is a data frame's index, or empty.
            if key in table.columns:
                raise TsabenchError(f"{path}: the column '{title.strip()}' appears twice.")
            table.titles[key], table.columns[key] = title.strip(), column
    return table
