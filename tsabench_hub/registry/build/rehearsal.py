"""Times each step that follows the simulation on one shard, which also imports and compiles it."""

import importlib
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsabench_hub.generate.labels.significance import PROBE_ROWS
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.registry.build.shards import Shard, read_shard
from tsabench_hub.support.cores import worker_count

_LONG_ENOUGH_S = 0.02  # For a clock that ticks every 16 ms, as on Windows.


def load_finishing() -> float:
    """Import and compile what finishing needs. Returns the time that the imports took."""
    began = time.thread_time()
    importlib.import_module("tsabench_hub.registry.build.folder")
    took = time.thread_time() - began
    importlib.import_module("tsabench_hub.learning.probes").compile_probes()
    return took


def finishing_s(maker: RowMaker, shard: Shard, work: Path, workers: int, imports_s: float) -> float:
    """The time for SSI, the data files and the card of the whole dataset."""
    from tsabench_hub.learning.perceptron import Perceptron, first_weights, logits_of
    from tsabench_hub.registry.build.assembly import ROWS_A_FILE, TableWriter
    from tsabench_hub.registry.build.judgements import probe_inputs

    recipe, table = maker.recipe, read_shard(work, shard)
    x, _ = probe_inputs(maker, table)
    random, writer = np.random.default_rng(0), TableWriter(maker)
    noise = random.standard_normal((256, x.shape[1]), np.float32)
    (weights,) = first_weights(1, x.shape[1], random)
    labels, order = np.ones(len(noise), np.float32), np.arange(len(noise))

    def write_and_read() -> None:
        sinks = {config: pa.BufferOutputStream() for config in maker.inputs}
        writer.write(sinks, [(table, np.ones((3, len(table))))])
        for sink in sinks.values():
            data = sink.getvalue()
            for _ in ("digest", "fingerprint"):
                pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)

    judging = _seconds(lambda: logits_of(weights, noise)) / len(noise)
    training = _seconds(lambda: Perceptron(weights.copy()).train(noise, labels, order)) / len(noise)
    writing = _seconds(write_and_read) / len(table)
    rule, cores = recipe.annotations, min(workers, worker_count(None))
    sizes = [split.rows for split in recipe.splits.values()]
    passes = max(rule.epoch, rule.early_epoch) * min(PROBE_ROWS, recipe.splits["train"].rows)
    return (
        # A row that has been learned needs only its forward pass.
        (training + judging) / 2 * passes * math.ceil(rule.probes / cores)
        + judging * 2 * rule.probes * sum(sizes) / cores
        + writing * max(sum(sizes) / cores, min(max(sizes), ROWS_A_FILE))
        # The card does not grow with the rows. It is plain Python, about twice as much as imports.
        + 2 * imports_s
    )


def _seconds(work: Callable[[], object]) -> float:
    """One call's processor time on this thread, which the other threads do not disturb."""
    began, calls = time.thread_time(), 0
    while (took := time.thread_time() - began) < _LONG_ENOUGH_S:
        work()
        calls += 1
    return took / max(calls, 1)
