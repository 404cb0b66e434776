"""The catalogue of recipes that comes with the package, beside what the store holds."""

import contextlib
import json
import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from tsabench_hub.generate.schema import with_twins
from tsabench_hub.registry.store import MANIFEST, Slot, stored_names, stored_versions
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike


@dataclass(frozen=True)
class Entry:
    """A dataset that can be loaded by name. `version` is the one that loads by default."""

    name: str
    version: str
    task: str
    description: str
    configs: list[str]
    splits: dict[str, int]
    stored_versions: list[str]
    in_catalogue: bool


def catalogue() -> dict[str, Path]:
    """Each recipe's file, by dataset name."""
    folder = Path(str(resources.files("tsabench_cards")))
    return {recipe.parent.name: recipe for recipe in sorted(folder.glob("*/recipe.toml"))}


def list_datasets(*, store: PathLike | None = None) -> list[Entry]:
    """The catalogue's datasets, then any others in the store."""
    names = dict.fromkeys([*catalogue(), *stored_names(store)])
    return [find_entry(name, store) for name in names]


def find_entry(name: str, store: PathLike | None) -> Entry:
    """One dataset of `list_datasets`."""
    recipes = catalogue()
    if name not in recipes and name not in stored_names(store):
        raise unknown_dataset(name, store)
    versions = stored_versions(name, store)
    recipe: dict[str, Any]
    if name in recipes:
        recipe = _catalogue_recipe(recipes[name])
    else:
        manifest = Slot.of(name, versions[-1], store).folder / MANIFEST
        try:
            recipe = json.loads(manifest.read_text(encoding="utf-8"))["recipe"]
        except (ValueError, KeyError):
            raise TsabenchError(f"{manifest}: the manifest is damaged.") from None
    return Entry(
        name=name,
        version=recipe["version"],
        task="tsa" if recipe.get("small_signal") is None else "sssa",
        description=recipe["description"],
        configs=with_twins({name: config["kind"] for name, config in recipe["configs"].items()}),
        splits={split: table["rows"] for split, table in recipe["splits"].items()},
        stored_versions=versions,
        in_catalogue=name in recipes,
    )


def _catalogue_recipe(path: Path) -> dict[str, Any]:
    """Importing the recipe's model doubles the time of `list`, so that waits until it is needed."""
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        recipe = tomllib.loads(path.read_text(encoding="utf-8"))
        sizes = [split["rows"] for split in recipe["splits"].values()]
        kinds = [config["kind"] for config in recipe["configs"].values()]
        written = [recipe["version"], recipe["description"], *sizes, *kinds]
        if all(written) and recipe["name"] == path.parent.name:
            return recipe
    from tsabench_hub.generate.recipe import read_recipe

    if (checked := read_recipe(path)).name != path.parent.name:
        raise TsabenchError(f"{path}: the name must be its folder's, not '{checked.name}'.")
    return checked.model_dump()


def unknown_dataset(name: str, store: PathLike | None) -> TsabenchError:
    """The error for a name that is neither in the catalogue nor in the store."""
    return unknown("dataset", name, list(dict.fromkeys([*catalogue(), *stored_names(store)])))


def recipe_path(dataset: PathLike, store: PathLike | None) -> Path:
    """The recipe that a name or a path stands for."""
    name = str(dataset)
    if name in catalogue():
        return catalogue()[name]
    if Path(name).suffix.lower() == ".toml" or Path(name).is_file():
        return Path(name)
    if name in stored_names(store):
        if known := Slot.of(name, stored_versions(name, store)[-1], store).notes.get("recipe"):
            return Path(known)
        raise TsabenchError(f"{name} was not built here. Give the path of its recipe.")
    raise unknown_dataset(name, store)
