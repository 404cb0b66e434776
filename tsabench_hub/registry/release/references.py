"""The catalogue's own manifests, which say what a dataset's board is scored on."""

from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.registry.manifest import Manifest, read_manifest
from tsabench_hub.registry.release.identity import AGREEING_SHARE, agreement
from tsabench_hub.registry.release.versions import committed_releases

DRAFT = "draft.json"


def reference_manifest(name: str, major: str) -> Manifest | None:
    """A major version's first release, or until there is one, the draft beside its card."""
    if name not in catalogue():
        return None
    recipe = catalogue()[name]
    manifests = [manifest for _, manifest in sorted(committed_releases(recipe, name).items())]
    if recipe.with_name(DRAFT).is_file():
        manifests.append(read_manifest(recipe.with_name(DRAFT)))
    return next((m for m in manifests if m.version.split(".")[0] == major), None)


def board_digest(manifest: Manifest) -> str:
    """The digest that results carry: the same for every faithful rebuild, on any CPU."""
    reference = reference_manifest(manifest.name, manifest.version.split(".")[0])
    if reference and agreement(reference.fingerprint, manifest.fingerprint) >= AGREEING_SHARE:
        return reference.released_digest
    return manifest.released_digest
