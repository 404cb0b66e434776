"""Reads a list of contingencies from a file, a data frame or dicts, and uses every column."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import pyarrow.compute as pc

from tsabench_hub.support.errors import TsabenchError, examples, located, suggestion
from tsabench_hub.support.progress import say
from tsabench_hub.userdata.formats import NoHeaderError, read_sheet
from tsabench_hub.userdata.reader import as_table, keyed_table
from tsabench_hub.userdata.table import MISSING, Table, column_key

MOST_CONTINGENCIES = 1_000_000
_UNITS = ("_s", "_pu")
_FAILED_LOOKUP = "#n/a"  # Other spreadsheet errors are refused as any wrong value is.
_BLANK = {*MISSING, "<na>"} - {_FAILED_LOOKUP}
_OBJECTS = "events"  # Only a dict can hold these.
_NOT_EVENTS = ("name", "note")
_SYNONYMS = dict.fromkeys(("id", "case", "contingency"), "name") | dict.fromkeys(
    ("notes", "remark", "remarks", "comment", "comments", "description"), "note"
)
_TOTALS = ("total", "totals", "sum", "grand total")


def read_contingencies(
    source: Any, words: Mapping[str, bool], results: Collection[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and filled cells, by word.

    `words` says of each whether it is a number. A word's unit may be left out of its title.
    `results` are the columns that we write beside a contingency, which may come back with it.
    """
    titles = {word.removesuffix(unit): word for word in words for unit in _UNITS} | _SYNONYMS
    columns = {title: word for title, word in titles.items() if word != _OBJECTS}
    if isinstance(source, str | os.PathLike):
        return _table_rows(_read_file(source, columns), words, columns, results)
    if hasattr(source, "iloc") or hasattr(source, "column_names"):
        return _table_rows(as_table(source, ()), words, columns, results)
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise TsabenchError("contingencies takes a file, a data frame or a list of dicts.")
    return _dict_rows(list(source), titles)


def _check_count(count: int, place: object) -> None:
    if not 0 < count <= MOST_CONTINGENCIES:
        raise TsabenchError(f"{place}: give from 1 to {MOST_CONTINGENCIES:,} contingencies.")


def _read_file(path: Any, titles: Mapping[str, str]) -> Table:
    def is_header(cells: list[str]) -> bool:
        return any(titles.get(column_key(cell), "note") not in _NOT_EVENTS for cell in cells)

    try:
        return keyed_table(read_sheet(path, is_header))
    except NoHeaderError:
        raise TsabenchError(
            f"{path}: no line has the titles of a contingency list, such as fault_bus, clear_s "
            "and trip."
        ) from None


def _words_of(keys: Mapping[str, str], titles: Mapping[str, str]) -> dict[str, str]:
    """The key that gives each word. `keys` holds each key's title as it was written."""
    found: dict[str, str] = {}
    for key, title in keys.items():
        if key not in titles:
            choices = list(dict.fromkeys(titles.values()))
            abbreviated = [word for word in choices if f"_{key}" in f"_{word}"]
            raise TsabenchError(
                f"Unknown column '{title}'. {suggestion(key, abbreviated or choices)} "
                f"Choose from: {examples(choices, 12)}. Put remarks under 'note'."
            )
        if (twin := found.setdefault(titles[key], key)) != key:
            raise TsabenchError(f"'{keys[twin]}' and '{title}' both give {titles[key]}.")
    return found


def _table_rows(
    table: Table, words: Mapping[str, bool], titles: Mapping[str, str], results: Collection[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    _check_count(len(table), table.path)
    earlier = [key for key in table.columns if key.partition(":")[0] in results]
    with located(table.path):
        keys = _words_of({k: t for k, t in table.titles.items() if k not in earlier}, titles)
    _refuse_lost_events(table, [key for word, key in keys.items() if word not in _NOT_EVENTS])
    if earlier:
        say(f"{table.path}: these hold earlier results, and are not used: {examples(earlier)}.")
    columns = [
        table.numbers(key).tolist() if words[word] else table.text(key).to_pylist()
        for word, key in keys.items()
    ]
    last = dict(zip(keys, (column[-1] for column in columns), strict=True))
    if len(table) > 1 and any(str(last.get(word)).lower() in _TOTALS for word in _NOT_EVENTS):
        raise TsabenchError(f"{table.place(len(table) - 1)}: this is a row of totals. Remove it.")
    for row, cells in enumerate(zip(*columns, strict=True)):
        yield table.place(row), _filled(zip(keys, cells, strict=True))


def _refuse_lost_events(table: Table, keys: list[str]) -> None:
    """Refuse the cells that other tables may pass over, since here each could be an event."""
    if not table.sheet.titles[0].strip():
        cells = [str(cell or "").strip() for cell in table.sheet.columns[0].to_pylist()]
        counters = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
        if any(cells) and cells not in counters:
            raise TsabenchError(
                f"{table.path}: the first column has no title, and does not count the rows. "
                "Give it a title, such as name or trip, or remove it."
            )
    for key in keys:
        if (row := pc.index(pc.utf8_lower(table.text(key)), _FAILED_LOOKUP).as_py()) >= 0:
            raise TsabenchError(
                f"{table.place(row)}: {table.titles[key]} holds the spreadsheet error #N/A. "
                "Correct it, or leave the cell empty."
            )


def _dict_rows(rows: list[Any], titles: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    _check_count(len(rows), "contingencies")
    known: dict[tuple[Any, ...], list[str]] = {}
    for number, row in enumerate(rows, 1):
        place = f"Contingency {number}"
        if not isinstance(row, Mapping):
            raise TsabenchError(f"{place}: give a dict with keys such as fault_bus and clear_s.")
        if (keys := tuple(row)) not in known:
            with located(place):
                exact = {str(key): titles.get(column_key(str(key))) for key in keys}
                valid = {key: word for key, word in exact.items() if word}
                known[keys] = list(_words_of({key: key for key in exact}, {**titles, **valid}))
        yield place, _filled(zip(known[keys], row.values(), strict=True))


def _filled(cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Without None, NaN, pandas's NA, and the ways in which people leave a cell empty."""
    return {
        word: cell
        for word, cell in cells
        if str(cell).strip().lower() not in _BLANK
        or (word in _NOT_EVENTS and isinstance(cell, str) and cell)
    }
