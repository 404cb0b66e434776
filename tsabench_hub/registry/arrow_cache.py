"""Keeps a split as an Arrow file, which `datasets` maps into memory."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import datasets
import filelock
import pyarrow as pa

from tsabench_hub.registry.damage import stamp
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import replacing, write_text


def cached_arrow(sources: dict[Path, str], schema: pa.Schema, tables: Iterable[pa.Table]) -> Path:
    """A file of `tables`, which are read from `sources` only if it or they have changed.

    Each source comes with the hash that it should have, so that other rows get another file.
    """
    key = json.dumps({str(source.absolute()): digest for source, digest in sources.items()})
    folder = Path(datasets.config.HF_DATASETS_CACHE, "tsabench", _short_hash(key))
    path, receipt = folder / "rows.arrow", folder / "stamps.json"

    def stamps() -> str:
        return json.dumps([_short_hash(str(schema)), *map(stamp, [path, *sources])])

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / "lock"):
            with contextlib.suppress(OSError):
                if receipt.read_bytes() == stamps().encode():
                    return path
            for derived in folder.glob("cache-*.arrow"):  # What `map` and `filter` made from it.
                derived.unlink()
            with replacing(path) as side, pa.ipc.new_stream(str(side), schema) as writer:
                for table in tables:
                    writer.write_table(table)
            write_text(receipt, stamps())
    except OSError as error:
        raise TsabenchError(
            f"{folder}: cannot write to the cache of `datasets`: {error.strerror or error}. "
            "Set HF_DATASETS_CACHE to another folder, or load with streaming=True."
        ) from None
    return path


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
