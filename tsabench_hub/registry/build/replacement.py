"""Puts a finished build in its place in the store, and keeps what users saved there."""

import itertools
import shutil
from pathlib import Path

from tsabench_hub.registry.damage import has_hash, stored_manifest
from tsabench_hub.registry.manifest import CARD
from tsabench_hub.registry.store import MANIFEST
from tsabench_hub.support.progress import say


def put_in_place(built: Path, folder: Path, aside: Path) -> None:
    """Rename `built` to `folder`. A version that was there is renamed to `aside` first."""
    if folder.exists():
        _copy_users_files(folder, built)
        folder.rename(aside)
    built.rename(folder)


def _copy_users_files(old: Path, new: Path) -> None:
    files = stored_manifest(old).files
    ours = {old / name for name in (*files, MANIFEST)}
    if CARD in files and not has_hash(old / CARD, files[CARD].sha256):
        ours.remove(old / CARD)
    for path in sorted(set(old.rglob("*")) - ours):
        if path.is_symlink() or path.is_file():
            same = new / path.relative_to(old)
            others = (same.with_stem(f"{same.stem}-kept-{k}") for k in itertools.count(1))
            free = (p for p in others if not (p.exists() or (old / p.relative_to(new)).exists()))
            target = next(free) if same.exists() else same
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target, follow_symlinks=False)
            if target != same:
                say(f"Your {path} is kept as {target.name}.")
