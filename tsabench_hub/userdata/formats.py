"""Reads a sheet from a text file, a workbook or a Parquet file."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike, existing_file, read_text
from tsabench_hub.userdata.delimited import SPACES, numbered_rows, possible_headers, split
from tsabench_hub.userdata.sheet import PARQUET, WORKBOOKS, Sheet
from tsabench_hub.userdata.table import NUMBER

LIMIT_MB, WORKBOOK_LIMIT_MB = 500, 50
MOST_COLUMNS = 10_000
_MOST_TITLE_LINES, _LINES_COMPARED = 100, 5
_CELLS_A_BLOCK = 200_000
IsHeader = Callable[[list[str]], bool]


class NoHeaderError(TsabenchError):
    """No line of a file is the header that is wanted. `tried` holds the cells of those seen."""

    def __init__(self, message: str, tried: Iterable[list[str]] = ()) -> None:
        super().__init__(message)
        self.tried = list(tried)


def read_sheet(path: PathLike, is_header: IsHeader) -> Sheet:
    """The rows below the first line whose cells `is_header` accepts, without empty rows."""
    path = existing_file(path, LIMIT_MB)
    if path.suffix.lower() in PARQUET:
        return _read_parquet(path)
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(existing_file(path, WORKBOOK_LIMIT_MB), is_header)
    try:
        return _read_delimited(path, is_header)
    except csv.Error as error:
        raise TsabenchError(f"{path}: this is not a CSV file: {error}.") from None


def _read_parquet(path: Path) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            if file.metadata.num_rows * file.metadata.num_columns > LIMIT_MB * 1e6 / 4:
                raise TsabenchError(f"{path}: unpacked, it passes the limit of {LIMIT_MB} MB.")
            data = _with_stored_index(file.read())
    except (pa.ArrowException, OSError, ValueError, KeyError):
        raise TsabenchError(f"{path}: this is not a readable Parquet file.") from None
    index = (data.schema.pandas_metadata or {}).get("index_columns", [])
    titles = tuple(level for level in index if isinstance(level, str))
    return Sheet(path, data.column_names, data.columns, metadata=data.schema.metadata, index=titles)


def _with_stored_index(data: pa.Table) -> pa.Table:
    """Of a named index with even steps, pandas keeps only the range, in the file's metadata."""
    index = (data.schema.pandas_metadata or {}).get("index_columns", [])
    names = {level["name"] for level in index if isinstance(level, dict)}
    if names - {None, *data.column_names}:
        return pa.Table.from_pandas(data.to_pandas(), preserve_index=True)
    return data


def _read_workbook(path: Path, is_header: IsHeader) -> Sheet:
    from tsabench_hub.userdata.workbook import worksheets

    found, tried = {}, []
    for page in worksheets(path):
        top = page.rows[:_MOST_TITLE_LINES]
        tried += top
        for k in (k for k, row in enumerate(top) if is_header(row)):
            sheet = _gather(path, top[k], enumerate(page.rows_below(k), k + 2), ",")
            found[page.name] = replace(sheet, above=tuple(top[k - 1]) if k else ())
            break
    if len(found) > 1:
        raise TsabenchError(
            f"{path}: the sheets {examples(found, 5)} could each be the table. "
            "Save the one that you mean in a file of its own."
        )
    if not found:
        raise _no_header(path, tried)
    return found.popitem()[1]


def _read_delimited(path: Path, is_header: IsHeader) -> Sheet:
    stream = io.StringIO(read_text(path, LIMIT_MB))
    top = list(itertools.islice(stream, _MOST_TITLE_LINES + _LINES_COMPARED))
    tried = []
    for k, header, separator in possible_headers(top, _MOST_TITLE_LINES, _LINES_COMPARED):
        tried.append(titles := split(header, separator))
        if is_header(titles):
            rest = itertools.chain(top[k + 1 :], stream)
            sheet = _gather(path, titles, numbered_rows(path, rest, separator, k + 1), separator)
            return replace(sheet, above=tuple(split(top[k - 1], separator)) if k else ())
    raise _no_header(path, tried)


def _no_header(path: Path, tried: list[list[str]]) -> TsabenchError:
    if not (tried := [cells for cells in tried if "".join(cells).strip()]):
        return TsabenchError(f"{path}: the file is empty.")
    _refuse_numbers_as_titles(path, max(tried, key=len))
    return NoHeaderError(f"{path}: no header line was found.", tried)


def _refuse_numbers_as_titles(path: Path, titles: list[str]) -> None:
    """Whole numbers can be titles, as of buses. A line with decimals and no word is data."""
    cells = [title.strip().replace(",", ".") for title in titles]
    if all(re.match(NUMBER, cell) for cell in cells) and any("." in cell for cell in cells):
        raise NoHeaderError(f"{path}: the file needs a first line with a title for each column.")


def _gather(
    path: Path, titles: list[str], rows: Iterable[tuple[int, list[str]]], separator: str
) -> Sheet:
    _refuse_numbers_as_titles(path, titles)
    if (width := len(titles)) > MOST_COLUMNS:
        raise TsabenchError(f"{path}: more columns than the limit of {MOST_COLUMNS:,}.")
    lines: list[int] = []

    def filled() -> Iterator[list[str]]:
        for line, cells in rows:
            if not "".join(cells).strip("` \t\N{NO-BREAK SPACE}") or cells == titles:
                continue
            lines.append(line)
            if len(cells) == width:
                yield cells
            # Between spaces, nothing shows which cell of a short row was left out.
            elif "".join(cells[width:]).strip() or separator == SPACES:
                raise TsabenchError(
                    f"{path}, line {line}: {len(cells)} values under {width} columns. "
                    f"Give one for each, and quote any that contains {separator!r} or is empty."
                )
            else:
                yield cells[:width] + [""] * (width - len(cells))

    blocks: list[list[pa.Array]] = [[] for _ in titles]
    remaining = filled()
    while block := list(itertools.islice(remaining, _CELLS_A_BLOCK // width)):
        for column, cells in zip(blocks, zip(*block, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    columns = [pa.chunked_array(column, pa.string()) for column in blocks]
    return Sheet(path, titles, columns, np.array(lines, np.int64), separator)
