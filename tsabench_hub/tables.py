"""Reads tables as people save them: CSV with any usual separator, or Parquet."""

import csv
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from tsabench_hub.arrays import Floats, Ints
from tsabench_hub.errors import TsabenchError, nearest
from tsabench_hub.files import PathLike, existing_file, read_text

LIMIT_MB = 500
MOST_COLUMNS = 10_000
_MOST_TITLE_LINES = 100
PARQUET = (".parquet", ".pq")
_SEPARATORS = ",;\t|"
_CELLS_A_BLOCK = 200_000
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DECIMAL_COMMA = r"^\s*[+-]?((0|\d{4,}),\d+|\d+,(\d{1,2}|\d{4,}))\s*$"
_CODE = r"^\s*0\d|^\s*\d{16,}\s*$"  # Digits that a float would change.
_MISSING = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]


class NoHeaderError(TsabenchError):
    """No line of a file looks like the header that is wanted."""


def _is_missing(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.is_in(pc.utf8_lower(text), pa.array(_MISSING))


def column_key(title: str) -> str:
    """A column's title without its letter case and spacing."""
    return re.sub(r"[\s-]+", "_", title.strip().casefold())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by `column_key`. Those of a CSV file are text until they are asked for."""

    path: Path | str
    titles: dict[str, str]
    columns: dict[str, pa.ChunkedArray]
    lines: Ints | None = None
    index: pa.ChunkedArray | None = None
    """An untitled first column, as pandas writes a frame's index."""
    metadata: Any = None
    """A Parquet file's own, in which pandas keeps its index."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.path}, {where}"

    def text(self, key: str) -> pa.ChunkedArray:
        """A column as trimmed text, empty where a cell is missing."""
        try:
            return pc.utf8_trim_whitespace(self.columns[key].cast(pa.string())).fill_null("")
        except pa.ArrowException:
            kind = self.columns[key].type
            raise TsabenchError(
                f"{self.path}: '{key}' must hold single values, not {kind}."
            ) from None

    def holds_lists(self, key: str) -> bool:
        """Whether each cell of a column is a list, as in Parquet it can be."""
        kind = self.columns[key].type
        return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))

    def holds_words(self, key: str) -> bool:
        """Whether a column has text and not a single number."""
        text = self.text(key)
        numeric = pc.match_substring_regex(pc.replace_substring(text, ",", "."), NUMBER)
        missing = _is_missing(text)
        return not pc.any(numeric).as_py() and not pc.all(missing).as_py()

    def typed(self, key: str) -> pa.ChunkedArray | pa.Array:
        """A column for writing out again: as numbers if nothing is lost by that, else as it is."""
        column = self.columns[key]
        if self.lines is None or pc.any(pc.match_substring_regex(column, _CODE)).as_py():
            return column
        try:
            return pa.array(self.numbers(key), from_pandas=True)
        except TsabenchError:
            return column

    def numbers(self, key: str) -> Floats:
        """A column as numbers, NaN where a cell is missing. Decimal commas are understood."""
        column = self.columns[key]
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            given = self.text(key)
            text = pc.replace_substring(given, "\N{MINUS SIGN}", "-")
            self._refuse_thousands(key, text)
            if not pc.any(pc.match_substring(text, ".")).as_py():
                text = pc.replace_substring(text, ",", ".")
            missing = _is_missing(text)
            row = pc.index(pc.or_(missing, pc.match_substring_regex(text, NUMBER)), False).as_py()
            if row >= 0:
                raise TsabenchError(
                    f"{self.place(row)}: {self.titles[key]} must be a plain number, "
                    f"not '{given[row].as_py()[:40]}'."
                )
            column = pc.if_else(missing, None, text)
        return np.array(column.cast(pa.float64(), safe=False).to_numpy(), float)

    def _refuse_thousands(self, key: str, text: pa.ChunkedArray) -> None:
        """1,250 is a decimal only beside a sure decimal comma, and 1.250 only beside none."""
        for mark in ",.":
            marked = text.filter(pc.match_substring(text, mark))
            grouped = rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
            doubtful = pc.all(pc.match_substring_regex(marked, grouped)).as_py()
            if doubtful and self._has_decimal_commas == (mark == "."):
                raise TsabenchError(
                    f"{self.place(pc.index(text, marked[0]).as_py())}: in {self.titles[key]}, is "
                    f"the '{mark}' of {marked[0]} a decimal mark? Save the file with one kind of "
                    "decimal mark, and without thousands separators."
                )

    @cached_property
    def _has_decimal_commas(self) -> bool:
        texts = (column for column in self.columns.values() if pa.types.is_string(column.type))
        return any(pc.any(pc.match_substring_regex(t, _DECIMAL_COMMA)).as_py() for t in texts)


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
