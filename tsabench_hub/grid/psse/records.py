"""One record of a raw file, whose fields are read by name."""

from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from tsabench_hub.grid.psse.fields import parse_number
from tsabench_hub.support.errors import TsabenchError

LOAD_BUS, SWING_BUS, ISOLATED_BUS = 1, 3, 4
Line = tuple[int, list[str]]
"""A line's number and its fields."""


@dataclass(frozen=True, eq=False)
class RawRecord:
    """One record's fields, and where it stands."""

    path: Path
    line: int
    fields: dict[str, str]
    parts: tuple["RawRecord", ...] = ()
    """A DC line's converters, a GNE device's terminals, or a table's points."""

    def error(self, cause: str) -> TsabenchError:
        return TsabenchError(f"{self.path}, line {self.line}: {cause}")

    def text(self, name: str) -> str:
        """A name, or a unit or circuit id."""
        return self.fields.get(name, "").upper() or "1"

    def number(self, name: str, default: float | None = 0.0) -> float:
        """A numeric field, which must be given if `default` is None."""
        text = self.fields.get(name, "")
        if not text and default is not None:
            return float(default)
        try:
            return parse_number(text, name)
        except TsabenchError as error:
            raise self.error(str(error)) from None

    def positive(self, name: str, default: float | None) -> float:
        if (value := self.number(name, default)) <= 0:
            raise self.error(f"{name} must be above zero, not {value:g}.")
        return value

    def code(self, name: str, least: int, most: int) -> int:
        """A whole number, which is `least` by default."""
        if not least <= (code := self.number(name, least)) <= most or not code.is_integer():
            raise self.error(f"{name} must be from {least} to {most}, not {code:g}.")
        return int(code)

    def bus(self, name: str) -> int:
        """A bus number. A minus sign only marks the metered end."""
        value = abs(self.number(name, None))
        if not value.is_integer() or value > 999_999:
            raise self.error(f"{name} must be a bus number, not '{self.fields[name][:40]}'.")
        return int(value)

    def pair(self, real: str, imaginary: str) -> complex:
        return complex(self.number(real), self.number(imaginary))

    @property
    def in_service(self) -> bool:
        if "MDC" in self.fields:  # A DC line is blocked by default.
            return self.number("MDC") != 0
        return self.number("STATUS", 1) != 0

    @property
    def bus_type(self) -> int:
        """A bus's IDE. A minus sign only marks a plant at its reactive limit."""
        if abs(code := self.number("IDE", LOAD_BUS)) not in range(LOAD_BUS, ISOLATED_BUS + 1):
            raise self.error(
                f"the bus type IDE must be from 1 to 4, not {code:g}. Does the name need quotes?"
            )
        return int(abs(code))

    @property
    def unit(self) -> str:
        """A generator or a load as BUS:ID."""
        return f"{self.bus('I')}:{self.text('ID')}"


def named(path: Path, layout: list[str], lines: list[Line]) -> RawRecord:
    """The record whose lines have the fields in `layout`."""
    fields: dict[str, str] = {}
    for names, (_, values) in zip(layout, lines, strict=True):
        fields.update(zip(names.split(), chain(values, repeat("")), strict=False))
    return RawRecord(path, lines[0][0], fields)
