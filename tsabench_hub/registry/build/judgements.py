"""Trains the probes on a build's shards, and lets them judge every row."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from tsabench_hub.generate.labels.significance import PROBE_ROWS
from tsabench_hub.generate.recipe import RecipeError
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.schema import CLASSES, Column, input_column
from tsabench_hub.learning.probes import one_blas_thread, train_probes
from tsabench_hub.learning.significance import judge
from tsabench_hub.learning.stability import stability_score
from tsabench_hub.registry.build.shards import Shard, read_shard
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.threads import thread_pool


def judge_shards(
    maker: RowMaker, shards: list[Shard], work: Path, workers: int
) -> dict[Shard, Floats]:
    """Each shard's SSI, early SSI and stability score, by probes trained on the default config."""
    recipe, rule = maker.recipe, maker.recipe.annotations

    def inputs_and_labels(shard: Shard) -> tuple[Array, Array]:
        return probe_inputs(maker, read_shard(work, shard))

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
    with one_blas_thread(), thread_pool(workers) as pool:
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


def probe_inputs(maker: RowMaker, table: pa.Table) -> tuple[Array, Array]:
    """A shard's features and labels. They are copies, which let go of its other configs."""
    default, tensors = next(iter(maker.inputs.items()))
    flat = [_flat(column_array(table[input_column(default, n)]), tensors[n]) for n in tensors]
    return np.hstack(flat, dtype=np.float32), column_array(table["label"]).copy()


def _flat(values: Array, column: Column) -> Array:
    """[row, feature]. Over its free axes, a tensor gives its minimum, mean and maximum."""
    if column.has_free_axes:
        free = tuple(k for k, length in enumerate(column.shape) if isinstance(length, str))
        values = np.array([[row.min(free), row.mean(free), row.max(free)] for row in values])
    return values.reshape(len(values), -1)
