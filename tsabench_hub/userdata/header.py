"""Reads a PMU export whose header may span several lines: places, quantities and units."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.formats import NoHeaderError, read_sheet
from tsabench_hub.userdata.reader import keyed_table
from tsabench_hub.userdata.sheet import Sheet
from tsabench_hub.userdata.table import MISSING, NUMBER, Table, column_key
from tsabench_hub.userdata.titles import is_time

_MOST_LINES = 6
_DATED = re.compile(r"\d:\d\d:\d\d|^\d+[_/.]\d\d[_/.]\d\d+($|_)|^\d\d?:\d\d$")


@dataclass(frozen=True, eq=False)
class PmuExport:
    """The frames, the key of their time column, and all that the header says of each column."""

    table: Table
    time: str
    headings: dict[str, str]


def read_export(path: Path, time_column: str | None) -> PmuExport:
    """The header starts at the line with the time's title, and ends where the numbers begin."""

    def time_key(titles: Iterable[str]) -> str | None:
        keys = [*map(column_key, titles)]
        if time_column:
            return column_key(time_column) if column_key(time_column) in keys else None
        return next(filter(is_time, keys), "date" if "date" in keys else None)

    def is_header(cells: list[str]) -> bool:
        # Details above the table, such as "Time, 12:30:00", are not its header.
        dated = any(_DATED.search(column_key(cell)) for cell in cells)
        return bool(time_key(cells)) and sum(map(bool, map(str.strip, cells))) > 1 and not dated

    try:
        sheet = read_sheet(path, is_header)
        if (time := time_key(sheet.titles)) is None:
            raise NoHeaderError(f"{path}: no time column was found.")
    except NoHeaderError as error:
        raise TsabenchError(
            f"{error} It needs a column called {time_column or 'time'}, and one for each channel. "
            "--time-column gives another name."
        ) from None
    below = _lines_below(sheet, [*map(column_key, sheet.titles)].index(time))
    titles = _distinct_titles(sheet, below)
    table = keyed_table(replace(sheet.without_first(len(below)), titles=titles))
    said = {
        column_key(own): " ".join([own, *more]) for own, *more in zip(titles, *below, strict=True)
    }
    return PmuExport(
        table, time, {key: said.get(key, title) for key, title in table.titles.items()}
    )


def _lines_below(sheet: Sheet, time: int) -> list[list[str]]:
    """The header's further lines: those that come before the first measurement."""
    if sheet.lines is None:
        return []
    found = []
    for row in range(min(_MOST_LINES, len(sheet.lines))):
        cells = [column[row].as_py().strip() for column in sheet.columns]
        others = [cell for k, cell in enumerate(cells) if k != time and sheet.titles[k].strip()]
        numbers = [cell for cell in others if re.match(NUMBER, cell.replace(",", "."))]
        if re.search(r"\d", cells[time]):
            is_frame = bool(numbers) or all(cell.lower() in MISSING for cell in others)
        else:  # Whole numbers can name buses or PMUs.
            is_frame = not all(map(str.isdigit, numbers))
        if is_frame:
            break
        found.append(cells)
    # Where no numbers follow, these rows are frames with something wrong in them.
    return found if len(found) < _MOST_LINES else []


def _distinct_titles(sheet: Sheet, below: list[list[str]]) -> list[str]:
    """The titles. Those that repeat gain words from the lines below, or the groups above."""
    titles = [title.strip() for title in sheet.titles]
    above = [*sheet.above, *[""] * len(titles)][: len(titles)]
    groups = [cell.strip() for cell in above]
    for k in range(1, len(groups)):
        groups[k] = groups[k] or groups[k - 1]
    if below:  # A merged cell leaves its title in the first of its columns alone.
        for k in range(2, len(titles)):
            titles[k] = titles[k] or (below[0][k] and titles[k - 1])
    for line in [*below[:1], groups, *below[1:]]:
        counts = Counter(map(column_key, titles))
        for k, title in enumerate(titles):
            if title and counts[column_key(title)] > 1:
                parts = (line[k], title) if line is groups else (title, line[k])
                titles[k] = " ".join(parts).strip()
    return titles
