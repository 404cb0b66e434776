"""Reader for PSS/E dyr files."""

import re
from collections.abc import Iterator
from pathlib import Path

from tsabench_hub.grid.network import DynamicRecord
from tsabench_hub.grid.psse.fields import numbered_lines, split_fields
from tsabench_hub.grid.psse.other_formats import naming_other_formats
from tsabench_hub.support.errors import TsabenchError, examples, located
from tsabench_hub.support.progress import say

_RECORD = re.compile(r"""\s*\d+[\s,]+['"][A-Za-z]\w+ *['"][^/]*/""")


def read_dyr(path: Path) -> tuple[DynamicRecord, ...]:
    """Every record of the file. A record may span lines and ends at a slash."""
    with naming_other_formats(path, "dyr"):
        found = list(_records(path))
        if not found:
            raise TsabenchError(f"{path}: the file has no records.")
    if crowded := [record.line for record, comment in found if _RECORD.match(comment)]:
        say(
            f"{path}: a second record follows the slash of the one on line {examples(crowded)}. "
            "As in PSS/E, it is a comment and is not used. Start it on a new line to use it."
        )
    return tuple(record for record, _ in found)


def _records(path: Path) -> Iterator[tuple[DynamicRecord, str]]:
    """Each record, with the comment after it."""
    pending: list[str] = []
    first_line, awaiting = 0, True
    for number, line in numbered_lines(path):
        with located(f"{path}, line {number}"):
            fields, comment, awaiting = split_fields(line, awaiting)
        if not pending:
            first_line = number
        pending += fields
        if comment is not None and pending:
            with located(f"{path}, line {first_line}"):
                record = _record(pending, first_line)
            yield record, comment
            pending = []
    if pending:
        raise TsabenchError(f"{path}, line {first_line}: the record is not ended by a slash.")


def _record(fields: list[str], line: int) -> DynamicRecord:
    if len(fields) < 3 or not fields[0] or not fields[1][:1].isalpha():
        raise TsabenchError("a record must begin with BUS 'MODEL' ID.")
    bus, model, unit_id, *values = fields
    if model.upper().startswith("USR"):  # A user's model gives its own name next.
        model += ":" + next((text for text in fields[2:4] if len(text) > 2), "")
    return DynamicRecord(
        bus.lstrip("0"), model.upper(), unit_id.upper() or "1", tuple(values), line
    )
