"""A user's table, and its columns as text or as numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsabench_hub.support.arrays import Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.sheet import Sheet

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_WRITTEN_NUMBER = r"^[+\x{2212}-]?(\d+([,.' \x{a0}\x{202f}]\d{3})*[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_DECIMAL_COMMA = r"^\s*[+-]?((0|\d{4,}),\d+|\d+,(\d{1,2}|\d{4,}))\s*$"
_GROUPING_AND_DECIMAL_MARKS = [
    (",", "."),
    (".", ","),
    *((mark, ".,") for mark in " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"),
]
_CODE = r"^\s*0\d|^\s*(\d{16,}|\d+[eE]\d+)\s*$"  # Digits that a float would change.
_FEW_VALUES = 20
MISSING = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]


def _is_missing(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.is_in(pc.utf8_lower(text), pa.array(MISSING))


def _has_telling_zeros(text: pa.ChunkedArray) -> bool:
    """Whether a last zero, as in version 1.10, may be more than the padding of a measurement."""
    if not pc.any(pc.match_substring_regex(text, r"^\d+\.\d+0$")).as_py():
        return False
    cells = [cell for cell in pc.unique(text).to_pylist() if cell]
    decimals = {len(cell.partition(".")[2]) for cell in cells}
    digits = {len(cell.replace(".", "").lstrip("+-0")) for cell in cells}
    return len(cells) <= _FEW_VALUES or min(len(decimals), len(digits - {0})) > 1


def column_key(title: str) -> str:
    """A column's title without its letter case and spacing, or brackets around its unit."""
    plain = re.sub(r"\s*[(\[]([a-z]+)[)\]]$", r" \1", title.strip().casefold())
    return re.sub(r"[\s-]+", "_", plain.strip())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by `column_key`. Those of a CSV file are text until they are asked for."""

    titles: dict[str, str]
    columns: dict[str, pa.ChunkedArray]
    sheet: Sheet
    """The same rows as they were given."""

    @property
    def path(self) -> Path | str:
        return self.sheet.path

    @property
    def lines(self) -> Ints | None:
        """Each row's line in a text file or a workbook."""
        return self.sheet.lines

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.path}, {where}"

    def key(self, title: str) -> str:
        """The key of the column with exactly this title, or else with one like it."""
        exact = (key for key, own in self.titles.items() if own == title.strip())
        return next(exact, column_key(title))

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

    def is_empty(self, key: str) -> bool:
        """Whether every cell of a column is missing."""
        return bool(pc.all(_is_missing(self.text(key))).as_py())

    def holds_words(self, key: str) -> bool:
        """Whether a column has text and not a single number."""
        numeric = pc.match_substring_regex(self.text(key), _WRITTEN_NUMBER)
        return not pc.any(numeric).as_py() and not self.is_empty(key)

    def typed(self, key: str) -> pa.ChunkedArray:
        """A column for a Parquet file: as numbers if nothing is lost by that, else as it is."""
        column = self.columns[key]
        if self.lines is None or pc.any(pc.match_substring_regex(column, _CODE)).as_py():
            return column
        try:
            numbers = pa.array(self.numbers(key), from_pandas=True)
        except TsabenchError:
            return column
        spellings = pc.count_distinct(pc.filter(column, pc.not_equal(self.text(key), "")))
        if spellings.as_py() != pc.count_distinct(numbers).as_py():  # 1.1 and 1.10, or NA.
            return column
        if _has_telling_zeros(self.text(key)):
            return column
        whole = not pc.any(pc.match_substring_regex(column, r"[.,]|\d[eE]|\d{16}")).as_py()
        return pa.chunked_array([numbers.cast(pa.int64()) if whole else numbers])

    def numbers(self, key: str) -> Floats:
        """A column as numbers, NaN where a cell is missing. Decimal commas are understood."""
        column = self.columns[key]
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            given = self.text(key)
            text = pc.replace_substring(given, "\N{MINUS SIGN}", "-")
            text = self._without_thousands(key, text)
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

    def _without_thousands(self, key: str, text: pa.ChunkedArray) -> pa.ChunkedArray:
        """Marks that can only group thousands are removed, and doubtful ones are refused.

        1,250 is a decimal only beside a sure decimal comma, and 1.250 only beside none.
        """
        for mark, decimal in _GROUPING_AND_DECIMAL_MARKS:
            marked = text.filter(pc.match_substring(text, mark))
            grouped = rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{decimal}]\d*)?$"
            if not len(marked) or not pc.all(pc.match_substring_regex(marked, grouped)).as_py():
                continue
            doubtful = pc.match_substring_regex(marked, r"^[+-]?\d+[.,]\d+$")
            if not pc.all(doubtful).as_py():
                return pc.replace_substring(text, mark, "")
            if self.has_decimal_commas == (mark == "."):
                raise TsabenchError(
                    f"{self.place(pc.index(text, marked[0]).as_py())}: in {self.titles[key]}, is "
                    f"the '{mark}' of {marked[0]} a decimal mark? Save the file with one kind of "
                    "decimal mark, and without thousands separators."
                )
        return text

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether some cell's comma can only be a decimal mark."""
        texts = (column for column in self.columns.values() if pa.types.is_string(column.type))
        return any(pc.any(pc.match_substring_regex(t, _DECIMAL_COMMA)).as_py() for t in texts)
