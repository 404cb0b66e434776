"""What is known of a dataset without building it."""

from dataclasses import dataclass
from pathlib import Path

from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.damage import has_hash
from tsabench_hub.registry.locator import split_reference, stored_version
from tsabench_hub.registry.manifest import CARD
from tsabench_hub.registry.release.references import catalogue_manifests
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
    card_version: str
    """The catalogue keeps one card, which can be of another version than one that is not stored."""
    why_not_built: str | None
    """For a version that is not stored and is of another generator, the release to install."""


def describe(dataset: str, store: PathLike | None) -> Description:
    """A stored version, or else one that the catalogue knows."""
    name, version = split_reference(dataset, None)
    entry = find_entry(name, store)
    version = version or entry.version
    released = [v for v in entry.stored_versions if Slot.of(name, v, store).notes.get("released")]
    if entry.in_catalogue:
        released += committed_releases(catalogue()[name], name)
    folder, committed = None, catalogue_manifests(name)
    manifest = next((m for m in committed if m.version == version), None)
    if version in entry.stored_versions or not (manifest or version == entry.version):
        found = stored_version(name, version, store)
        folder, manifest = found.folder, found.manifest
    configs, splits = entry.configs, entry.splits
    if manifest and (folder or version in released):
        configs, splits = list(manifest.configs), {s: e.rows for s, e in manifest.splits.items()}
    card = (folder or catalogue()[name].parent) / CARD
    of_card = (m.version for m in committed if has_hash(card, m.files[CARD].sha256))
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
        card=card.read_text("utf-8", "replace") if card.is_file() else f"# {name}",
        card_version=version if folder else next(of_card, version),
        why_not_built=manifest.why_not_simulated if manifest and not folder else None,
    )
