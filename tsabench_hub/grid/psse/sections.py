"""Splits a PSS/E raw file into sections of records with named fields."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tsabench_hub.grid.psse.fields import LIMIT_MB, parse_number, split_fields
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import read_text

VERSIONS = range(30, 36)
_HEADER = "IC SBASE REV XFRRAT NXFRAT BASFRQ"
_OPTIONAL = ("GNE device", "induction machine")


def _layouts(version: int) -> dict[str, list[str]]:
    """Sections in file order, each with the leading fields of each line of its records."""
    ratings = "- " * (12 if version >= 34 else 3)
    node = "- " * (version >= 35)  # Version 35 puts a node, or an id, inside several records.
    windings = [f"WINDV{k} NOMV{k} ANG{k} {ratings} - - {node} - - - - - TAB{k}" for k in (1, 2, 3)]
    switch = "ADJM STATUS" if version >= 32 else ""
    layouts = {
        "bus": [f"I - BASKV IDE {'GL BL - -' if version == 30 else '- - -'} VM VA"],
        "load": ["I ID STATUS - - PL QL IP IQ YP YQ - - - DGENP DGENQ DGENF"],
        "fixed shunt": ["I ID STATUS GL BL"],
        "generator": [
            f"I ID PG QG QT QB VS IREG {node} MBASE ZR ZX RT XT GTAP STATUS RMPCT PT PB {node}"
            "- - - - - - - - WMOD"
        ],
        "branch": [f"I J CKT R X B {'- ' * (version >= 34)} {ratings} GI BI GJ BJ STATUS"],
        "switching device": [f"I J CKT X {ratings} STATUS"],
        "transformer": [
            "I J K CKT CW CZ CM MAG1 MAG2 - - STATUS",
            "R12 X12 SBASE12 R23 X23 SBASE23 R31 X31 SBASE31 VMSTAR ANSTAR",
            *windings,
        ],
        "area": [""],
        "two-terminal DC line": ["- STATUS", "", ""],
        "VSC DC line": ["- STATUS", "", ""],
        "impedance correction table": [""],
        "multi-terminal DC line": ["- NCONV NDCBS NDCLN STATUS"],
        "multi-section line": [""],
        "zone": [""],
        "inter-area transfer": [""],
        "owner": [""],
        "FACTS device": ["- - - STATUS"],
        "switched shunt": [f"I {node} MODSW {switch} - - - {node} - - BINIT"],
        "GNE device": [""],
        "induction machine": ["I ID STATUS"],
    }
    order = list(layouts)
    if version < 34:
        order.remove("switching device")
    if version == 30:
        order.remove("fixed shunt")
        order.remove("switched shunt")
        order.insert(order.index("impedance correction table"), "switched shunt")
    return {name: layouts[name] for name in order}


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
    if path.suffix.lower() == ".dyr":
        raise TsabenchError(f"{path}: the grid is the raw file, and the dyr file goes beside it.")
    if path.suffix.lower() == ".sav":
        raise TsabenchError(
            f"{path}: a .sav is PSS/E's own binary. In PSS/E, solve the case and choose File, "
            "Save, Power Flow Raw Data, as version 35 or 33. Save the Dynamics Model Data too."
        )
    numbered = list(enumerate(read_text(path, LIMIT_MB, lossy=True).splitlines(), 1))
    numbered = [(n, line) for n, line in numbered if not line.lstrip().startswith("@!")]
    start = next((k for k, (_, line) in enumerate(numbered) if line.strip()), None)
    if start is None:
        raise TsabenchError(f"{path}: the file is empty.")
    header = _record(path, _split(path, numbered[start : start + 1]), [_HEADER])
    version = header.fields.get("REV", "")
    if version not in map(str, VERSIONS):
        if header.fields.get("SBASE", "")[:1].isalpha():
            raise header.error("this looks like a dyr file. The raw file comes first.")
        found = f"is version {version}" if version.isdigit() else "gives no version"
        raise header.error(
            f"the header {found}. Export the case from PSS/E as a raw file of version 35 or 33."
        )
    lines = _split(path, numbered[start + 3 :])  # Two title lines follow the header.
    if int(version) >= 34:  # Solver settings may come first, ended as a section is.
        lines = itertools.dropwhile(lambda line: line[1][0][:1].isalpha(), lines)
        first = list(itertools.islice(lines, 1))
        lines = itertools.chain([line for line in first if line[1][0] != "0"], lines)
    sections: dict[str, list[Record]] = defaultdict(list)
    for name, layout in _layouts(int(version)).items():
        for number, fields in lines:
            if fields[0].upper() == "Q":
                return header, sections
            if fields[0] == "0":
                break
            two_windings = name == "transformer" and fields[2:3] in ([], [""], ["0"])
            record = _record(path, lines, layout[:-1] if two_windings else layout, (number, fields))
            further = sum(record.number(count) for count in ("NCONV", "NDCBS", "NDCLN"))
            _record(path, lines, [""] * int(min(further, 99)))
            sections[name].append(record)
        else:
            if name not in _OPTIONAL:  # A file cut short would lose equipment without a word.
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
