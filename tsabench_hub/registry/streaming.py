"""Streams a split to `datasets` as Arrow tables, so that no number of `x` passes through Python."""

from collections.abc import Iterator

import datasets
import pyarrow as pa
from datasets.iterable_dataset import ArrowExamplesIterable

from tsabench_hub.registry.contents import Contents


def tables(
    files: list[str], contents: Contents, schema: pa.Schema
) -> Iterator[tuple[str, pa.Table]]:
    """Each row group of those files, with a key."""
    for file in files:
        for number, table in enumerate(contents.file_batches(file)):
            yield f"{file}:{number}", table.cast(schema)


class TypedTables(ArrowExamplesIterable):  # type: ignore[misc]
    """Tables that declare their features. `datasets` would otherwise cast each row alone."""

    def __init__(self, files: list[str], contents: Contents, features: datasets.Features) -> None:
        options = {"files": files, "contents": contents, "schema": features.arrow_schema}
        super().__init__(tables, options)
        self._declared = features

    @property
    def features(self) -> datasets.Features:
        return self._declared
