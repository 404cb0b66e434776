"""Finds a version of a dataset: in the store, then on the Hub, then by building it."""

import filecmp
import os
from dataclasses import dataclass
from pathlib import Path

from tsabench_hub.registry.catalogue import (
    catalogue,
    dataset_names,
    find_entry,
    is_recipe_file,
    known_recipe,
    unknown_dataset,
)
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.damage import repair_advice, stored_manifest
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.references import is_impostor
from tsabench_hub.registry.release.versions import committed_releases, stored_manifests
from tsabench_hub.registry.store import MANIFEST, Slot, stored_versions, version_key
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

_LONGEST_NAME = 255


@dataclass(frozen=True)
class Version:
    """A whole version. `folder` is None if its files come from the Hub."""

    manifest: Manifest
    contents: Contents
    folder: Path | None


def hub_repository(name: str, repo: str | None) -> str | None:
    """`repo`, or $TSABENCH_NAMESPACE/name. With neither, the Hub is never contacted."""
    namespace = os.environ.get("TSABENCH_NAMESPACE", "").strip("/ ")
    return repo or (f"{namespace}/{name}" if namespace else None)


def open_folder(folder: Path) -> Version:
    """The version in a folder."""
    manifest = stored_manifest(folder)
    repair = repair_advice(manifest, folder)
    fetch = folder.absolute().joinpath
    return Version(manifest, Contents(manifest.configs, fetch, manifest.files, repair), folder)


def stored_version(dataset: PathLike, version: str | None, store: PathLike | None) -> Version:
    """A version that is on this machine."""
    name, version = split_reference(dataset, version)
    if found := _find_stored(name, version, store):
        return found
    raise not_stored(name, version, store)


def not_stored(name: str, version: str | None, store: PathLike | None) -> TsabenchError:
    """The error for a version that the store lacks, with the way to get it."""
    if is_recipe_file(name):
        return TsabenchError(
            f"{name} is not a dataset's name or folder. If it is a recipe, run `tsabench build "
            f"{name}`, and then give the name that it states."
        )
    if name not in dataset_names(store):
        return unknown_dataset(name, store)
    entry, recipe = find_entry(name, store), known_recipe(name, store)
    version, releases = version or entry.version, committed_releases(recipe, name) if recipe else {}
    sentences = [f"The store does not have {name} {version}."]
    if held := entry.stored_versions:
        sentences.append(f"It has {', '.join(held)}: write {name}@{held[-1]} to use that.")
    if version in releases:
        obstacle = releases[version].why_not_simulated
        sentences.append(obstacle or f"Run: tsabench build {name}@{version}")
    elif version == entry.version:
        sentences.append(f"Run: tsabench build {name}")
    elif entry.in_catalogue:
        buildable = [v for v, release in releases.items() if not release.why_not_simulated]
        listed = ", ".join(dict.fromkeys([*buildable, entry.version]))
        sentences.append(f"It is not a known version, and this release builds only {listed}.")
    return TsabenchError(" ".join(sentences))


def locate(
    dataset: PathLike,
    version: str | None = None,
    store: PathLike | None = None,
    repo: str | None = None,
) -> Version:
    """A version by NAME, NAME@VERSION or folder. Nothing stored is ever replaced.

    With `repo`, it is always that repository's.
    """
    name, version = split_reference(dataset, version)
    if found := None if repo else _find_stored(name, version, store):
        if is_impostor(found.manifest) and name in catalogue():
            raise TsabenchError(
                f"{found.folder} does not hold the catalogue's {found.manifest.label}. To use it "
                "anyway, give that folder in place of the name. To get the catalogue's, move the "
                "folder away."
            )
        return found
    if name.lower().endswith(".toml"):
        raise not_stored(name, version, store)
    if "/" in name or "\\" in name:
        cause = "cannot be given with repo=" if repo else "is not a dataset's folder"
        raise TsabenchError(f"{name} {cause}. For one on the Hub, give its bare name and repo=.")
    current = find_entry(name, store).version if name in catalogue() else None
    if repo:
        return _from_repository(repo, name, version, current, store)
    if repository := hub_repository(name, None):
        from tsabench_hub.registry.hub.client import HubUnreachableError
        from tsabench_hub.registry.hub.download import NotPublishedError, open_published

        try:
            return Version(*open_published(repository, name, version or current), None)
        except (NotPublishedError, HubUnreachableError) as reason:
            if not current:
                raise
            say(str(reason))
    return _built(name, version or current, current, store)


def _from_repository(
    repo: str, name: str, version: str | None, current: str | None, store: PathLike | None
) -> Version:
    """The store stands in only with the same files, or offline with what it published there."""
    from tsabench_hub.registry.hub.client import HubUnreachableError
    from tsabench_hub.registry.hub.download import open_published

    slots = {v: Slot.of(name, v, store) for v in stored_versions(name, store)}
    try:
        manifest, contents = open_published(repo, name, version, preferred=current)
    except HubUnreachableError:
        for each, slot in reversed(slots.items()):
            if version in (None, each) and repo in slot.notes.get("repos", []):
                return open_folder(slot.folder)
        raise
    if manifest in stored_manifests(name, store):
        return open_folder(slots[manifest.version].folder)
    return Version(manifest, contents, None)


def _built(name: str, version: str | None, current: str | None, store: PathLike | None) -> Version:
    """The catalogue's current version, or a release of this generator, built now."""
    recipe = known_recipe(name, store)
    release = committed_releases(recipe, name).get(str(version)) if recipe else None
    if not version or (release.why_not_simulated if release else version != current):
        raise not_stored(name, version, store)
    if held := stored_versions(name, store):
        say(
            f"The store has {name} {held[-1]}, but not {version}. For that, give {name}@{held[-1]}."
        )
    from tsabench_hub.registry.build.builder import ensure_built, plan_for_version

    plan = plan_for_version(name, version, store)
    return open_folder(ensure_built(plan, store, None, None, replace=False))


def split_reference(dataset: PathLike, version: str | None) -> tuple[str, str | None]:
    """The name and version in NAME or NAME@VERSION. A folder's path is left whole."""
    if not isinstance(dataset, str | os.PathLike):
        raise TsabenchError(f"Give a dataset's name or folder, not a {type(dataset).__name__}.")
    name = str(dataset)
    if "\0" in name or max(map(len, Path(name).parts), default=0) > _LONGEST_NAME:
        raise TsabenchError(f"{name[:60]!r} cannot be a dataset's name or folder.")
    if not isinstance(dataset, str) and Path(name, MANIFEST).is_file():
        name = str(Path(name).absolute())  # A path object drops the ./ that marks a folder.
    if "@" in name and not Path(name).exists():
        name, _, tagged = name.rpartition("@")
        if version and version != tagged:
            raise TsabenchError(f"Two versions were given: {tagged} and {version}.")
        version = tagged
    if version is not None:
        version = str(version).removeprefix("v")
        version_key(version)
    return name, version


def _find_stored(name: str, version: str | None, store: PathLike | None) -> Version | None:
    local = Path(name) / MANIFEST
    if name in dataset_names(store):
        slot = Slot.of(name, version or find_entry(name, store).version, store)
        same = slot.filled and local.is_file() and filecmp.cmp(local, slot.folder / MANIFEST, False)
        if local.is_file() and not (version or same):
            raise TsabenchError(
                f"{name} is both a dataset's name and a folder here that holds other files. Write "
                f"./{name} for the folder, or {name}@{slot.folder.name} for the dataset."
            )
        return open_folder(slot.folder) if slot.filled else None
    if local.is_file():
        found = open_folder(Path(name))
        if version not in (None, found.manifest.version):
            raise TsabenchError(f"{name} holds version {found.manifest.version}, not {version}.")
        return found
    return None
