"""Splits a PSS/E raw file into sections of records with named fields."""

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tsabench_hub.grid.psse import layouts
from tsabench_hub.grid.psse.fields import Quoted, numbered_lines, split_fields
from tsabench_hub.grid.psse.records import Line, RawRecord, named
from tsabench_hub.support.errors import TsabenchError

_LABELS = ("zone", "inter-area transfer", "owner")
_MOST_NUMBERS_IN_A_LABEL = 4
_MOST_PARTS, _MOST_POINTS = 1000, 200
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([DE][-+]?\d+)?", re.IGNORECASE)
_BUS_NUMBER = re.compile(r"-?[1-9]\d*")
_WRITER = re.compile(r"PSS\S{0,5}?E\D{0,9}(\d\d)\b", re.IGNORECASE)
_LIKELIEST_FIRST = (33, 30, 29, 26, 23, 31, 34, 35, 36)


class RawFile(NamedTuple):
    """A file's header, its two title lines by line number, and the records of each section."""

    header: RawRecord
    titles: list[tuple[int, str]]
    sections: dict[str, list[RawRecord]]

    def unknown_bus(self, record: RawRecord, kind: str, bus: int) -> TsabenchError:
        """The error for equipment at a bus that the file lacks, or that was read as a title."""
        for number, title in self.titles:
            if bus and re.match(rf"\s*{bus}(\s*,|\s+['\"])", title):
                return TsabenchError(
                    f"{record.path}, line {number}: a title line is missing, so bus {bus} was "
                    "read as one. Two title lines, which may be blank, must follow the header."
                )
        return record.error(f"the {kind} is at unknown bus {bus}.")


class _Lines:
    """The lines of a file's data, split into fields as they are taken."""

    def __init__(self, path: Path, numbered: list[tuple[int, str]]) -> None:
        self.path, self.next, self._numbered = path, 0, numbered
        self._split: dict[int, list[str]] = {}

    def peek(self, skip: int = 0) -> list[str]:
        """The fields of the next line that has any, past `skip` lines. Empty at the file's end."""
        left = range(self.next + skip, len(self._numbered))
        return next(filter(None, map(self._fields, left)), [])

    def take(self, even_if_empty: bool = False) -> Line:
        for k in range(self.next, len(self._numbered)):
            self.next = k + 1
            if (fields := self._fields(k)) or even_if_empty:
                return self._numbered[k][0], fields
        raise TsabenchError(f"{self.path}: the file ends inside a record.")

    def record(self, layout: str) -> RawRecord:
        return named(self.path, [layout], [self.take()])

    def _fields(self, k: int) -> list[str]:
        if k not in self._split:
            number, text = self._numbered[k]
            try:
                self._split[k] = split_fields(text, names=True).values
            except TsabenchError as error:
                raise TsabenchError(f"{self.path}, line {number}: {error}") from None
        return self._split[k]


def read_sections(path: Path) -> RawFile:
    """Split a file of a version that we know."""
    numbered = list(numbered_lines(path))
    start = next((k for k, (_, line) in enumerate(numbered) if line.strip()), None)
    if start is None:
        raise TsabenchError(f"{path}: the file is empty.")
    header = named(path, [layouts.HEADER], [_Lines(path, [numbered[start]]).take(True)])
    if header.fields["IC"] == "1":
        raise header.error("IC is 1, so the file only holds changes to another case.")
    lines = _Lines(path, numbered[start + 3 :])
    if header.number("REV"):
        if (version := header.number("REV")) // 1 not in layouts.VERSIONS:
            raise header.error(
                f"the header is version {version:g}, and we read versions 23, 26 and 29 to 36. "
                "Export the case from PSS/E as a raw file of version 35 or 33."
            )
    else:
        version = _version_that_fits(header, numbered[start][1], lines)
    sections = _read_as(int(version), numbered[start][1], lines)
    return RawFile(header, numbered[start + 1 : start + 3], sections)


def _read_as(version: int, first_line: str, lines: _Lines) -> dict[str, list[RawRecord]]:
    """The records, refused if they are out of place in this version and fit another."""
    sections: dict[str, list[RawRecord]] = defaultdict(list)
    layout, misfit = layouts.layouts(version), None
    try:
        for section, record, first in _records(lines, version):
            if not (misfit or sections[section]) and _misplaced(section, layout[section][0], first):
                misfit = record.error(f"this is not a {section} record of version {version}.")
            sections[section].append(record)
    except TsabenchError as error:
        _blame_version(misfit or error, version, first_line, lines)
        raise
    if misfit:
        _blame_version(misfit, version, first_line, lines)
    return sections


def _blame_version(error: TsabenchError, version: int, first_line: str, lines: _Lines) -> None:
    """Raise the error with a word on the header, if the whole file fits another version."""
    nearest = sorted(layouts.VERSIONS, key=lambda other: abs(other - version))
    others = [other for other in (*_hinted(first_line), *nearest) if other != version]
    if other := _first_that_fits(others, lines):
        raise TsabenchError(
            f"{error} The header's version, {version}, may be wrong: "
            f"the records fit version {other}."
        ) from None


def _hinted(first_line: str) -> list[int]:
    """The version that the header's comment names, if it names one."""
    return [int(text) for text in _WRITER.findall(first_line) if int(text) in layouts.VERSIONS][:1]


def _first_that_fits(versions: list[int], lines: _Lines) -> int | None:
    for version in versions:
        with contextlib.suppress(TsabenchError):
            if _fits(lines, version):
                return version
    return None


def _version_that_fits(header: RawRecord, first_line: str, lines: _Lines) -> int:
    """Up to version 30, a header has no version, though its comment may name one."""
    hinted = _hinted(first_line)
    if version := _first_that_fits([*hinted, *_LIKELIEST_FIRST], lines):
        return version
    if hinted:  # Reading it so will name the fault.
        return hinted[0]
    raise header.error(
        "the header gives no version, and the records fit none that we read. "
        "Write the version as the header's third field, as in: 0, 100.0, 30"
    )


def _fits(lines: _Lines, version: int) -> bool:
    """Whether every record has this version's layout."""
    layout, connected = layouts.layouts(version), False
    for section, record, first in _records(lines, version):
        if _misplaced(section, layout[section][0], first):
            return False
        connected |= section in ("branch", "transformer") and record.in_service
    return connected


def _misplaced(section: str, layout: str, fields: list[str]) -> bool:
    """Whether a text, a code or a status lies where the layout has none."""
    return any(
        (isinstance(text, Quoted) and name not in layouts.TEXT_FIELDS)
        or ("." in text and name in ("IDE", "AREA", "ZONE", "OWNER", "STATUS", "ADJM"))
        or ((section, name) == ("generator", "STATUS") and text not in ("", "0", "1"))
        for name, text in zip(layout.split(), fields, strict=False)
    )


def _records(lines: _Lines, version: int) -> Iterator[tuple[str, RawRecord, list[str]]]:
    """Each record, with its section and the fields of its first line."""
    lines.next = 0
    if version >= 34:  # Solver settings may come first, ended as a section is.
        while "".join(lines.peek()[:1])[:1].isalpha():
            lines.take()
        if lines.peek()[:1] == ["0"]:
            lines.take()
    elif "".join(lines.peek()[:1])[:1].isalpha():
        raise TsabenchError(
            f"{lines.path}, line {lines.take()[0]}: the first bus must be here. "
            "Only two title lines may follow the header."
        )
    for name, layout in layouts.layouts(version).items():
        while lines.peek():
            number, fields = lines.take()
            if fields[0] in ("Q", "q") and not isinstance(fields[0], Quoted):
                return
            if fields[0] == "0":
                break
            record = _record(lines, name, layout, (number, fields))
            if parts := _parts(lines, name, record, fields, version):
                record = replace(record, parts=parts)
            yield name, record, fields
        else:
            if not layouts.may_end_before(name, version):  # Equipment may have been lost.
                raise TsabenchError(f"{lines.path}: the file ends inside the {name} data.")


def _record(lines: _Lines, section: str, layout: list[str], first: Line) -> RawRecord:
    """The record that begins with the line `first`."""
    record = named(lines.path, layout[:1], [first])
    if section in _LABELS and sum(map(_is_number, first[1])) > _MOST_NUMBERS_IN_A_LABEL:
        raise record.error(
            f"this is not {section} data, which is due here. "
            "Is the 0 that ends an earlier section missing, or the header's version wrong?"
        )
    if section != "transformer":
        return record
    layout = layout if record.number("K") else layout[:-1]
    # An empty line omits all its fields, unless the record would then end too early.
    counted = _follows_a_transformer(lines.peek(len(layout) - 1))
    return named(lines.path, layout, [first, *(lines.take(counted) for _ in layout[1:])])


def _parts(
    lines: _Lines, section: str, record: RawRecord, first: list[str], version: int
) -> tuple[RawRecord, ...]:
    """Take the rest of a record that has lines or fields of one kind several times."""
    match section:
        case "two-terminal DC line":
            return lines.record(layouts.CONVERTER), lines.record(layouts.CONVERTER)
        case "VSC DC line":
            return lines.record(layouts.VSC), lines.record(layouts.VSC)
        case "multi-terminal DC line":
            counts = [record.code(name, 0, _MOST_PARTS) for name in ("NCONV", "NDCBS", "NDCLN")]
            return tuple(lines.record(layouts.CONVERTER) for _ in range(sum(counts)))[: counts[0]]
        case "impedance correction table":
            return _points(lines, record, first[1:], version)
        case "GNE device":
            return _gne_terminals(lines, record, first[3:])
    return ()


def _points(
    lines: _Lines, table: RawRecord, values: list[str], version: int
) -> tuple[RawRecord, ...]:
    """A factor of zero ends a table. From version 34, factors are complex, with six to a line."""
    layout, width = ("T F IMAG", 3) if version >= 34 else ("T F", 2)
    points: list[RawRecord] = []
    while True:
        for k in range(0, len(values), width):
            point = named(table.path, [layout], [(table.line, values[k : k + width])])
            if not point.pair("F", "IMAG"):
                return tuple(points)
            points.append(point)
            if len(points) > _MOST_POINTS:
                raise table.error(f"an impedance correction table has over {_MOST_POINTS} points.")
        if version < 34 or len(values) < 6 * width or len(lines.peek()) < 2:
            return tuple(points)
        values = lines.take()[1]


def _gne_terminals(lines: _Lines, device: RawRecord, rest: list[str]) -> tuple[RawRecord, ...]:
    """A line with the status follows, and then each kind of parameter, ten to a line."""
    count = device.code("NTERM", 1, _MOST_PARTS)
    kinds = named(device.path, ["NREAL NINTG NCHAR"], [(device.line, rest[count:])])
    device.fields.update(lines.record("STATUS").fields)
    for kind in kinds.fields:
        for _ in range(math.ceil(kinds.code(kind, 0, _MOST_PARTS) / 10)):
            lines.take()
    return tuple(named(device.path, ["I"], [(device.line, [bus])]) for bus in rest[:count])


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _follows_a_transformer(fields: list[str]) -> bool:
    """Whether a line is the first of a transformer, or ends their section."""
    ends = [text for text in fields[:2] if _BUS_NUMBER.fullmatch(text)]
    return len(ends) == 2 or fields[:1] in (["0"], ["Q"], ["q"])
