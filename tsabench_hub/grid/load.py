"""Finds a grid by its built-in name or its files."""

import functools
from dataclasses import replace
from pathlib import Path

from tsabench_hub.errors import unknown
from tsabench_hub.files import PathLike
from tsabench_hub.grid.dyr import read_dyr
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.raw import read_raw

_BUILT_IN = Path(__file__).parent / "builtin"


def built_in_grids() -> list[str]:
    """The names of the grids that come with the package."""
    return sorted(raw.stem for raw in _BUILT_IN.glob("*.raw"))


def load_grid(grid: PathLike | Grid, dyr: PathLike | None = None) -> Grid:
    """A built-in grid by name, or a PSS/E raw file. `dyr` gives or replaces the dynamic models."""
    if not isinstance(grid, Grid):
        path = Path(grid)
        if str(grid).lower() in built_in_grids():
            grid = _built_in(str(grid).lower())
        elif path.suffix or path.is_file():
            grid = read_raw(path)
        else:
            raise unknown("grid", str(grid), built_in_grids())
    return grid if dyr is None else replace(grid, dyr=Path(dyr), records=read_dyr(Path(dyr)))


@functools.cache
def _built_in(name: str) -> Grid:
    return load_grid(_BUILT_IN / f"{name}.raw", _BUILT_IN / f"{name}.dyr")
