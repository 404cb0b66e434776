"""Cached bytes, stored with their hash, so that a damaged file counts as a missing one."""

import contextlib
import hashlib
from pathlib import Path

from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import replacing

_DIGEST_BYTES = hashlib.sha256().digest_size


def read_cached(path: Path) -> bytes | None:
    """What `write_cached` stored, or None unless it is there and whole."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(data).digest() == digest:
            return data
    return None


def write_cached(path: Path, data: bytes) -> None:
    """Store the data if that is possible. A cache that cannot be written only costs time."""
    with contextlib.suppress(TsabenchError), replacing(path) as side:
        side.write_bytes(hashlib.sha256(data).digest() + data)
