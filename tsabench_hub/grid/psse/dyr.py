"""Reader for PSS/E dyr files."""

from pathlib import Path

from tsabench_hub.grid.network import DynamicRecord
from tsabench_hub.grid.psse.fields import LIMIT_MB, split_fields
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import read_text


def read_dyr(path: Path) -> tuple[DynamicRecord, ...]:
    """Every record of the file. A record may span lines and ends at a slash."""
    records = []
    pending: list[str] = []
    first_line = 0
    text = read_text(path, LIMIT_MB, lossy=True)
    for number, line in enumerate(text.rstrip("\x1a\n").splitlines(), 1):
        if line.lstrip().startswith("@!"):
            continue
        with located(f"{path}, line {number}"):
            fields, ended = split_fields(line)
        if not pending:
            first_line = number
        pending += fields
        if ended and pending:
            if len(pending) < 3 or not pending[1][:1].isalpha():
                raise TsabenchError(
                    f"{path}, line {first_line}: a record must begin with BUS 'MODEL' ID."
                )
            bus, model, unit_id, *values = pending
            if model.upper().startswith("USR"):  # A user's model gives its own name next.
                model += ":" + next((t for t in pending[2:4] if len(t) > 2), "")
            records.append(
                DynamicRecord(
                    bus.lstrip("0"), model.upper(), unit_id.upper(), tuple(values), first_line
                )
            )
            pending = []
    if pending:
        raise TsabenchError(f"{path}, line {first_line}: the record is not ended by a slash.")
    if not records:
        raise TsabenchError(f"{path}: the file has no records.")
    return tuple(records)
