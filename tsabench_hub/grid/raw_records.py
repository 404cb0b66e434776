"""Splits a PSS/E raw file into sections of records with named fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tsabench_hub.errors import TsabenchError, located
from tsabench_hub.files import read_text
from tsabench_hub.grid.fields import LIMIT_MB, parse_number, split_fields

VERSIONS = (32, 33)
_HEADER = "IC SBASE REV XFRRAT NXFRAT BASFRQ"
# Sections in file order. Each has the leading fields of each line of a record, by PSS/E's names.
_SECTIONS = {
    "bus": ["I NAME BASKV IDE AREA ZONE OWNER VM VA"],
    "load": ["I ID STATUS AREA ZONE PL QL IP IQ YP YQ"],
    "fixed shunt": ["I ID STATUS GL BL"],
    "generator": [
        "I ID PG QG QT QB VS IREG MBASE ZR ZX RT XT GTAP STATUS RMPCT PT PB "
        "O1 F1 O2 F2 O3 F3 O4 F4 WMOD"
    ],
    "branch": ["I J CKT R X B RATEA RATEB RATEC GI BI GJ BJ STATUS"],
    "transformer": [
        "I J K CKT CW CZ CM MAG1 MAG2 NMETR NAME STATUS",
        "R X SBASE",
        "WINDV1 NOMV1 ANG1 RATA RATB RATC COD CONT RMA RMI VMA VMI NTP TAB1",
        "WINDV2 NOMV2",
    ],
    "area": [""],
    "two-terminal DC line": ["NAME STATUS", "", ""],
    "VSC DC line": ["NAME STATUS", "", ""],
    "impedance correction table": [""],
    "multi-terminal DC line": ["NAME NCONV NDCBS NDCLN STATUS"],
    "multi-section line": [""],
    "zone": [""],
    "inter-area transfer": [""],
    "owner": [""],
    "FACTS device": ["NAME I J STATUS"],
    "switched shunt": ["I MODSW ADJM STATUS VSWHI VSWLO SWREM RMPCT RMIDNT BINIT"],
    "GNE device": [""],
    "induction machine": ["I ID STATUS"],
}


@dataclass(frozen=True)
class Record:
    """One record's fields, and where it stands."""

    path: Path
    line: int
    fields: dict[str, str]

    def error(self, cause: str) -> TsabenchError:
        return TsabenchError(f"{self.path}, line {self.line}: {cause}")

    def text(self, name: str) -> str:
        """A unit or circuit id."""
        return self.fields.get(name, "").upper() or "1"

    def number(self, name: str, default: float | None = 0.0) -> float:
        """A numeric field, which must be given if `default` is None."""
        text = self.fields.get(name, "")
        if not text and default is not None:
            return default
        with located(f"{self.path}, line {self.line}"):
            return parse_number(text, name)

    def positive(self, name: str, default: float) -> float:
        if (value := self.number(name, default)) <= 0:
            raise self.error(f"{name} must be above zero, not {value:g}.")
        return value

    def bus(self, name: str) -> int:
        """A bus number. A minus sign only marks the metered end."""
        value = abs(self.number(name, None))
        if not value.is_integer() or value > 999_999:
            raise self.error(f"{name} must be a bus number, not '{self.fields[name]}'.")
        return int(value)

    def pair(self, real: str, imaginary: str) -> complex:
        return complex(self.number(real), self.number(imaginary))

    @property
    def in_service(self) -> bool:
        return self.number("STATUS", 1) != 0


def read_sections(path: Path) -> tuple[Record, dict[str, list[Record]]]:
    """The file's header and the records of each section."""
    numbered = list(enumerate(read_text(path, LIMIT_MB).splitlines(), 1))
    numbered = [(n, line) for n, line in numbered if not line.lstrip().startswith("@!")]
    start = next((k for k, (_, line) in enumerate(numbered) if line.strip()), None)
    if start is None:
        raise TsabenchError(f"{path}: the file is empty.")
    header = _record(path, _split(path, numbered[start : start + 1]), [_HEADER])
    version = header.fields.get("REV", "")
    if version not in map(str, VERSIONS):
        found = f"is version {version}" if version.isdigit() else "gives no version"
        raise header.error(f"the header {found}. Export the case as a version 33 raw file.")
    lines = _split(path, numbered[start + 3 :])  # Two title lines follow the header.
    sections: dict[str, list[Record]] = {name: [] for name in _SECTIONS}
    for name, layout in _SECTIONS.items():
        for number, fields in lines:
            if fields[0].upper() == "Q":
                return header, sections
            if fields[0] == "0":
                break
            record = _record(path, lines, layout, (number, fields))
            _record(path, lines, [""] * _further_lines(name, record))
            sections[name].append(record)
        else:
            # A file cut short would otherwise lose equipment without a word.
            if name not in ("GNE device", "induction machine"):
                raise TsabenchError(f"{path}: the file ends inside the {name} data.")
    return header, sections


def _split(path: Path, numbered: list[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    for number, line in numbered:
        with located(f"{path}, line {number}"):
            fields, _ = split_fields(line)
        if fields:
            yield number, fields


def _record(
    path: Path,
    lines: Iterator[tuple[int, list[str]]],
    layout: list[str],
    first: tuple[int, list[str]] | None = None,
) -> Record:
    taken = [first] if first else []
    while len(taken) < len(layout):
        if (line := next(lines, None)) is None:
            raise TsabenchError(f"{path}: the file ends inside a record.")
        taken.append(line)
    named = {
        name: field
        for names, (_, fields) in zip(layout, taken, strict=True)
        for name, field in zip(names.split(), fields, strict=False)
    }
    return Record(path, taken[0][0] if taken else 0, named)


def _further_lines(section: str, record: Record) -> int:
    if section == "transformer":
        return int(record.number("K") != 0)
    if section == "multi-terminal DC line":
        return min(int(sum(record.number(name) for name in ("NCONV", "NDCBS", "NDCLN"))), 99)
    return 0
