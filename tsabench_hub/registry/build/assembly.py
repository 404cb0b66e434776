"""Adds SSI to the simulated shards, and writes them as each config's Parquet files."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.generate.labels.significance import PROBE_ROWS, ProbeLabel
from tsabench_hub.generate.recipe import RecipeError
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.schema import CLASSES, Column, input_column
from tsabench_hub.learning.probes import train_probes
from tsabench_hub.learning.significance import judge
from tsabench_hub.learning.stability import stability_score
from tsabench_hub.registry.build.shards import ROWS_A_SHARD, Shard, read_shard
from tsabench_hub.registry.contents import ROWS_A_GROUP
from tsabench_hub.registry.features import features
from tsabench_hub.registry.manifest import ConfigEntry, with_inputs
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.arrow import column_array, without_null_text
from tsabench_hub.support.threads import thread_pool

_SHARDS_A_GROUP, _GROUPS_A_FILE = ROWS_A_GROUP // ROWS_A_SHARD, 8


def assemble(
    maker: RowMaker, shards: list[Shard], work: Path, folder: Path, workers: int
) -> dict[str, ConfigEntry]:
    """Write the data files into `folder`."""
    recipe, labels = maker.recipe, maker.benches[0].labels
    columns = {config: with_inputs(maker.labels, own) for config, own in maker.inputs.items()}
    schemas = {config: features(own).arrow_schema for config, own in columns.items()}
    judgements = {n: each.judgement for n, each in labels.items() if isinstance(each, ProbeLabel)}
    significance = _significance(maker, shards, work, workers)
    files = {
        split: list(
            _pieces([s for s in shards if s.split == split], _SHARDS_A_GROUP * _GROUPS_A_FILE)
        )
        for split in recipe.splits
    }

    def file_name(config: str, split: str, number: int) -> str:
        return f"data/{config}/{split}-{number:05d}-of-{len(files[split]):05d}.parquet"

    def write(split: str, number: int) -> None:
        with ExitStack() as stack:
            writers = {
                config: stack.enter_context(
                    _writer(folder / file_name(config, split, number), schema, columns[config])
                )
                for config, schema in schemas.items()
            }
            for group in _pieces(files[split][number], _SHARDS_A_GROUP):
                table = pa.concat_tables(read_shard(work, shard) for shard in group)
                data = dict(zip(table.column_names, table.columns, strict=True))
                scores = np.hstack([significance[shard] for shard in group])
                data |= {name: scores[k] for name, k in judgements.items()}
                for config, writer in writers.items():
                    data |= {
                        name: data[input_column(config, name)] for name in maker.inputs[config]
                    }
                    rows = pa.table({n: data[n] for n in columns[config]}).cast(schemas[config])
                    writer.write_table(without_null_text(rows))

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


def _significance(
    maker: RowMaker, shards: list[Shard], work: Path, workers: int
) -> dict[Shard, Floats]:
    """Each shard's SSI, early SSI and stability score, by probes trained on the default config."""
    recipe, rule = maker.recipe, maker.recipe.annotations
    default, tensors = next(iter(maker.inputs.items()))

    def inputs_and_labels(shard: Shard) -> tuple[Any, Any]:
        table = read_shard(work, shard)
        flat = [_flat(column_array(table[input_column(default, n)]), tensors[n]) for n in tensors]
        # Copies, which let go of the shard's other configs.
        return np.hstack(flat, dtype=np.float32), column_array(table["label"]).copy()

    training = [shard for shard in shards if shard.split == "train"]
    used = [shard for shard in training if shard.groups.start * recipe.rows_each < PROBE_ROWS]
    x, labels = (
        np.concatenate(each)[:PROBE_ROWS]
        for each in zip(*map(inputs_and_labels, used), strict=True)
    )
    if len(set(labels.tolist())) < 2 and not recipe.labels:
        raise RecipeError(
            f"Every training row is {CLASSES[labels[0]]}, so nothing can be learned. "
            "Widen the ranges, such as faults.clearing_time_s."
        )
    probes = train_probes(
        x, labels, rule.probes, {rule.early_epoch, rule.epoch}, recipe.seed, workers
    )
    with thread_pool(workers) as pool:
        scores = pool.map(
            lambda shard: judge(probes, *inputs_and_labels(shard), rule.epoch, rule.early_epoch),
            shards,
        )
        judged = dict(zip(shards, scores, strict=True))
    known = np.unique(np.concatenate([judged[shard][0] for shard in training]))
    extremes = np.append(known[:2], known[-1])  # All that the score needs of the training split.
    for values in judged.values():
        values[2] = stability_score(values[2], values[0], training_ssi=extremes)
    return judged


def _flat(values: Array, column: Column) -> Array:
    """[row, feature]. Over its free axes, a tensor gives its minimum, mean and maximum."""
    if column.has_free_axes:
        free = tuple(k for k, length in enumerate(column.shape) if isinstance(length, str))
        values = np.array([[row.min(free), row.mean(free), row.max(free)] for row in values])
    return values.reshape(len(values), -1)


def _pieces(shards: list[Shard], size: int) -> Iterator[list[Shard]]:
    return (shards[k : k + size] for k in range(0, len(shards), size))


def _writer(path: Path, schema: pa.Schema, columns: Mapping[str, Column]) -> pq.ParquetWriter:
    path.parent.mkdir(parents=True, exist_ok=True)
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        compression_level=3,
        use_dictionary=[name for name, column in columns.items() if column.dtype == "string"],
        column_encoding={
            name + ".list.element" * len(column.shape): "BYTE_STREAM_SPLIT"
            for name, column in columns.items()
            if column.shape and column.dtype.startswith("float")
        },
    )
