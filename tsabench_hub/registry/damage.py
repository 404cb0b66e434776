"""Finds the files of a stored version that have changed, and says how to repair them."""

import functools
import shlex
from pathlib import Path

from tsabench_hub.registry.manifest import Manifest, is_intact, read_manifest
from tsabench_hub.registry.store import MANIFEST, Slot, store_folder, unreadable_advice
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import sha256


def stamp(path: Path) -> list[int]:
    """Numbers that change whenever the file is written."""
    about = path.stat()
    return [about.st_size, about.st_mtime_ns, about.st_ctime_ns, about.st_ino]


def has_hash(path: Path, wanted: str) -> bool:
    """Whether the file has that SHA-256. A process reads an unchanged file only once for this."""
    return path.is_file() and _sha256(path, *stamp(path)) == wanted


@functools.lru_cache(maxsize=4096)
def _sha256(path: Path, *_: int) -> str:
    return sha256(path)


def damaged_files(manifest: Manifest, folder: Path) -> list[str]:
    """What is wrong with each file that is missing or has changed."""
    problems = [] if is_intact(folder / MANIFEST) else [f"{MANIFEST} has changed"]
    for name, entry in manifest.files.items():
        if not (folder / name).is_file():
            problems.append(f"{name} is missing")
        elif sha256(folder / name) != entry.sha256:
            problems.append(f"{name} has changed")
    return problems


def stored_manifest(folder: Path) -> Manifest:
    """The manifest of the version in a folder."""
    try:
        return read_manifest(folder / MANIFEST)
    except TsabenchError as error:
        if is_intact(folder / MANIFEST):  # It is sound, and of a later format.
            raise
        raise TsabenchError(f"{error}\n{unreadable_advice(folder)}") from None


def repair_advice(manifest: Manifest, folder: Path) -> str:
    """What to do about damaged files in that version's folder."""
    if not Slot.holding(folder, manifest.name, manifest.version):
        return f"Copy or download {folder} again."
    if obstacle := manifest.why_not_simulated:
        return f"Restore {folder} from a copy, or move it away and build it again. {obstacle}"
    store = folder.absolute().parents[1]
    elsewhere = [] if store == store_folder() else ["--store", str(store)]
    command = ["tsabench", "build", f"{manifest.name}@{manifest.version}", *elsewhere]
    return f"To repair it, run: {shlex.join(command)}"
