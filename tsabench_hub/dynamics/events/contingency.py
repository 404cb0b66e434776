"""Contingencies as users name them, checked and turned into events."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any

from tsabench_hub.dynamics.engine.batch import FAULT_X_PU, NONE, Events
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import TsabenchError, located, unknown

MOST_CONTINGENCIES = 1_000_000
LONGEST_HORIZON_S = 600.0


@dataclass(frozen=True)
class Contingency:
    """A three-phase fault from time zero, and what opens when it clears.

    Without a fault, the trips happen at time zero.
    """

    fault_bus: int | None = None
    clear_s: float | None = None
    trip: str | None = None
    trip_generator: str | None = None
    fault_x_pu: float = FAULT_X_PU


_KINDS: dict[str, tuple[Any, object]] = {
    "fault_bus": (Real, 16),
    "clear_s": (Real, 0.1),
    "trip": (str, "16-17"),
    "trip_generator": (str | Real, "30:1"),
    "fault_x_pu": (Real, FAULT_X_PU),
}
_KEYS = list(_KINDS)


def check_horizon(horizon_s: float, least_s: float = 0.0) -> None:
    """Refuse a horizon that cannot be simulated."""
    if not least_s < horizon_s <= LONGEST_HORIZON_S:
        raise TsabenchError(
            f"The horizon must be above {least_s:g} s and at most {LONGEST_HORIZON_S:g} s, "
            f"not {horizon_s:g} s."
        )


def to_events(grid: Grid, placed: list[tuple[str, Contingency]], horizon_s: float) -> Events:
    """Check each contingency, given with the place that an error should name."""
    branches: dict[str, int] = {}

    def branch(name: str) -> int:
        if name not in branches:
            branches[name] = grid.find_branch(name)
            grid.check_trip(branches[name])
        return branches[name]

    def event(case: Contingency) -> tuple[Any, ...]:
        for key, (kind, example) in _KINDS.items():
            if not isinstance(value := getattr(case, key), kind | None):
                raise TsabenchError(f"{key} takes one value, such as {example!r}, not {value!r}.")
        if case.fault_bus is None and case.clear_s:
            raise TsabenchError("A clearing time needs a fault bus.")
        if case.fault_bus is not None and case.clear_s is None:
            raise TsabenchError("A fault needs a clearing time.")
        if not 0 <= (clear_s := case.clear_s or 0.0) < horizon_s:
            raise TsabenchError(
                f"The clearing time is in seconds, from 0 up to the horizon of {horizon_s:g} s. "
                f"It cannot be {clear_s:g}."
            )
        if not 1e-9 <= case.fault_x_pu < math.inf:
            raise TsabenchError("The fault reactance must be finite and at least 1e-9 pu.")
        return (
            0,
            NONE if case.fault_bus is None else grid.find_bus(case.fault_bus),
            case.fault_x_pu,
            clear_s,
            branch(case.trip) if case.trip else NONE,
            grid.find_generator(str(case.trip_generator)) if case.trip_generator else NONE,
        )

    rows = []
    for place, case in placed:
        with located(place):
            rows.append(event(case))
    return Events.of(*zip(*rows, strict=True))


def read_contingencies(
    source: str | PathLike[str] | Iterable[Mapping[str, Any]], fault_x_pu: float
) -> list[tuple[str, Contingency]]:
    """Contingencies from a file, a data frame or dicts, each with its place."""
    if isinstance(source, str | PathLike):
        rows = _read_file(source)
    else:
        records = source.to_dict("records") if hasattr(source, "to_dict") else source
        rows = [(f"Contingency {k}", row) for k, row in enumerate(records, 1)]
    if not 0 < len(rows) <= MOST_CONTINGENCIES:
        raise TsabenchError(f"Give between 1 and {MOST_CONTINGENCIES:,} contingencies.")
    placed = []
    for place, row in rows:
        if not isinstance(row, Mapping):
            raise TsabenchError(f"{place}: give a dict with the keys fault_bus, clear_s and trip.")
        for key in set(row) - set(_KEYS):
            with located(place):
                raise unknown("key", key, _KEYS)
        given = {key: value for key, value in row.items() if value == value and value != ""}
        placed.append((place, Contingency(**{"fault_x_pu": fault_x_pu, **given})))
    return placed


def _read_file(path: str | PathLike[str]) -> list[tuple[str, Mapping[str, Any]]]:
    from tsabench_hub.userdata.reader import read_table  # A single run should not wait for Arrow.

    table = read_table(path, ["fault_bus", "clear_s"])
    if len(table) > MOST_CONTINGENCIES:
        raise TsabenchError(f"{path}: more than the limit of {MOST_CONTINGENCIES:,} rows.")
    absent = [key for key in _KEYS if key not in table.columns]
    for key in table.columns:
        # Notes are welcome, but a misspelt column would drop its trips without a word.
        if key not in _KEYS and ("trip" in absent or difflib.get_close_matches(key, absent)):
            with located(path):
                raise unknown("column", table.titles[key], absent)
    columns: dict[str, list[Any]] = {
        key: table.numbers(key).tolist()
        if key.endswith(("_s", "_pu"))
        else table.text(key).to_pylist()
        for key in _KEYS
        if key in table.columns
    }
    for row, text in enumerate(columns["fault_bus"]):
        whole = re.fullmatch(r"(\d{1,9})([.,]00?)?", text)
        if text and not whole:
            raise TsabenchError(f"{table.place(row)}: '{text[:40]}' is not a bus number.")
        columns["fault_bus"][row] = int(whole[1]) if whole else None
    return [
        (table.place(row), dict(zip(columns, cells, strict=True)))
        for row, cells in enumerate(zip(*columns.values(), strict=True))
    ]
