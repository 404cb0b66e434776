"""The rules for version numbers, and the releases that they protect."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tsabench_hub.generate.recipe import Recipe, RecipeError
from tsabench_hub.registry.manifest import Fingerprint, Manifest, read_manifest
from tsabench_hub.registry.release.identity import AGREEING_SHARE, agreement
from tsabench_hub.registry.store import MANIFEST, Slot, stored_versions, version_key
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.validation import validate

PARTS = ("major", "minor", "patch")
_MAJOR, _MINOR, _PATCH = range(3)
_CARD_KEYS = re.compile(r"description|licence|credits|notes|grid\.download.*|configs\.\w+\.ranked")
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
    pattern = release_path(recipe_path, name, "[0-9]*")
    manifests = map(read_manifest, pattern.parent.glob(pattern.name))
    return {manifest.version: manifest for manifest in manifests if manifest.name == name}


def known_releases(recipe_path: Path, name: str, store: PathLike | None) -> list[Manifest]:
    """Every version that is committed, or was released from this store, oldest first."""
    slots = {version: Slot.of(name, version, store) for version in stored_versions(name, store)}
    found = {
        version: read_manifest(slot.folder / MANIFEST)
        for version, slot in slots.items()
        if slot.notes.get("released")
    }
    found |= committed_releases(recipe_path, name)
    return [found[version] for version in sorted(found, key=version_key)]


def changed_keys(
    old: Manifest, recipe: Mapping[str, Any], grid_hashes: Mapping[str, str]
) -> dict[str, tuple[Any, Any]]:
    """The recipe keys that differ, the version apart, with the old and the new value."""

    def flat(data: Mapping[str, Any], hashes: Mapping[str, str]) -> dict[str, Any]:
        # Through the model, so that a key added in a later release counts as its default.
        whole = validate(Recipe, data, f"The recipe of {old.label}").model_dump(mode="json")
        whole["grid"] |= {key: f"sha256 {value[:12]}" for key, value in hashes.items()}
        whole["configs"]["(order)"] = list(whole["configs"])
        return _flatten({**whole, "version": None})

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


def released_digest(
    version: str, digest: str, fingerprint: Fingerprint, releases: list[Manifest]
) -> str:
    """The digest of the release that a build reproduces, or its own if its major version is new."""
    number = version_key(version)
    for release in releases:
        if version_key(release.version)[0] == number[0]:
            if (share := agreement(release.fingerprint, fingerprint)) < AGREEING_SHARE:
                raise RecipeError(
                    f"Only {share:.0%} of this build's test rows match {release.label}, which "
                    f"tsabench-hub {release.package_version} builds. The physics has changed, so "
                    "the major part must rise: "
                    f'set version = "{_next_version(releases, number, _MAJOR)}".'
                )
            return release.released_digest
    return digest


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
