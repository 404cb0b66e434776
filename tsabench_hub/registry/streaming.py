"""Streams a split to `datasets` as Arrow tables, so that no number of `x` passes through Python."""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import datasets
import pyarrow as pa
from datasets.formatting import get_format_type_from_alias, get_formatter
from datasets.iterable_dataset import ArrowExamplesIterable, FormattingConfig

from tsabench_hub.registry.contents import Contents

_ROWS_A_BATCH = 128
_GIVEN = "rows_given"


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


class Stream(datasets.IterableDataset):  # type: ignore[misc]
    """Converts rows to NumPy or torch in batches. `datasets` converts each cell alone.

    Its other methods, such as `shuffle` and `map`, give a plain `IterableDataset`.
    """

    def __init__(self, source: TypedTables, kind: str | None = None, **about: Any) -> None:
        super().__init__(source, formatting=kind and FormattingConfig(kind), **about)
        self._source, self._kind, self._about = source, kind, about
        self._given: int | None = None
        self._resumed: dict[int, int] = {}

    def with_format(self, type: str | None = None) -> datasets.IterableDataset:
        if (kind := get_format_type_from_alias(type)) in ("numpy", "torch"):
            return Stream(self._source, kind, **self._about)
        return super().with_format(type)

    def __iter__(self) -> Iterator[Any]:
        self._given = None
        if not self._kind or _in_loader_worker():  # There, `datasets` shares out the files.
            yield from super().__iter__()
            return
        self._given = self._resumed.get(self.epoch, 0)
        for row in itertools.islice(self._rows(), self._given, None):
            self._given += 1
            yield row

    def _rows(self) -> Iterator[dict[str, Any]]:
        formatter, arrow = get_formatter(self._kind), super().with_format("arrow")
        arrow.set_epoch(self.epoch)
        for table in arrow.iter(_ROWS_A_BATCH):
            # One null would turn a batch's whole numbers into floats.
            mixed = any(c.null_count and not pa.types.is_floating(c.type) for c in table.columns)
            for part in (table.slice(k, 1) for k in range(len(table))) if mixed else [table]:
                columns = formatter.format_batch(part)
                if self._kind == "numpy":  # A row keeps its float64, which a batch would lose.
                    columns |= {name: part[name].to_numpy() for name in _numbers(part.schema)}
                for cells in zip(*columns.values(), strict=True):
                    yield dict(zip(columns, cells, strict=True))

    def state_dict(self) -> dict[str, Any]:
        if self._given is None:
            return dict(super().state_dict())
        return {"epoch": self.epoch, _GIVEN: self._given}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if _GIVEN in state_dict:
            self._resumed = {state_dict["epoch"]: state_dict[_GIVEN]}
        else:
            self._resumed = {}
            super().load_state_dict(state_dict)


def _numbers(schema: pa.Schema) -> list[str]:
    return [f.name for f in schema if pa.types.is_floating(f.type) or pa.types.is_integer(f.type)]


def _in_loader_worker() -> bool:
    loading = sys.modules.get("torch.utils.data")
    return bool(loading and loading.get_worker_info())
