"""Reading users' files within a size limit, and writing files whole or not at all."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from tsabench_hub.support.errors import TsabenchError, suggestion

PathLike = str | os.PathLike[str]


def cache_root() -> Path:
    """$TSABENCH_CACHE, or the user's cache folder. Anything in it may be deleted."""
    return Path(os.environ.get("TSABENCH_CACHE") or platformdirs.user_cache_dir("tsabench"))


def existing_file(path: PathLike, limit_mb: int) -> Path:
    """`path`, once it is known to be a file of at most `limit_mb`."""
    path = Path(path)
    if path.is_dir():
        raise TsabenchError(f"{path}: this is a folder, and a file is needed.")
    if not path.is_file():
        alike = [other.name for other in path.parent.glob("*") if other.suffix == path.suffix]
        raise TsabenchError(f"{path}: no such file. {suggestion(path.name, alike)}".strip())
    if path.stat().st_size > limit_mb * 1e6:
        raise TsabenchError(f"{path}: the file is larger than the limit of {limit_mb} MB.")
    return path


def read_text(path: PathLike, limit_mb: int, lossy: bool = False) -> str:
    """The text of a user's file. `lossy` is for formats whose words are never used."""
    text = existing_file(path, limit_mb).read_text(encoding="utf-8-sig", errors="replace")
    for mark in "\0" if lossy else "\0\N{REPLACEMENT CHARACTER}":
        if (position := text.find(mark)) >= 0:
            line = text.count("\n", 0, position) + 1
            raise TsabenchError(
                f"{path}, line {line}: this is not UTF-8 text. Save or export it as UTF-8."
            )
    return text


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse outputs that would replace an input or each other, under any link or spelling."""
    taken = {_identity(Path(path)): f"the input {path}" for path in inputs if path}
    for path in (Path(path) for path in outputs if path):
        if path.is_dir():
            raise TsabenchError(f"{path}: this is a folder, and the name of a file is needed.")
        if (other := taken.get(_identity(path))) is not None:
            raise TsabenchError(f"{path}: writing it would replace {other}. Choose another name.")
        taken[_identity(path)] = "another output"


def _identity(path: Path) -> object:
    if path.exists():
        return path.stat().st_dev, path.stat().st_ino
    return str(path.resolve()).casefold()  # Some file systems ignore letter case.


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A side file to write, which takes the place of `path` if the block succeeds."""
    path = Path(path)
    side = path.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield side
            with side.open("r+b") as written:
                os.fsync(written.fileno())
            side.replace(path)
        finally:
            side.unlink(missing_ok=True)
    except OSError as error:
        raise TsabenchError(f"{path}: cannot write the file: {error.strerror or error}.") from None


def write_text(path: PathLike, text: str) -> None:
    """Write a whole text file."""
    with replacing(path) as side:
        side.write_text(text, encoding="utf-8", newline="\n")


def sha256(path: Path) -> str:
    """The file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
