"""The store: the folder that holds built datasets, as <name>/<version>/."""

import contextlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike, write_text

MANIFEST = "manifest.json"
_VERSION = re.compile(r"\d{1,6}\.\d{1,6}\.\d{1,6}")


def store_folder(store: PathLike | None = None) -> Path:
    """`store`, or $TSABENCH_STORE, or the user's data folder."""
    chosen = store or os.environ.get("TSABENCH_STORE") or platformdirs.user_data_dir("tsabench")
    return Path(chosen).expanduser().absolute()


def version_key(version: str) -> tuple[int, ...]:
    """A version's three numbers."""
    if not _VERSION.fullmatch(version):
        raise TsabenchError(f"'{version[:40]}' is not a version. Write it as 1.0.0.")
    return tuple(map(int, version.split(".")))


def in_order(names: list[str]) -> list[str]:
    """Those of `names` that are versions, oldest first."""
    return sorted(filter(_VERSION.fullmatch, names), key=version_key)


def stored_versions(name: str, store: PathLike | None) -> list[str]:
    """A dataset's whole versions, oldest first."""
    return in_order([m.parent.name for m in (store_folder(store) / name).glob(f"*/{MANIFEST}")])


def stored_names(store: PathLike | None) -> list[str]:
    """The datasets of which the store has a whole version."""
    names = {manifest.parts[-3] for manifest in store_folder(store).glob(f"*/*/{MANIFEST}")}
    return sorted(name for name in names if stored_versions(name, store))


def version_folders(store: PathLike | None) -> list[Path]:
    """Every version's folder, with or without its manifest."""
    folders = store_folder(store).glob("*/*/")
    return sorted(folder for folder in folders if _VERSION.fullmatch(folder.name))


def unreadable_advice(folder: Path) -> str:
    """What to do about a version whose manifest cannot be read."""
    return (
        f"Restore the manifest from a copy. Or move {folder} away, and then build or download that "
        "version again."
    )


@dataclass(frozen=True)
class Slot:
    """One version's place in a store, with the side files that are never published."""

    folder: Path

    @classmethod
    def of(cls, name: str, version: str, store: PathLike | None) -> "Slot":
        return cls(store_folder(store) / name / version)

    @classmethod
    def holding(cls, folder: Path, name: str, version: str) -> "Slot | None":
        """The slot that a version's folder is, or None for a copy outside any store."""
        return cls(folder.absolute()) if folder.absolute().parts[-2:] == (name, version) else None

    def side(self, kind: str) -> Path:
        return self.folder.with_name(f".{self.folder.name}.{kind}")

    @property
    def filled(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    @property
    def notes(self) -> dict[str, Any]:
        """`recipe` (the path that it was built from), `in_catalogue`, `released` and `repos`."""
        path = self.side("json")
        with contextlib.suppress(ValueError):
            notes = json.loads(path.read_bytes()) if path.is_file() else {}
            if isinstance(notes, dict):
                return notes
        raise TsabenchError(
            f"{path}: the file is damaged. Delete it, and build {self.folder} from its recipe "
            "again. If that version was released or published, repeat that too."
        )

    def note(self, **facts: Any) -> None:
        if self.notes | facts != self.notes:
            write_text(self.side("json"), json.dumps(self.notes | facts))
