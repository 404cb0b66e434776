"""Splits a PSS/E raw file into sections of records with named fields."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

from tsabench_hub.grid.psse.fields import numbered_lines, parse_number, split_fields
from tsabench_hub.support.errors import TsabenchError, located

VERSIONS = range(30, 36)
_HEADER = "IC SBASE REV XFRRAT NXFRAT BASFRQ"
_OPTIONAL = ("GNE device", "induction machine")
_LABELS = ("zone", "inter-area transfer", "owner")
_MOST_NUMBERS_IN_A_LABEL = 4
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([DE][-+]?\d+)?", re.IGNORECASE)
_BUS_NUMBER = re.compile(r"-?[1-9]\d*")


def _layouts(version: int) -> dict[str, list[str]]:
    """Sections in file order, each with the leading fields of each line of its records."""
    ratings = "- " * (12 if version >= 34 else 3)
    node = "- " * (version >= 35)  # Version 35 puts a node, or an id, inside several records.
    windings = [f"WINDV{k} NOMV{k} ANG{k} {ratings} - - {node} - - - - - TAB{k}" for k in (1, 2, 3)]
    switch = "ADJM STATUS" if version >= 32 else ""
    layouts = {
        "bus": [
            "I - BASKV IDE "
            + ("GL BL AREA ZONE VM VA OWNER" if version == 30 else "AREA ZONE OWNER VM VA")
        ],
        "load": ["I ID STATUS AREA ZONE PL QL IP IQ YP YQ OWNER - - DGENP DGENQ DGENF"],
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
        "two-terminal DC line": ["- MDC", "", ""],
        "VSC DC line": ["- STATUS", "", ""],
        "impedance correction table": [""],
        "multi-terminal DC line": ["- NCONV NDCBS NDCLN MDC"],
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
class RawRecord:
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
            return float(default)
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
        if "MDC" in self.fields:  # A DC line is blocked by default.
            return self.number("MDC") != 0
        return self.number("STATUS", 1) != 0


class RawFile(NamedTuple):
    """A file's header, its two title lines by line number, and the records of each section."""

    header: RawRecord
    titles: list[tuple[int, str]]
    sections: dict[str, list[RawRecord]]

    def unknown_bus(self, record: RawRecord, kind: str, bus: int) -> TsabenchError:
        """The error for equipment at a bus that the file lacks, or that was read as a title."""
        for number, title in self.titles:
            if re.match(rf"\s*{bus}(\s*,|\s+['\"])", title):
                return TsabenchError(
                    f"{record.path}, line {number}: a title line is missing, so bus {bus} was "
                    "read as one. Two title lines, which may be blank, must follow the header."
                )
        return record.error(f"the {kind} is at unknown bus {bus}.")


class _Lines:
    """The lines of a file's data, split into fields as they are taken."""

    def __init__(self, path: Path, numbered: list[tuple[int, str]]) -> None:
        self.path, self._left = path, deque(numbered)
        self._split: dict[int, list[str]] = {}

    def peek(self, skip: int = 0) -> list[str]:
        """The fields of the next line that has any, past `skip` lines. Empty at the file's end."""
        return next(filter(None, map(self._fields, islice(self._left, skip, None))), [])

    def take(self, even_if_empty: bool = False) -> tuple[int, list[str]]:
        while self._left:
            line = self._left.popleft()
            if (fields := self._fields(line)) or even_if_empty:
                return line[0], fields
        raise TsabenchError(f"{self.path}: the file ends inside a record.")

    def _fields(self, line: tuple[int, str]) -> list[str]:
        number, text = line
        if number not in self._split:
            with located(f"{self.path}, line {number}"):
                self._split[number] = split_fields(text, names=True).values
        return self._split[number]


def read_sections(path: Path) -> RawFile:
    """Split a file of a version that we know."""
    numbered = list(numbered_lines(path))
    start = next((k for k, (_, line) in enumerate(numbered) if line.strip()), None)
    if start is None:
        raise TsabenchError(f"{path}: the file is empty.")
    header = _named(path, [_HEADER], [_Lines(path, [numbered[start]]).take(even_if_empty=True)])
    version = header.fields["REV"]
    if version not in map(str, VERSIONS):
        found = f"is version {version}" if version.isdigit() else "gives no version"
        raise header.error(
            f"the header {found}. Export the case from PSS/E as a raw file of version 35 or 33."
        )
    lines = _Lines(path, numbered[start + 3 :])
    if int(version) >= 34:  # Solver settings may come first, ended as a section is.
        while "".join(lines.peek()[:1])[:1].isalpha():
            lines.take()
        if lines.peek()[:1] == ["0"]:
            lines.take()
    elif "".join(lines.peek()[:1])[:1].isalpha():
        raise TsabenchError(
            f"{path}, line {lines.take()[0]}: the first bus must be here. "
            "Only two title lines may follow the header."
        )
    return RawFile(header, numbered[start + 1 : start + 3], _sections(lines, int(version)))


def _sections(lines: _Lines, version: int) -> dict[str, list[RawRecord]]:
    sections: dict[str, list[RawRecord]] = defaultdict(list)
    for name, layout in _layouts(version).items():
        while lines.peek():
            number, fields = lines.take()
            if fields[0].upper() == "Q":
                return sections
            if fields[0] == "0":
                break
            sections[name].append(_record(lines, name, layout, (number, fields)))
        else:
            if name not in _OPTIONAL:  # A file cut short would lose equipment without a word.
                raise TsabenchError(f"{lines.path}: the file ends inside the {name} data.")
    return sections


def _record(
    lines: _Lines, section: str, layout: list[str], first: tuple[int, list[str]]
) -> RawRecord:
    """The record that begins with the line `first`."""
    record = _named(lines.path, layout[:1], [first])
    if section in _LABELS and sum(map(_is_number, first[1])) > _MOST_NUMBERS_IN_A_LABEL:
        raise record.error(
            f"this is not {section} data, which is due here. "
            "Is the 0 that ends an earlier section missing, or the header's version wrong?"
        )
    if section == "transformer" and not record.number("K"):
        layout = layout[:-1]
    if len(layout) > 1:
        # An empty line omits all its fields, unless the record would then end too early.
        counted = section == "transformer" and _follows_a_transformer(lines.peek(len(layout) - 1))
        record = _named(lines.path, layout, [first, *(lines.take(counted) for _ in layout[1:])])
    if section == "multi-terminal DC line":
        for _ in range(int(sum(map(record.number, ("NCONV", "NDCBS", "NDCLN"))))):
            lines.take()
    return record


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _follows_a_transformer(fields: list[str]) -> bool:
    """Whether a line is the first of a transformer, or ends their section."""
    ends = [text for text in fields[:2] if _BUS_NUMBER.fullmatch(text)]
    return len(ends) == 2 or fields[:1] in (["0"], ["Q"], ["q"])


def _named(path: Path, layout: list[str], lines: list[tuple[int, list[str]]]) -> RawRecord:
    named: dict[str, str] = {}
    for names, (_, fields) in zip(layout, lines, strict=True):
        named.update(zip(names.split(), chain(fields, repeat("")), strict=False))
    return RawRecord(path, lines[0][0], named)
