"""The cells of a file or a data frame, as they were given."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from tsabench_hub.support.arrays import Ints

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns in their order. Titles may be empty or repeated."""

    path: Path | str
    titles: list[str]
    columns: list[pa.ChunkedArray]
    lines: Ints | None = None
    """Each row's line in a text file or a workbook, whose cells are all text."""
    separator: str = ","
    above: tuple[str, ...] = ()
    """The cells of the line above the header, which may name groups of columns."""
    metadata: Any = None
    """A Parquet file's own, in which pandas keeps its index."""
    index: tuple[str, ...] = ()
    """The titles of the columns that are a data frame's index."""

    def without_first(self, rows: int) -> "Sheet":
        """The sheet less its first rows."""
        lines = None if self.lines is None else self.lines[rows:]
        return replace(self, columns=[column[rows:] for column in self.columns], lines=lines)
