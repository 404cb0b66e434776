"""What makes a dyr record a load's, and not a generator's."""

import re
from dataclasses import dataclass

from tsabench_hub.dynamics.devices.model import Model, Role
from tsabench_hub.grid.network import DynamicRecord

SCOPES = {"BL": "bus", "OW": "owner", "ZN": "zone", "AR": "area", "AL": "all"}
"""How a load model's name ends, and what its record's number is. The first takes precedence."""
_FAMILIES = re.compile(r"ACMT|CIM[56W]|CLOD|CMLD|EXTL|IEEL|LDFR|USRLOD")


@dataclass(frozen=True)
class LoadModel(Model):
    """The parameters of a family of records, one for each of `SCOPES`. `BusLoad` runs them."""

    role = Role.SOURCE


def is_load_record(record: DynamicRecord) -> bool:
    """Whether a record is for loads, be its model one that we have or not."""
    return bool(_FAMILIES.match(record.model))


def target_of(record: DynamicRecord) -> tuple[str, str, str]:
    """The scope, the number and the load id that a load model's record is for."""
    scope = record.model[-2:]
    return scope, "0" if scope == "AL" else record.bus or "0", record.unit_id


def title_of(record: DynamicRecord) -> str:
    """How the name of each part of a load that has this record begins."""
    return f"{record.model} on line {record.line} for load "
