"""The cache of compiled code. It is bounded, and a damaged file counts as a missing one."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import cache_root, replacing
from tsabench_hub.support.sources import package_hash

MOST_BYTES, MOST_FILES = 256_000_000, 4000
_WRITES_A_TRIM = 16
_DIGEST_BYTES = hashlib.sha256().digest_size
_FOLDERS, _SUFFIXES = "compiled-" + 16 * "[0-9a-f]", (".nbc", ".o")
_writes = itertools.count()


def cache_folder() -> Path:
    """Where machine code is kept. An edit to any file of the package gives a new folder."""
    return cache_root() / f"compiled-{package_hash()[:16]}"


def read_cached(path: Path) -> bytes | None:
    """What `write_cached` stored, or None unless it is there and whole."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # It counts as recently used.
    digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return data if hashlib.sha256(data).digest() == digest else None


def write_cached(path: Path, data: bytes) -> None:
    """Store the data if that is possible. A cache that cannot be written only costs time."""
    with contextlib.suppress(TsabenchError), replacing(path) as side:
        side.write_bytes(hashlib.sha256(data).digest() + data)
    if next(_writes) % _WRITES_A_TRIM == 0:
        trim_cache()


def trim_cache() -> None:
    """Remove the least recently used code beyond the limits, from any release's folder.

    This needs no lock. A process reads a file whole, and compiles again what it does not find.
    """
    total, thinned = 0, set()
    for count, (_, size, path) in enumerate(sorted(_cached_files(), reverse=True), 1):
        total += size
        if total > MOST_BYTES or count > MOST_FILES:
            thinned.add(Path(path).parent)
            with contextlib.suppress(OSError):
                Path(path).unlink()
    for folder in thinned - {cache_folder()}:
        with contextlib.suppress(OSError):  # Unless it is empty.
            folder.rmdir()


def _cached_files() -> Iterator[tuple[int, int, str]]:
    """Each file's time of use, size and path."""
    with contextlib.suppress(OSError):
        for folder in cache_root().glob(_FOLDERS):
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.endswith(_SUFFIXES):
                        with contextlib.suppress(OSError):
                            yield entry.stat().st_mtime_ns, entry.stat().st_size, entry.path
