"""Writes tables whole, as CSV in which no text is a formula, or as Parquet."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike, replacing
from tsabench_hub.support.markup import spreadsheet_text
from tsabench_hub.userdata.sheet import PARQUET
from tsabench_hub.userdata.table import NUMBER, Table


def check_writable(path: Path, table: Table) -> None:
    """Refuse a name under which `write_table` could not save the table."""
    if path.suffix.lower() not in (".csv", *PARQUET):
        raise TsabenchError(f"{path}: the name must end in .csv or .parquet.")
    if path.suffix.lower() == ".csv" and any(map(table.holds_lists, table.columns)):
        raise TsabenchError(f"{path}: {table.path} has lists, so the name must end in .parquet.")


def write_table(path: Path, table: pa.Table) -> None:
    """Write Parquet or CSV, by the name's ending."""
    if path.suffix.lower() in PARQUET:
        with replacing(path) as side:
            pq.write_table(table, side)
    else:
        columns = zip(table.column_names, table.columns, strict=True)
        numeric = pa.types.is_floating
        write_csv(path, {t: c.to_numpy() if numeric(c.type) else c.to_pylist() for t, c in columns})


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
