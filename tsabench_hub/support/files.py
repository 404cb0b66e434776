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
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp437"]  # The last fits any bytes.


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


def read_text(path: PathLike, limit_mb: int) -> str:
    """The text of a user's file, with its line ends as \\n."""
    from charset_normalizer import from_bytes

    # Our files are mostly digits, on which the library's statistics of language mislead it, even
    # about UTF-8. With no sample to judge, it takes the first encoding that fits every byte.
    data = existing_file(path, limit_mb).read_bytes()
    text = str(
        from_bytes(
            data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
    )
    if "\0" in text:
        raise TsabenchError(f"{path}: this is not a text file. Save or export it as UTF-8 text.")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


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
