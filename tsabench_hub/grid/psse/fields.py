"""PSS/E's free format: fields parted by commas or blanks, ended by a slash."""

import math
import re

from tsabench_hub.support.errors import TsabenchError

LIMIT_MB = 100
_LARGEST = 1e40  # Past single precision, which PSS/E writes. Products of these stay finite.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[,/]|[^\s,/'"]+|['"]""")


def split_fields(line: str) -> tuple[list[str], bool]:
    """A line's fields, unquoted and empty where omitted, and whether a slash ended them."""
    fields: list[str] = []
    after_comma = False
    for token in _TOKEN.findall(line):
        if token == "/":
            return fields, True
        if token in ("'", '"'):
            raise TsabenchError("a quote is not closed.")
        if token != ",":
            fields.append(token.strip("'\"").strip())
        elif after_comma:
            fields.append("")
        after_comma = token == ","
    return fields, False


def parse_number(text: str, name: str) -> float:
    """A finite number, in Fortran's spelling too."""
    try:
        value = float(text.upper().replace("D", "E"))
    except ValueError:
        value = math.nan
    if not abs(value) < _LARGEST:
        raise TsabenchError(f"{name} must be a number, not '{text[:40]}'.")
    return value if abs(value) > 1 / _LARGEST else 0.0
