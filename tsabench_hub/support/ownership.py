"""Tells the files that we wrote from a user's own, where a command chooses a file's name."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tsabench_hub.support.errors import TsabenchError

_MARKED_WITHIN_BYTES = 500


def check_own(
    path: Path, is_ours: Callable[[Path], object], advice: str = "choose another folder with --out"
) -> None:
    """Refuse to replace a file whose name the user did not give, unless an earlier run wrote it."""
    if path.exists() and not (path.is_file() and is_ours(path)):
        raise TsabenchError(
            f"{path} exists and is not an earlier output, so it is not replaced. "
            f"Move it, or {advice}."
        )


def has_mark(content: bytes, marks: Sequence[str]) -> bool:
    """Whether a file's content has one of the marks near its start."""
    return any(mark.encode() in content[:_MARKED_WITHIN_BYTES] for mark in marks)


def marked(*marks: str) -> Callable[[Path], bool]:
    """A test for `check_own`, by `has_mark`."""

    def is_marked(path: Path) -> bool:
        with path.open("rb") as file:
            return has_mark(file.read(_MARKED_WITHIN_BYTES), marks)

    return is_marked
