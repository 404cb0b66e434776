"""The catalogue of recipes that comes with the package, beside what the store holds."""

import contextlib
import json
import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from tsabench_hub.registry.store import (
    MANIFEST,
    Slot,
    stored_names,
    stored_versions,
    unreadable_advice,
    version_folders,
)
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike

# `Input.twins` of the catalogue's kinds. Importing the classes would double the time of `list`.
_TWINS = {"angles": ("_vmd",)}


class _UnreadableError(TsabenchError):
    """A version's folder has no manifest that can be read."""

    @classmethod
    def of(cls, folder: Path) -> "_UnreadableError":
        state = "damaged" if (folder / MANIFEST).exists() else "missing"
        return cls(f"{folder / MANIFEST}: the manifest is {state}. {unreadable_advice(folder)}")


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


def dataset_names(store: PathLike | None) -> list[str]:
    """The names in the catalogue, then any others in the store."""
    return list(dict.fromkeys([*catalogue(), *stored_names(store)]))


def list_datasets(*, store: PathLike | None = None) -> list[Entry]:
    """The catalogue's datasets, then any others in the store. A damaged manifest is named."""
    for folder in version_folders(store):
        try:
            _stored_entry(folder, [])
        except _UnreadableError as error:
            from tsabench_hub.support.progress import say  # It would slow every `list`.

            say(str(error))
    entries = []
    for name in dataset_names(store):
        with contextlib.suppress(_UnreadableError):
            entries.append(find_entry(name, store))
    return entries


def find_entry(name: str, store: PathLike | None) -> Entry:
    """One dataset of `list_datasets`."""
    recipes = catalogue()
    if name not in recipes and name not in stored_names(store):
        raise unknown_dataset(name, store)
    versions = stored_versions(name, store)
    if name in recipes:
        recipe = _catalogue_recipe(recipes[name])
        configs = [
            config + ending
            for config, table in recipe["configs"].items()
            for ending in ("", *_TWINS.get(table["kind"], ()))
        ]
        return _entry(name, recipe, configs, versions, in_catalogue=True)
    return _stored_entry(Slot.of(name, versions[-1], store).folder, versions)


def _stored_entry(folder: Path, versions: list[str]) -> Entry:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        configs = list(stored["configs"])
        return _entry(folder.parent.name, stored["recipe"], configs, versions, in_catalogue=False)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise _UnreadableError.of(folder) from None


def _entry(
    name: str, recipe: dict[str, Any], configs: list[str], versions: list[str], in_catalogue: bool
) -> Entry:
    return Entry(
        name=name,
        version=recipe["version"],
        task="tsa" if recipe.get("small_signal") is None else "sssa",
        description=recipe["description"],
        configs=configs,
        splits={split: table["rows"] for split, table in recipe["splits"].items()},
        stored_versions=versions,
        in_catalogue=in_catalogue,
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
    """The error for a name that is neither in the catalogue nor whole in the store."""
    if remains := [folder for folder in version_folders(store) if folder.parent.name == name]:
        return _UnreadableError.of(remains[-1])
    return unknown("dataset", name, dataset_names(store))


def is_recipe_file(dataset: str) -> bool:
    """Whether what the user wrote stands for a recipe's file, and not for a name."""
    path = Path(dataset)
    return dataset not in catalogue() and (path.suffix.lower() == ".toml" or path.is_file())


def known_recipe(name: str, store: PathLike | None) -> Path | None:
    """The catalogue's recipe of that name, or the one that the store last built it from."""
    if name in catalogue():
        return catalogue()[name]
    slots = (Slot.of(name, version, store) for version in reversed(stored_versions(name, store)))
    return next((Path(slot.notes["recipe"]) for slot in slots if "recipe" in slot.notes), None)


def recipe_path(dataset: PathLike, store: PathLike | None) -> Path:
    """The recipe that a name or a path stands for."""
    name = str(dataset)
    if is_recipe_file(name):
        return Path(name)
    if name not in dataset_names(store):
        raise unknown_dataset(name, store)
    if known := known_recipe(name, store):
        return known
    from tsabench_hub.registry.damage import stored_manifest

    newest = stored_manifest(Slot.of(name, stored_versions(name, store)[-1], store).folder)
    advice = f"Give the path of its recipe. {newest.why_not_simulated or ''}"
    raise TsabenchError(f"{name} was not built here. {advice.strip()}")
