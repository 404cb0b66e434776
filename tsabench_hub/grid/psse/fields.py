"""PSS/E's free format: fields separated by commas or blanks, and ended by a slash."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import read_text

_LIMIT_MB = 100
_LARGEST = 1e40  # Past single precision, which PSS/E writes. Products of these stay finite.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[,/]|[^\s,/'"]+|['"]""")
# PSS/E writes an apostrophe in a name as it is. A quote closes the name only if it is followed by
# the end of the field, or by a number.
_CLOSING = r"'(?=\s*(?:[,/]|$)|\s+[-+.\d])"
_TOKEN_OR_NAME = re.compile(rf"'(?:(?!,\s*').){{0,80}}?{_CLOSING}|{_TOKEN.pattern}")


class Quoted(str):
    """A field that was in quotes."""

    __slots__ = ()


class Fields(NamedTuple):
    """One line's fields, unquoted, and empty where they are omitted."""

    values: list[str]
    comment: str | None
    """What follows the slash, if there is one."""
    awaiting: bool
    """Whether a field is due, so that a comma at the start of the next line would omit it."""


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """A file's lines, without the column headings that PSS/E marks with `@!`."""
    text = read_text(path, _LIMIT_MB).rstrip("\x1a\r\n")
    for number, line in enumerate(text.split("\n"), 1):
        if not line.lstrip().startswith("@!"):
            yield number, line


def split_fields(line: str, awaiting: bool = True, names: bool = False) -> Fields:
    """Split a line. With `names`, a quoted field may hold apostrophes."""
    values: list[str] = []
    if awaiting and (plain := _split_plain(line)):
        return Fields(plain, None, False)
    for found in (_TOKEN_OR_NAME if names else _TOKEN).finditer(line):
        if (token := found[0]) == "/":
            return Fields(values, line[found.end() :], True)
        if token in ("'", '"'):
            raise TsabenchError("a quote is not closed.")
        if token != ",":
            values.append(Quoted(token.strip("'\"").strip()) if token[0] in "'\"" else token)
        elif awaiting:
            values.append("")
        awaiting = token == ","
    return Fields(values, None, awaiting)


def _split_plain(line: str) -> list[str] | None:
    """The fields of a line with a comma between each two, as most are. It only saves time."""
    if "/" in line or '"' in line:
        return None
    pieces = line.split("'")
    bare = "'".join(pieces[::2])
    values = bare.replace(",", " ").split()
    if values != "".join(bare.split()).split(",") or values.count("'") != len(pieces) // 2:
        return None
    if len(pieces) % 2 == 0:
        return None
    at = 0
    for text in pieces[1::2]:
        at = values.index("'", at)
        values[at] = Quoted(text.strip())
    return values


def parse_number(text: str, name: str) -> float:
    """A finite number, in Fortran's spelling too."""
    if not text:
        raise TsabenchError(f"{name} is omitted, and it has no default.")
    try:
        value = float(text.replace("D", "E").replace("d", "e"))
    except ValueError:
        value = math.nan
    if not abs(value) < _LARGEST:
        raise TsabenchError(f"{name} must be a number, not '{text[:40]}'.")
    return value if abs(value) > 1 / _LARGEST else 0.0
