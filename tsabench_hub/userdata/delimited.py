"""Splits the lines of a text table into cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tsabench_hub.support.errors import TsabenchError

SPACES = " "
# A comma can also be a decimal mark or part of a title, so it comes after the others.
_SEPARATORS = "\t;|,"
_WORD = re.compile(r"""'([^']*)'(?!\S)|"([^"]*)"(?!\S)|(\S+)""")
_QUOTED = re.compile(r"""(?<!\S)'[^']*'(?!\S)|(?:"[^"]*")""")


def split(line: str, separator: str) -> list[str]:
    """One line's cells. Between spaces, either kind of quote holds a cell together."""
    if separator == SPACES:
        return ["".join(groups) for groups in _WORD.findall(line)]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def separator_of(header: str, below: Sequence[str]) -> str:
    """The separator that parts a header and the lines below it into as many cells."""

    def fit(separator: str) -> tuple[int, int]:
        width = len(split(header, separator))
        agreeing = sum(width > 1 and len(split(line, separator)) == width for line in below)
        return agreeing, 0 if agreeing else width

    unquoted = _QUOTED.sub("", header)
    present = [s for s in _SEPARATORS if s in unquoted]
    if not present and 2 * fit(SPACES)[0] > len(below):
        return SPACES
    return max(present, key=fit, default=",")


def possible_headers(
    lines: Sequence[str], most: int, compared: int
) -> Iterator[tuple[int, str, str]]:
    """Each of the first lines as a header: its position, its text and its separator.

    Last come those with spaces on which the rows do not agree, so that the wrong row is named.
    """
    uneven = []
    for k, line in enumerate(lines[:most]):
        below = [other for other in lines[k + 1 :] if other.strip()][:compared]
        for header in dict.fromkeys((line, line.lstrip("#% "))):  # NumPy writes it as a comment.
            yield k, header, (separator := separator_of(header, below))
            if separator not in _QUOTED.sub("", header) and any(
                len(split(other, SPACES)) > 1 and separator not in other for other in below
            ):
                uneven.append((k, header, SPACES))
    yield from uneven


def numbered_rows(
    path: Path, lines: Iterable[str], separator: str, after: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. `lines` are those that follow the line `after`."""
    if separator == SPACES:
        yield from enumerate((split(line, SPACES) for line in lines), after + 1)
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = after + 1
    try:
        for cells in reader:
            yield line, cells
            line = after + reader.line_num + 1
    except csv.Error as error:
        raise TsabenchError(f"{path}, line {line}: this is not CSV: {error}.") from None
