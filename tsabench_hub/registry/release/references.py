"""The catalogue's own manifests, which say what a dataset's board is scored on."""

from tsabench_hub.generate import generator
from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.manifest import Manifest, read_manifest
from tsabench_hub.registry.release.identity import AGREEING_SHARE, agreement, reproduces
from tsabench_hub.registry.release.versions import committed_releases

DRAFT = "draft.json"


def catalogue_manifests(name: str) -> list[Manifest]:
    """A catalogue dataset's releases, oldest first, and then the draft beside its card."""
    if name not in catalogue():
        return []
    draft = catalogue()[name].with_name(DRAFT)
    releases = committed_releases(catalogue()[name], name)
    return [*releases.values(), *([read_manifest(draft)] if draft.is_file() else [])]


def reference_manifest(name: str, major: str) -> Manifest | None:
    """A major version's first release, or until there is one, the draft beside its card."""
    return next((m for m in catalogue_manifests(name) if m.version.split(".")[0] == major), None)


def is_impostor(manifest: Manifest) -> bool:
    """Whether a build has the name and version of a catalogue dataset, but not its rows."""
    if manifest.name not in catalogue():
        return False
    releases = committed_releases(catalogue()[manifest.name], manifest.name)
    if manifest.version in releases:
        return not reproduces(manifest, releases[manifest.version])
    is_the_draft = manifest.version == find_entry(manifest.name, None).version
    return is_the_draft and manifest.generator != generator.current()


def board_digest(manifest: Manifest) -> str:
    """The digest that results carry: the same for every faithful rebuild, on any CPU."""
    reference = reference_manifest(manifest.name, manifest.version.split(".")[0])
    if reference and agreement(reference, manifest) >= AGREEING_SHARE:
        return reference.released_digest
    return manifest.released_digest
