"""Gives the table with the wanted columns that a file or a data frame holds."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsabench_hub.support.errors import TsabenchError, nearest
from tsabench_hub.support.files import PathLike
from tsabench_hub.userdata.formats import MOST_COLUMNS, NoHeaderError, read_sheet
from tsabench_hub.userdata.sheet import Sheet
from tsabench_hub.userdata.table import Table, column_key

UNTITLED = "untitled column"


def read_table(path: PathLike, required: Sequence[str] = (), *, alike: bool = False) -> Table:
    """Read the table whose header is the first line with the `required` column keys.

    `alike` allows titles that differ only in letter case or spacing, unless they are required.
    """

    def shared(cells: list[str]) -> int:
        return len({*map(column_key, cells)} & {*required})

    try:
        sheet = read_sheet(path, lambda cells: any(cells) and shared(cells) == len({*required}))
    except NoHeaderError as error:
        if not error.tried:
            raise
        best = max(error.tried, key=lambda cells: (shared(cells), len(cells)))
        absent = next(key for key in required if key not in map(column_key, best))
        raise _missing_column(Path(path), absent, best) from None
    return _with_columns(keyed_table(sheet, required if alike else None), required)


def as_table(source: Any, required: Sequence[str], *, alike: bool = False) -> Table:
    """The table in a file, a data frame or a `datasets.Dataset`. A named index is a column."""
    if isinstance(source, str | os.PathLike):
        return read_table(source, required, alike=alike)
    if isinstance(source, Table):
        return _with_columns(source, required)
    name, index = f"The {type(source).__name__}", []
    try:
        if hasattr(source, "with_format"):
            data = source.with_format("arrow")[:]
        elif hasattr(source, "iloc"):
            index = [n for n in source.index.names if n is not None and n not in source.columns]
            data = _from_frame(source.reset_index(index) if index else source)
        else:
            data = pa.table(source)
    except (pa.ArrowException, TypeError, ValueError, KeyError, AttributeError) as error:
        raise TsabenchError(f"{name} is not a table with named columns: {error}") from None
    sheet = Sheet(name, data.column_names, data.columns, index=tuple(map(str, index)))
    return _with_columns(keyed_table(sheet, required if alike else None), required)


def _from_frame(frame: Any) -> pa.Table:
    """Arrow refuses a column that mixes words and numbers, such as 3, "30:1" and "". It is text."""
    from pandas.api.types import infer_dtype, is_scalar

    def is_mixed(column: Any) -> bool:
        return infer_dtype(column) in ("mixed", "mixed-integer") and all(map(is_scalar, column))

    mixed = {title: "string" for title, column in frame.items() if is_mixed(column)}
    return pa.Table.from_pandas(frame.astype(mixed) if mixed else frame, preserve_index=False)


def keyed_table(sheet: Sheet, distinct: Sequence[str] | None = None) -> Table:
    """The sheet's columns by key. Only the keys in `distinct`, by default all, may not repeat."""
    table = Table({}, {}, sheet)
    for k, (given, column) in enumerate(zip(sheet.titles, sheet.columns, strict=True)):
        # An untitled first column is a data frame's index.
        if not given.strip() and (k == 0 or _is_empty(column)):
            continue
        title = given.strip() or f"{UNTITLED} {k + 1}"
        if (key := column_key(title)) in table.columns:
            if distinct is None or key in distinct or title in table.titles.values():
                raise TsabenchError(f"{sheet.path}: the column '{title}' appears twice.")
            key = f"{key} {k}"  # No title has this key, since a key has no spaces.
        table.titles[key], table.columns[key] = title, column
    return table


def _is_empty(column: pa.ChunkedArray) -> bool:
    return (
        pa.types.is_string(column.type)
        and not pc.any(pc.match_substring_regex(column, r"\S")).as_py()
    )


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
