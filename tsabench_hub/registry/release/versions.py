"""The rules for version numbers, and the releases that they protect."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tsabench_hub.generate import generator
from tsabench_hub.generate.recipe import Recipe, RecipeError
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.registry.damage import stored_manifest
from tsabench_hub.registry.manifest import Manifest, read_manifest
from tsabench_hub.registry.release.identity import AGREEING_SHARE, agreement, training_agreement
from tsabench_hub.registry.store import Slot, in_order, stored_versions, version_key
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.validation import validate

PARTS = ("major", "minor", "patch")
_MAJOR, _MINOR, _PATCH = range(3)
_CARD_KEYS = re.compile(
    r"description|licence|credits|notes|(parts\.[^.]+\.)?grid\.download.*|configs\.\w+\.ranked"
)
_TRAINING_KEYS = re.compile(
    r"(splits\.(train|validation)|annotations)\..*|small_signal\.critical_hz"
)
_REASONS = (
    "test inputs or answers change",
    "training rows or columns change",
    "only the card changes",
)


def release_path(recipe_path: Path, name: str, version: str) -> Path:
    """Where a released manifest is kept: beside the recipe, to be committed with it."""
    return recipe_path.parent / "releases" / f"{name}-{version}.json"


def committed_releases(recipe_path: Path, name: str) -> dict[str, Manifest]:
    """The manifests beside a recipe, by version."""
    pattern = release_path(recipe_path, name, "*")
    versions = [path.stem.removeprefix(f"{name}-") for path in pattern.parent.glob(pattern.name)]
    releases = {}
    for version in in_order(versions):
        path = release_path(recipe_path, name, version)
        releases[version] = read_manifest(path)
        if (releases[version].name, releases[version].version) != (name, version):
            raise TsabenchError(f"{path} holds {releases[version].label}. Move or rename it.")
    return releases


def known_releases(recipe_path: Path, name: str, store: PathLike | None) -> list[Manifest]:
    """Every version that is committed, or was released from this store, oldest first."""
    slots = {version: Slot.of(name, version, store) for version in stored_versions(name, store)}
    found = {
        v: stored_manifest(slot.folder) for v, slot in slots.items() if slot.notes.get("released")
    }
    for path in dict.fromkeys([recipe_path, catalogue().get(name, recipe_path)]):
        found |= committed_releases(path, name)
    return [found[version] for version in in_order(list(found))]


def stored_manifests(name: str, store: PathLike | None) -> list[Manifest]:
    """Those of a dataset's stored versions that can be read, oldest first."""
    found = []
    for version in stored_versions(name, store):
        with contextlib.suppress(TsabenchError):
            found.append(stored_manifest(Slot.of(name, version, store).folder))
    return found


def version_to_build(path: Path, recipe: Recipe, known: list[Manifest]) -> str:
    """The recipe's version, or a later major one if that belongs to another generator."""
    today, (major, *rest) = generator.current(), version_key(recipe.version)
    if recipe.generator > today:
        raise TsabenchError(
            f"{path}: the recipe is for generator {recipe.generator}, and this release has "
            f"generator {today}. {generator.release_to_install(recipe.generator)}"
        )
    taken = {version_key(other.version)[0] for other in known if other.generator != today}
    stated = "generator" in recipe.model_fields_set
    if stated and recipe.generator < today:
        taken.add(major)
    if major not in taken:
        return recipe.version
    version = ".".join(map(str, (max(taken) + 1, *rest)))
    if stated and recipe.generator == today:
        raise TsabenchError(
            f"{path}: another generator made version {major} of {recipe.name}. That means "
            f'{_REASONS[_MAJOR]}, so the major part must rise: set version = "{version}".'
        )
    return version


def changed_keys(
    old: Manifest, recipe: Mapping[str, Any], grid_hashes: Mapping[str, str]
) -> dict[str, tuple[Any, Any]]:
    """The recipe keys that differ, but for version and generator, with old and new values."""

    def flat(data: Mapping[str, Any], hashes: Mapping[str, str]) -> dict[str, Any]:
        # Through the model, so that a key added in a later release counts as its default.
        whole = validate(Recipe, data, f"The recipe of {old.label}").model_dump(mode="json")
        parts = whole["parts"] = {part.pop("name"): part for part in whole["parts"]}
        for key, value in hashes.items():
            part, _, file = key.rpartition(".")
            (parts[part] if part else whole)["grid"][file] = f"sha256 {value[:12]}"
        if parts:
            parts["(order)"] = list(parts)
        whole["configs"]["(order)"] = list(whole["configs"])
        return _flatten({**whole, "version": None, "generator": None})

    before, after = flat(old.recipe, old.grid_hashes), flat(recipe, grid_hashes)
    return {
        key: (before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    }


def part_to_raise(keys: Mapping[str, Any]) -> int:
    """The position, in `PARTS`, of the part that changes to these keys call for."""
    return min(
        _PATCH if _CARD_KEYS.fullmatch(key) else _MINOR if _TRAINING_KEYS.fullmatch(key) else _MAJOR
        for key in keys
    )


def check_version(
    path: Path, recipe: Mapping[str, Any], grid_hashes: Mapping[str, str], releases: list[Manifest]
) -> None:
    """Refuse a recipe that has changed by more than its version says."""
    number = version_key(recipe["version"])
    for release in sorted(releases, key=lambda r: r.version != recipe["version"]):
        released = version_key(release.version)
        if changes := changed_keys(release, recipe, grid_hashes):
            part = part_to_raise(changes)
            if number[: part + 1] == released[: part + 1]:
                raise TsabenchError(
                    f"{path}: {examples(list(changes), 6)} changed since {release.label} was "
                    f"released. That means {_REASONS[part]}, so the {PARTS[part]} part must "
                    f'rise: set version = "{_next_version(releases, number, part)}".'
                )


def released_digest(built: Manifest, releases: list[Manifest]) -> str:
    """The digest of the release that a build reproduces, or its own if its major version is new.

    Test rows are fixed within a major version, and training rows within a minor one.
    """
    number = version_key(built.version)
    same_major = [r for r in releases if version_key(r.version)[0] == number[0]]
    shares = [(_MAJOR, r, agreement(r, built)) for r in same_major[:1]]
    shares += [
        (_MINOR, r, training_agreement(r, built))
        for r in same_major
        if version_key(r.version)[1] == number[1]
    ]
    for part, release, share in shares:
        if share < AGREEING_SHARE:
            raise RecipeError(
                f"Only {share:.0%} of this build's {('test', 'training')[part]} rows match "
                f"{release.label}, which tsabench-hub {release.package_version} builds. The "
                f"physics has changed, so the {PARTS[part]} part must rise: "
                f'set version = "{_next_version(releases, number, part)}".'
            )
    return same_major[0].released_digest if same_major else built.digest


def _next_version(releases: list[Manifest], number: tuple[int, ...], part: int) -> str:
    taken = [key for r in releases if (key := version_key(r.version))[:part] == number[:part]]
    risen = [*number[:part], max(key[part] for key in taken) + 1, 0, 0]
    return ".".join(map(str, risen[:3]))


def _flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= (
            _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
