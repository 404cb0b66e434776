"""Reader for PSS/E dyr files."""

import re
from collections.abc import Iterator
from pathlib import Path

from tsabench_hub.grid.network import DynamicRecord
from tsabench_hub.grid.psse.fields import numbered_lines, split_fields
from tsabench_hub.grid.psse.other_formats import naming_other_formats
from tsabench_hub.support.errors import TsabenchError, examples, located
from tsabench_hub.support.progress import say

NAMED_DEVICES = DC_LINE, FACTS_DEVICE = "DC LINE", "FACTS DEVICE"
"""The ids of the records that give a device's name in place of a bus and an id."""
_BY_NAME = {
    DC_LINE: re.compile(r"CDC\w+|CEEL\w*T|CHIGATT|CMDWS?\w*T|VSCDCT|MTDC\dT|USR(DCL|VSC|MTD)"),
    FACTS_DEVICE: re.compile(r"CSTCNT|SVSMO3T\d|USRFCT"),
}
NOT_A_RECORD = "a record must begin with BUS 'MODEL' ID. If this is a comment, begin it with //."
_COMMENT_MARKS = tuple("#!%;")  # No field begins with one.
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
        if line.lstrip().startswith(_COMMENT_MARKS):
            continue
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
        raise TsabenchError(NOT_A_RECORD)
    bus, model, unit_id, *values = map(str, fields)
    bus, model = bus.lstrip("0"), model.upper()
    for kind in (kind for kind, models in _BY_NAME.items() if models.fullmatch(model)):
        bus, unit_id, values = fields[0].upper(), kind, [unit_id, *values]
    if model.startswith("USR"):  # A user's model gives its own name next.
        model += ":" + next((text.upper() for text in fields[2:4] if len(text) > 2), "")
    return DynamicRecord(bus, model, unit_id.upper() or "1", tuple(values), line)
