"""Finds a grid by its built-in name or its files."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from tsabench_hub.grid.modelling import Shares
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import as_solved
from tsabench_hub.grid.psse.dyr import read_dyr
from tsabench_hub.grid.psse.raw import read_raw
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike

_BUILT_IN = Path(__file__).parent / "builtin"


def built_in_grids() -> list[str]:
    """The names of the grids that come with the package."""
    return sorted(raw.stem for raw in _BUILT_IN.glob("*.raw"))


def read_grid(
    grid: PathLike | Grid,
    dyr: PathLike | None = None,
    *,
    constant_current: float | Sequence[float] | None = None,
    constant_power: float | Sequence[float] | None = None,
    motors: float | None = None,
    omit: Iterable[str] = (),
    as_load: Iterable[str] = (),
    stabiliser: str | None = None,
    widen: Iterable[str] = (),
    rebase: Iterable[str] = (),
    accept: Iterable[str] = (),
) -> Grid:
    """As `load_grid`, but it neither refuses an obstacle nor makes a choice for one."""
    if not isinstance(grid, Grid):
        path = Path(grid)
        if str(grid).lower() in built_in_grids():
            grid = _built_in(str(grid).lower())
        elif path.suffix or path.is_file():
            grid = as_solved(read_raw(path))
        else:
            raise unknown("grid", str(grid), built_in_grids())
    if dyr is not None:
        grid = replace(grid, dyr=Path(dyr), records=read_dyr(Path(dyr)))
    earlier = grid.modelling
    chosen = replace(
        earlier,
        constant_current=_shares(earlier.constant_current, constant_current, "current"),
        constant_power=_shares(earlier.constant_power, constant_power, "power"),
        motors=earlier.motors if motors is None else _motors(motors),
        omit=_with_names(earlier.omit, omit, "omit"),
        as_load=_with_names(earlier.as_load, as_load, "as_load"),
        stabiliser=earlier.stabiliser if stabiliser is None else stabiliser,
        widen=_with_names(earlier.widen, widen, "widen"),
        rebase=_with_names(earlier.rebase, rebase, "rebase"),
        accept=_with_names(earlier.accept, accept, "accept"),
    )
    current, power = chosen.constant_current, chosen.constant_power
    if max(current.p + power.p, current.q + power.q) > 1:
        raise TsabenchError(
            "The constant-current and constant-power shares of P, and those of Q, are at most 1 "
            f"in all. They are {current.as_option} and {power.as_option}."
        )
    if not isinstance(chosen.stabiliser, str | None):
        raise TsabenchError("stabiliser: give the model and its parameters as one string.")
    return grid if chosen == earlier else replace(grid, modelling=chosen)


def _shares(earlier: Shares, given: object, held: str) -> Shares:
    if given is None:
        return earlier
    pair: list[Any] = (
        list(given) if isinstance(given, list | tuple | np.ndarray) else [given, given]
    )
    if len(pair) != 2 or not all(isinstance(x, Real) and 0 <= float(x) <= 1 for x in pair):
        raise TsabenchError(
            f"The constant-{held} shares are numbers from 0 to 1: one for both P and Q, "
            f"or a pair. {given!r} is neither."
        )
    return Shares(*map(float, pair))


def _motors(given: object) -> float:
    if not (isinstance(given, Real) and 0 <= float(given) <= 1):
        raise TsabenchError(f"The share of motors is one number from 0 to 1, not {given!r}.")
    return float(given)


def _with_names(earlier: tuple[str, ...], given: object, option: str) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    names = list(earlier)
    for name in given:
        if not isinstance(name, str):
            raise TsabenchError(f"{option}: {name!r} is not a name, such as 'MODEL' or 'BUS:ID'.")
        names.append(" ".join((name.lower() if option == "accept" else name.upper()).split()))
    return tuple(dict.fromkeys(names))


@functools.cache
def _built_in(name: str) -> Grid:
    return read_grid(_BUILT_IN / f"{name}.raw", _BUILT_IN / f"{name}.dyr")
