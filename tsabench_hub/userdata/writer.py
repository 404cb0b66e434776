"""Writes tables whole, as CSV in which no text is a formula."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tsabench_hub.support.files import PathLike, replacing
from tsabench_hub.support.markup import spreadsheet_text
from tsabench_hub.userdata.table import NUMBER


def _column(values: Any) -> pa.Array:
    """Cells for a CSV file. None and NaN are empty, and numbers among words are text."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        return pa.array(values, mask=np.isnan(values))
    cells = [None if value != value else value for value in values]
    if any(isinstance(cell, str) for cell in cells):
        return pa.array([None if cell is None else _text(str(cell)) for cell in cells])
    return pa.array(cells)


def _text(cell: str) -> str:
    return cell if re.match(NUMBER, cell.replace(",", ".")) else spreadsheet_text(cell)


def write_csv(path: PathLike, columns: Mapping[str, Any]) -> None:
    """Write arrays or lists as a whole CSV file, in which no text is a formula."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(spreadsheet_text, columns))
    table = pa.table([_column(values) for values in columns.values()], names=list(columns))
    with replacing(path) as side, side.open("wb") as file:
        file.write(header.getvalue().encode())
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
