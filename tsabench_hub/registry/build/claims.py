"""Refuses a build that would replace or shadow a dataset that is not its recipe's own."""

from pathlib import Path

from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.versions import (
    changed_keys,
    check_version,
    committed_releases,
    stored_manifests,
)
from tsabench_hub.registry.store import Slot
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike


def check_claim(plan: Plan, store: PathLike | None, releases: list[Manifest]) -> None:
    """Refuse a recipe whose name or version belongs to another, or to a release that differs."""
    name, version = plan.recipe.name, plan.recipe.version
    if name in catalogue() and not _continues_catalogue(plan):
        raise TsabenchError(
            f"{plan.path}: '{name}' is the name of a catalogue dataset, and this recipe is not "
            f'that dataset\'s. Choose another name, such as name = "my-{name[:61]}".'
        )
    check_version(plan.path, plan.stored_recipe, plan.grid_hashes, releases)
    stored = {
        m.version: (Slot.of(name, m.version, store), m) for m in stored_manifests(name, store)
    }
    if version in stored:
        slot, manifest = stored[version]
        changes = changed_keys(manifest, plan.stored_recipe, plan.grid_hashes)
        if changes and not (_built_by(plan, slot) or _moved_from(plan, slot, manifest)):
            remedy = "Move" if name in catalogue() else "Choose another name, or move"
            raise TsabenchError(
                f"{plan.path}: building it would replace {manifest.label}, which {_origin(slot)} "
                f"and differs in {examples(list(changes))}. "
                f"{remedy} or delete {slot.folder}."
            )
    elif stored and name not in catalogue():
        released = committed_releases(plan.path, name)
        if not any(
            _built_by(plan, slot) or _same_network(plan, manifest) or manifest.version in released
            for slot, manifest in stored.values()
        ):
            slot, manifest = list(stored.values())[-1]
            raise TsabenchError(
                f"{plan.path}: the name belongs to {manifest.label}, which {_origin(slot)} and is "
                f"of another grid. Choose another name, or move or delete {slot.folder.parent}."
            )


def _continues_catalogue(plan: Plan) -> bool:
    """Whether this is the catalogue's recipe, a copy of it, or a checkout's next version."""
    name, ours = plan.recipe.name, catalogue()[plan.recipe.name]
    if _same_file(plan.path, ours):
        return True
    current = read_recipe(ours)
    if plan.recipe.version == current.version:
        return plan.recipe == current.model_copy(update={"generator": plan.recipe.generator})
    releases, beside = (committed_releases(path, name) for path in (ours, plan.path))
    return bool(releases) and all(beside.get(version) == m for version, m in releases.items())


def _built_by(plan: Plan, slot: Slot) -> bool:
    """The catalogue's recipe is the same one wherever the package is installed."""
    if slot.notes.get("in_catalogue") and plan.recipe.name in catalogue():
        return True
    return "recipe" in slot.notes and _same_file(plan.path, Path(slot.notes["recipe"]))


def _moved_from(plan: Plan, slot: Slot, manifest: Manifest) -> bool:
    gone = "recipe" in slot.notes and not Path(slot.notes["recipe"]).exists()
    return gone and _same_network(plan, manifest) and plan.recipe.name not in catalogue()


def _same_network(plan: Plan, manifest: Manifest) -> bool:
    stored, planned = (
        {digest for file, digest in hashes.items() if file.endswith("raw")}
        for hashes in (manifest.grid_hashes, plan.grid_hashes)
    )
    return bool(stored & planned)


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _origin(slot: Slot) -> str:
    recipe = slot.notes.get("recipe")
    return f"was built from {recipe}" if recipe else "was not built here"
