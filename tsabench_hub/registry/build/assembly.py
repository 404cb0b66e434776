"""Adds SSI to the simulated shards, and writes them as each config's Parquet files."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.generate.recipe import Recipe, RecipeError
from tsabench_hub.generate.schema import COLUMNS, INPUT_PREFIX, LABELS
from tsabench_hub.learning.probes import single_threaded, train_probes
from tsabench_hub.learning.significance import judge
from tsabench_hub.learning.stability import stability_score
from tsabench_hub.registry.build.shards import ROWS_A_SHARD, Shard, read_shard
from tsabench_hub.registry.contents import ROWS_A_GROUP
from tsabench_hub.registry.features import features
from tsabench_hub.registry.manifest import ConfigEntry
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.arrow import column_array, without_null_text

PROBE_ROWS = 24_000
SIGNIFICANCE_COLUMNS = ("ssi", "ssi_early", "stability_score")
_SHARDS_A_GROUP, _GROUPS_A_FILE = ROWS_A_GROUP // ROWS_A_SHARD, 8


def assemble(
    recipe: Recipe, shards: list[Shard], work: Path, folder: Path, workers: int
) -> tuple[list[str], dict[str, ConfigEntry]]:
    """Write the data files into `folder`. Returns the columns and the configs."""
    first = read_shard(work, shards[0])
    present = {"x", *SIGNIFICANCE_COLUMNS, *first.column_names}
    columns = [name for name in COLUMNS if name in present]
    shapes = {c: list(column_array(first[INPUT_PREFIX + c]).shape[1:]) for c in recipe.config_names}
    schemas = {config: features(columns, shape).arrow_schema for config, shape in shapes.items()}
    significance = _significance(recipe, shards, work, workers)
    parts = {
        split: list(
            _pieces([s for s in shards if s.split == split], _SHARDS_A_GROUP * _GROUPS_A_FILE)
        )
        for split in recipe.splits
    }

    def file_name(config: str, split: str, part: int) -> str:
        return f"data/{config}/{split}-{part:05d}-of-{len(parts[split]):05d}.parquet"

    def write(split: str, part: int) -> None:
        with ExitStack() as stack:
            writers = {
                config: stack.enter_context(
                    _writer(folder / file_name(config, split, part), schema)
                )
                for config, schema in schemas.items()
            }
            for group in _pieces(parts[split][part], _SHARDS_A_GROUP):
                table = pa.concat_tables(read_shard(work, shard) for shard in group)
                data = dict(zip(table.column_names, table.columns, strict=True))
                scores = np.hstack([significance[shard] for shard in group])
                data |= dict(zip(SIGNIFICANCE_COLUMNS, scores, strict=True))
                for config, writer in writers.items():
                    data["x"] = data[INPUT_PREFIX + config]
                    rows = pa.table({n: data[n] for n in columns}).cast(schemas[config])
                    writer.write_table(without_null_text(rows))

    with single_threaded(workers) as pool:
        jobs = [(split, part) for split in parts for part in range(len(parts[split]))]
        list(pool.map(write, *zip(*jobs, strict=True)))
    return columns, {
        config: ConfigEntry(
            shape=shape,
            ranked=config in recipe.configs and recipe.configs[config].ranked,
            files={s: [file_name(config, s, k) for k in range(len(parts[s]))] for s in parts},
        )
        for config, shape in shapes.items()
    }


def _significance(
    recipe: Recipe, shards: list[Shard], work: Path, workers: int
) -> dict[Shard, Floats]:
    """Each shard's `SIGNIFICANCE_COLUMNS`, from probes trained on the default config."""
    rule, default = recipe.annotations, INPUT_PREFIX + recipe.config_names[0]

    def inputs_and_labels(shard: Shard) -> tuple[Any, Any]:
        table = read_shard(work, shard)
        # Copies, which let go of the shard's other configs.
        return column_array(table[default]).copy(), column_array(table["label"]).copy()

    training = [shard for shard in shards if shard.split == "train"]
    used = [shard for shard in training if shard.groups.start * recipe.rows_each < PROBE_ROWS]
    x, labels = (
        np.concatenate(each)[:PROBE_ROWS]
        for each in zip(*map(inputs_and_labels, used), strict=True)
    )
    if len(set(labels.tolist())) < 2:
        raise RecipeError(
            f"Every training row is {LABELS[labels[0]]}, so nothing can be learned. "
            "Widen the ranges, such as faults.clearing_time_s."
        )
    probes = train_probes(
        x, labels, rule.probes, {rule.early_epoch, rule.epoch}, recipe.seed, workers
    )
    with single_threaded(workers) as pool:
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


def _pieces(shards: list[Shard], size: int) -> Iterator[list[Shard]]:
    return (shards[k : k + size] for k in range(0, len(shards), size))


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    path.parent.mkdir(parents=True, exist_ok=True)
    depth = 1 if pa.types.is_fixed_size_list(schema.field("x").type) else 2
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        compression_level=3,
        use_dictionary=[name for name in schema.names if COLUMNS[name][0] == "string"],
        column_encoding={"x" + ".list.element" * depth: "BYTE_STREAM_SPLIT"},
    )
