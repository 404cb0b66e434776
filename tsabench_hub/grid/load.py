"""Finds a grid by its built-in name or its files."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path

from tsabench_hub.grid.network import Grid, Modelling
from tsabench_hub.grid.powerflow import as_solved
from tsabench_hub.grid.psse.dyr import read_dyr
from tsabench_hub.grid.psse.raw import read_raw
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike

_BUILT_IN = Path(__file__).parent / "builtin"


def built_in_grids() -> list[str]:
    """The names of the grids that come with the package."""
    return sorted(raw.stem for raw in _BUILT_IN.glob("*.raw"))


def load_grid(
    grid: PathLike | Grid,
    dyr: PathLike | None = None,
    *,
    constant_current: float = 0.0,
    constant_power: float = 0.0,
    omit: Iterable[str] = (),
    as_load: Iterable[str] = (),
    stabiliser: str | None = None,
) -> Grid:
    """A built-in grid by name, or a PSS/E raw file. `dyr` gives or replaces the dynamic models.

    `constant_current` and `constant_power` are shares of each load; the rest is impedance.
    `omit` leaves controllers out, as "MODEL" or "BUS:ID MODEL". `as_load` makes generators negative
    loads: those with a "MODEL", the unit "BUS:ID", or with "NONE" those that have no machine model.
    `stabiliser`, such as "STAB1 20 10 2.5 0.02 0.56 5.4 0.1", is added to each exciter with none.
    """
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
    shares = (constant_current, constant_power)
    if not all(isinstance(share, Real) and share >= 0 for share in shares) or sum(shares) > 1:
        raise TsabenchError(
            "The constant-current and constant-power shares are numbers from 0 to 1, "
            "and at most 1 in all."
        )
    chosen = Modelling(*shares, _names(omit), _names(as_load), stabiliser)
    return grid if chosen == Modelling() else replace(grid, modelling=chosen)


def _names(given: Iterable[str]) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    return tuple(" ".join(name.upper().split()) for name in names)


@functools.cache
def _built_in(name: str) -> Grid:
    return load_grid(_BUILT_IN / f"{name}.raw", _BUILT_IN / f"{name}.dyr")
