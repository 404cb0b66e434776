"""Finds a version of a dataset: in the store, then on the Hub, then by building it."""

import os
from dataclasses import dataclass
from pathlib import Path

from tsabench_hub.registry.catalogue import catalogue, find_entry, unknown_dataset
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.manifest import Manifest, read_manifest
from tsabench_hub.registry.release.versions import committed_releases
from tsabench_hub.registry.store import MANIFEST, Slot, stored_names, version_key
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say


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
    manifest = read_manifest(folder / MANIFEST)
    return Version(manifest, Contents(manifest.configs, folder.joinpath), folder)


def stored_version(dataset: PathLike, version: str | None, store: PathLike | None) -> Version:
    """A version that is on this machine."""
    name, version = split_reference(dataset, version)
    if found := _find_stored(name, version, store):
        return found
    entry = find_entry(name, store)
    held = f" It has {', '.join(entry.stored_versions)}." if entry.stored_versions else ""
    hint = f" Run: tsabench build {name}" if version in (None, entry.version) else held
    raise TsabenchError(f"The store does not have {name} {version or entry.version}.{hint}")


def locate(
    dataset: PathLike,
    version: str | None = None,
    store: PathLike | None = None,
    repo: str | None = None,
) -> Version:
    """A version by NAME, NAME@VERSION or folder. Nothing stored is ever replaced."""
    name, version = split_reference(dataset, version)
    if found := _find_stored(name, version, store):
        return found
    if "/" in name or "\\" in name:
        raise TsabenchError(
            f"{name} is not a dataset's folder. For one on the Hub, give its bare name and repo=."
        )
    current = find_entry(name, store).version if name in catalogue() else None
    if repository := hub_repository(name, repo):
        from tsabench_hub.registry.hub.client import HubUnreachableError
        from tsabench_hub.registry.hub.download import NotPublishedError, open_published

        try:
            return Version(*open_published(repository, name, version or current), None)
        except (NotPublishedError, HubUnreachableError) as reason:
            if repo or not current:
                raise
            say(str(reason))
    if current is None:
        if name not in stored_names(store):
            raise unknown_dataset(name, store)
        return stored_version(name, version, store)
    if version not in (None, current):
        older = committed_releases(catalogue()[name], name).get(str(version))
        builder = f" tsabench-hub {older.package_version} builds it." if older else ""
        raise TsabenchError(
            f"{name} {version} is not stored, and this release builds only {current}.{builder}"
        )
    from tsabench_hub.registry.build.builder import ensure_built
    from tsabench_hub.registry.build.plan import Plan

    return open_folder(ensure_built(Plan.read(catalogue()[name]), store, None, None, replace=False))


def split_reference(dataset: PathLike, version: str | None) -> tuple[str, str | None]:
    """The name and version in NAME or NAME@VERSION. A folder's path is left whole."""
    name = str(dataset)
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
    if name in catalogue() or name in stored_names(store):
        slot = Slot.of(name, version or find_entry(name, store).version, store)
        return open_folder(slot.folder) if slot.filled else None
    if (Path(name) / MANIFEST).is_file():
        found = open_folder(Path(name))
        if version not in (None, found.manifest.version):
            raise TsabenchError(f"{name} holds version {found.manifest.version}, not {version}.")
        return found
    return None
