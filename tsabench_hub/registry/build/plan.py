"""A recipe with everything else that decides its rows: the grid's files and our source."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsabench_hub.generate.members import outside_classes
from tsabench_hub.generate.recipe import Recipe, read_recipe
from tsabench_hub.generate.source import recipe_grids
from tsabench_hub.grid.network import Grid
from tsabench_hub.registry.build.class_hash import class_hash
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
    grids: dict[str, Grid]
    """By part."""

    @classmethod
    def read(cls, path: Path, grids: PathLike | None = None) -> "Plan":
        recipe = read_recipe(path)
        return cls(path, recipe, recipe_grids(recipe.sources, path, grids))

    @functools.cached_property
    def grid_hashes(self) -> dict[str, str]:
        return {
            f"{part}.{kind}".lstrip("."): sha256(file)
            for part, grid in self.grids.items()
            for kind, file in (("raw", grid.raw), ("dyr", grid.dyr))
            if file
        }

    @functools.cached_property
    def stored_recipe(self) -> dict[str, Any]:
        """The recipe with its defaults written out, and its grid files without their folders."""
        data = self.recipe.model_dump(mode="json", exclude={"generator"})
        for grid in (part["grid"] for part in data["parts"] or [data]):
            grid |= {key: Path(grid[key]).name for key in ("raw", "dyr") if grid[key]}
        return data

    @property
    def source_hash(self) -> str:
        """Of the package, and of any outside classes that the recipe names."""
        if not (outside := outside_classes(self.recipe)):
            return package_hash()
        return hashlib.sha256((package_hash() + class_hash(outside)).encode()).hexdigest()

    @property
    def key(self) -> str:
        """Equal for builds that give the same rows and card."""
        return build_key(self.stored_recipe, self.grid_hashes, self.source_hash)


def build_key(recipe: dict[str, Any], grid_hashes: dict[str, str], source: str) -> str:
    """One hash of a build's inputs."""
    return hashlib.sha256(json.dumps([recipe, grid_hashes, source]).encode()).hexdigest()


def recipe_of(manifest: Manifest) -> Recipe:
    """The recipe that a manifest holds."""
    return validate(Recipe, manifest.recipe, f"The recipe of {manifest.label}")


def plan_of(manifest: Manifest, recipe_path: Path, grids: PathLike | None = None) -> Plan:
    """The plan that a version was built from. Only the grids are read by way of `recipe_path`.

    A version of another generator has none, since this release cannot simulate its rows.
    """
    if obstacle := manifest.why_not_simulated:
        raise TsabenchError(obstacle)
    recipe = recipe_of(manifest)
    sources = recipe.sources
    written = read_recipe(recipe_path).sources if recipe.beside_recipe else {}
    for part, source in recipe.sources.items():
        if source.beside_recipe and (files := written.get(part)):
            sources[part] = source.model_copy(update={"raw": files.raw, "dyr": files.dyr})
    plan = Plan(recipe_path, recipe, recipe_grids(sources, recipe_path, grids))
    for key, _ in plan.grid_hashes.items() ^ manifest.grid_hashes.items():
        raw = plan.grids.get(key.rpartition(".")[0], next(iter(plan.grids.values()))).raw
        raise TsabenchError(f"{raw} or its dyr has changed since {manifest.label} was built.")
    return plan
