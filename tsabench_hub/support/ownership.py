"""Tells the files that we wrote from a user's own, where a command chooses a file's name."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tsabench_hub.support.errors import TsabenchError

_MARKED_WITHIN_BYTES = 500


def has_mark(content: bytes, marks: Sequence[str]) -> bool:
    """Whether a file's content has one of the marks near its start."""
    return any(mark.encode() in content[:_MARKED_WITHIN_BYTES] for mark in marks)


def check_replaceable(paths: Iterable[Path], marks: Sequence[str], advice: str) -> None:
    """Refuse any of the paths that exists, unless it is a file with one of the marks."""
    for path in (path for path in paths if path.exists()):
        if path.is_file():
            with path.open("rb") as file:
                if has_mark(file.read(_MARKED_WITHIN_BYTES), marks):
                    continue
        raise TsabenchError(f"{path} is another page or file, which would be replaced. {advice}")
