"""Writes the simulated shards, with their SSI, as each config's Parquet files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.generate.labels.significance import ProbeLabel
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.schema import Column, input_column
from tsabench_hub.registry.build.judgements import judge_shards
from tsabench_hub.registry.build.shards import ROWS_A_SHARD, Shard, read_shard
from tsabench_hub.registry.contents import ROWS_A_GROUP
from tsabench_hub.registry.features import features
from tsabench_hub.registry.manifest import ConfigEntry, with_inputs
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.arrow import without_null_text
from tsabench_hub.support.threads import thread_pool

ROWS_A_FILE = 8 * ROWS_A_GROUP


class TableWriter:
    """Writes simulated rows with their SSI, as one Parquet file for each config."""

    def __init__(self, maker: RowMaker) -> None:
        self._inputs, labels = maker.inputs, maker.benches[0].labels
        self._columns = {name: with_inputs(maker.labels, own) for name, own in maker.inputs.items()}
        self._schemas = {name: features(own).arrow_schema for name, own in self._columns.items()}
        self._judgements = {n: v.judgement for n, v in labels.items() if isinstance(v, ProbeLabel)}

    def write(self, files: Mapping[str, Any], groups: Iterable[tuple[pa.Table, Floats]]) -> None:
        """`files` are by config. Each row group is a table and its rows' judgements."""
        with ExitStack() as stack:
            writers = {
                config: stack.enter_context(_writer(files[config], schema, self._columns[config]))
                for config, schema in self._schemas.items()
            }
            for table, scores in groups:
                data = dict(zip(table.column_names, table.columns, strict=True))
                data |= {name: scores[k] for name, k in self._judgements.items()}
                for config, writer in writers.items():
                    data |= {n: data[input_column(config, n)] for n in self._inputs[config]}
                    rows = pa.table({n: data[n] for n in self._columns[config]})
                    writer.write_table(without_null_text(rows.cast(self._schemas[config])))


def assemble(
    maker: RowMaker, shards: list[Shard], work: Path, folder: Path, workers: int
) -> dict[str, ConfigEntry]:
    """Write the data files into `folder`."""
    recipe, writer = maker.recipe, TableWriter(maker)
    judged = judge_shards(maker, shards, work, workers)
    files = {
        split: list(_pieces([s for s in shards if s.split == split], ROWS_A_FILE // ROWS_A_SHARD))
        for split in recipe.splits
    }

    def file_name(config: str, split: str, number: int) -> str:
        return f"data/{config}/{split}-{number:05d}-of-{len(files[split]):05d}.parquet"

    def row_group(own: list[Shard]) -> tuple[pa.Table, Floats]:
        table = pa.concat_tables(read_shard(work, shard) for shard in own)
        return table, np.hstack([judged[shard] for shard in own])

    def write(split: str, number: int) -> None:
        paths = {config: folder / file_name(config, split, number) for config in maker.inputs}
        for path in paths.values():
            path.parent.mkdir(parents=True, exist_ok=True)
        groups = _pieces(files[split][number], ROWS_A_GROUP // ROWS_A_SHARD)
        writer.write(paths, map(row_group, groups))

    with thread_pool(workers) as pool:
        jobs = [(split, number) for split in files for number in range(len(files[split]))]
        list(pool.map(write, *zip(*jobs, strict=True)))
    return {
        config: ConfigEntry(
            inputs=inputs,
            ranked=config in recipe.configs and recipe.configs[config].ranked,
            files={s: [file_name(config, s, k) for k in range(len(files[s]))] for s in files},
        )
        for config, inputs in maker.inputs.items()
    }


def _pieces(shards: list[Shard], size: int) -> Iterator[list[Shard]]:
    return (shards[k : k + size] for k in range(0, len(shards), size))


def _writer(file: Any, schema: pa.Schema, columns: Mapping[str, Column]) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        compression_level=1,  # Level 3 takes half as long again, for files 2% smaller.
        write_batch_size=65_536,
        use_dictionary=[name for name, column in columns.items() if column.dtype == "string"],
        column_encoding={
            name + ".list.element" * len(column.shape): "BYTE_STREAM_SPLIT"
            for name, column in columns.items()
            if column.shape and column.dtype.startswith("float")
        },
    )
