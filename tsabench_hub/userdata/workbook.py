"""Reads a workbook's cells as text, with its error values and its merged cells."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import python_calamine as calamine

from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True, eq=False)
class Worksheet:
    """Rows of cells, and the first and last (row, column) of each merged range."""

    name: str
    rows: list[list[str]]
    merged: list[tuple[tuple[int, int], tuple[int, int]]]

    def rows_below(self, header: int) -> list[list[str]]:
        """A cell that is merged over several of these rows counts in each of them."""
        rows = list(self.rows)
        for (first, column), (last, _) in self.merged:
            if header < first < len(rows) and column < len(rows[first]):
                for k in range(first + 1, min(last + 1, len(rows))):
                    if any(self.rows[k]):
                        rows[k] = [*rows[k][:column], rows[first][column], *rows[k][column + 1 :]]
        return rows[header + 1 :]


def worksheets(path: Path) -> list[Worksheet]:
    """Every sheet of cells, from its cell A1. The library gives no merged ranges for ODS."""
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            return [
                _worksheet(book, about.name, merges=path.suffix.lower() != ".ods")
                for about in book.sheets_metadata
                if about.typ == calamine.SheetTypeEnum.WorkSheet
            ]
    except (calamine.CalamineError, OSError, ValueError) as error:
        raise TsabenchError(f"{path}: this is not a readable workbook: {error}.") from None


def _worksheet(book: calamine.CalamineWorkbook, name: str, merges: bool) -> Worksheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    merged = sheet.merged_cell_ranges if merges else []
    return Worksheet(sheet.name, [list(map(_text, row)) for row in cells], merged)


def _text(cell: object) -> str:
    """A workbook has no integers, and gives midnight as a bare date."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return f"{cell} 00:00:00"
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)
