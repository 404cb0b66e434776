"""A recipe with everything else that decides its rows: the grid's files and our source."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsabench_hub.generate.recipe import Recipe, read_recipe
from tsabench_hub.generate.source import recipe_grid
from tsabench_hub.grid.network import Grid
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike, sha256
from tsabench_hub.support.sources import package_hash
from tsabench_hub.support.validation import validate


@dataclass(frozen=True, eq=False)
class Plan:
    """What a build is made from."""

    path: Path
    recipe: Recipe
    grid: Grid

    @classmethod
    def read(cls, path: Path, grids: PathLike | None = None) -> "Plan":
        recipe = read_recipe(path)
        return cls(path, recipe, recipe_grid(recipe.grid, path, grids))

    @functools.cached_property
    def grid_hashes(self) -> dict[str, str]:
        assert self.grid.dyr
        return {"raw": sha256(self.grid.raw), "dyr": sha256(self.grid.dyr)}

    @functools.cached_property
    def stored_recipe(self) -> dict[str, Any]:
        """The recipe with its defaults written out, and its grid files without their folders."""
        data = self.recipe.model_dump(mode="json", exclude={"generator"})
        data["grid"] |= {
            key: Path(data["grid"][key]).name for key in ("raw", "dyr") if data["grid"][key]
        }
        return data

    @property
    def key(self) -> str:
        """Equal for builds that give the same rows and card."""
        return build_key(self.stored_recipe, self.grid_hashes, package_hash())


def build_key(recipe: dict[str, Any], grid_hashes: dict[str, str], source: str) -> str:
    """One hash of a build's inputs."""
    return hashlib.sha256(json.dumps([recipe, grid_hashes, source]).encode()).hexdigest()


def plan_of(manifest: Manifest, recipe_path: Path, grids: PathLike | None = None) -> Plan:
    """The plan that a version was built from. Only the grid is read by way of `recipe_path`.

    A version of another generator has none, since this release cannot simulate its rows.
    """
    if obstacle := manifest.why_not_simulated:
        raise TsabenchError(obstacle)
    recipe = validate(Recipe, manifest.recipe, f"The recipe of {manifest.label}")
    source = recipe.grid
    if source.beside_recipe:
        files = read_recipe(recipe_path).grid
        source = source.model_copy(update={"raw": files.raw, "dyr": files.dyr})
    plan = Plan(recipe_path, recipe, recipe_grid(source, recipe_path, grids))
    if plan.grid_hashes != manifest.grid_hashes:
        raise TsabenchError(
            f"{plan.grid.raw} or its dyr has changed since {manifest.label} was built."
        )
    return plan
