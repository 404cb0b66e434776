"""Reads the grid that a recipe names."""

from pathlib import Path

from tsabench_hub.errors import located, unknown
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.grid.load import built_in_grids, load_grid
from tsabench_hub.grid.network import Grid


def recipe_grid(recipe: Recipe, path: Path) -> Grid:
    """The grid of the recipe that was read from `path`."""
    source = recipe.grid
    with located(f"{path}: grid"):
        if source.name and source.name.lower() not in built_in_grids():
            raise unknown("grid", source.name, built_in_grids())
        dyr = path.parent / source.dyr if source.dyr else None
        return load_grid(source.name or path.parent / str(source.raw), dyr)
