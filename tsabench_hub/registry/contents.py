"""Reads a version's rows straight from its Parquet files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.registry.damage import has_hash
from tsabench_hub.registry.manifest import ConfigEntry, FileEntry
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.arrow import column_array, without_null_text
from tsabench_hub.support.errors import TsabenchError, unknown

ROWS_A_GROUP = 1024


@dataclass(frozen=True)
class Contents:
    """The data files of a version. `fetch` turns a file's name into a local path."""

    configs: dict[str, ConfigEntry]
    fetch: Callable[[str], Path]
    files: dict[str, FileEntry] | None = None
    """The hashes to check before reading, unless `fetch` does that."""
    repair: str = ""
    """What to do about a damaged file."""

    def checked(self, name: str) -> Path:
        """The local path of a file that is as it was written."""
        path = self.fetch(name)
        if self.files and not (name in self.files and has_hash(path, self.files[name].sha256)):
            raise TsabenchError(f"{path}: the file is missing or damaged. {self.repair}")
        return path

    def config_name(self, config: str | None) -> str:
        """`config` if there is one by that name, or the default."""
        if config is not None and config not in self.configs:
            raise unknown("config", config, list(self.configs))
        return config or next(iter(self.configs))

    def batches(
        self, split: str, config: str | None = None, names: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """The split's rows, a row group at a time."""
        for name in self.configs[self.config_name(config)].files[split]:
            yield from self.file_batches(name, names)

    def file_batches(self, name: str, names: Sequence[str] | None = None) -> Iterator[pa.Table]:
        path = self.checked(name)
        try:
            with pq.ParquetFile(path) as file:
                for group in range(file.num_row_groups):
                    # Format 1 has null where later ones have an empty string.
                    yield without_null_text(file.read_row_group(group, names, use_threads=False))
        except (pa.ArrowException, OSError) as error:
            raise TsabenchError(f"{path}: the file is missing or damaged: {error}") from None

    def read(
        self, split: str, names: Sequence[str], config: str | None = None, most: int | None = None
    ) -> dict[str, Array]:
        """Whole columns, or their first `most` rows."""
        tables: list[pa.Table] = []
        for table in self.batches(split, config, names):
            tables.append(table)
            if most and sum(map(len, tables)) >= most:
                break
        return {n: np.concatenate([column_array(t[n]) for t in tables])[:most] for n in names}

    def take(self, split: str, config: str, rows: Array) -> pa.Table:
        """The rows at those rising positions."""
        taken, first = [], 0
        for table in self.batches(split, config):
            taken.append(table.take(rows[(rows >= first) & (rows < first + len(table))] - first))
            first += len(table)
            if first > rows[-1]:
                break
        return pa.concat_tables(taken)
