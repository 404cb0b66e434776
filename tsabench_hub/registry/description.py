"""What is known of a dataset without building it."""

from dataclasses import dataclass
from pathlib import Path

from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.locator import split_reference, stored_version
from tsabench_hub.registry.manifest import CARD
from tsabench_hub.registry.release.references import reference_manifest
from tsabench_hub.registry.release.versions import committed_releases
from tsabench_hub.registry.store import Slot, in_order
from tsabench_hub.support.files import PathLike


@dataclass(frozen=True)
class Description:
    """One version. `path` is None if it is not stored."""

    name: str
    version: str
    released: bool
    released_versions: list[str]
    stored_versions: list[str]
    path: Path | None
    bytes: int | None
    configs: list[str]
    splits: dict[str, int]
    bibtex: str
    card: str


def describe(dataset: str, store: PathLike | None) -> Description:
    """A stored version, or else the catalogue's current one."""
    name, version = split_reference(dataset, None)
    entry = find_entry(name, store)
    version = version or entry.version
    released = [v for v in entry.stored_versions if Slot.of(name, v, store).notes.get("released")]
    if entry.in_catalogue:
        released += committed_releases(catalogue()[name], name)
    if entry.in_catalogue and version == entry.version and version not in entry.stored_versions:
        folder, manifest = None, reference_manifest(name, version.split(".")[0])
        configs, splits = entry.configs, entry.splits
    else:
        found = stored_version(name, version, store)
        folder, manifest = found.folder, found.manifest
        configs, splits = list(manifest.configs), {s: e.rows for s, e in manifest.splits.items()}
    card = (folder or catalogue()[name].parent) / CARD
    escaped = name.replace("_", r"\_")
    fields = {"title": f"{{{escaped}}} {version}", "note": "Dataset, made with TSABench Hub"}
    if entry.in_catalogue:
        fields |= {"author": "{The TSABench Hub contributors}", "year": "2027"}
    lines = "".join(f",\n  {key} = {{{value}}}" for key, value in fields.items())
    return Description(
        name=name,
        version=version,
        released=version in released,
        released_versions=in_order(list(set(released))),
        stored_versions=entry.stored_versions,
        path=folder,
        bytes=sum(file.bytes for file in manifest.files.values()) if manifest else None,
        configs=configs,
        splits=splits,
        bibtex=f"@misc{{{name}-{version}{lines}\n}}",
        card=card.read_text(encoding="utf-8") if card.is_file() else f"# {name}",
    )
