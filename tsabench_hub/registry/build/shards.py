"""Shards: the pieces of a build, each simulated alone and kept so that a build can resume."""

import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from threadpoolctl import threadpool_limits

from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.sampling.sampler import Tally
from tsabench_hub.support.files import replacing, sha256
from tsabench_hub.support.threads import thread_pool

ROWS_A_SHARD = 256
_SHARDS_A_WORKER = 4  # Under way at once, so that no worker waits while the caller is busy.


class Shard(NamedTuple):
    """Some whole groups of a split."""

    split: str
    groups: range

    def path(self, folder: Path) -> Path:
        return folder / f"{self.split}-{self.groups.start}.arrow"


def plan_shards(recipe: Recipe) -> list[Shard]:
    """Every shard of a recipe, in the order of its rows."""
    size = ROWS_A_SHARD // recipe.rows_each
    counts = {name: -(-split.rows // recipe.rows_each) for name, split in recipe.splits.items()}
    return [
        Shard(name, range(first, min(first + size, count)))
        for name, count in counts.items()
        for first in range(0, count, size)
    ]


def simulate_shard(maker: RowMaker, shard: Shard) -> bytes:
    """The shard's rows and its tally, as an Arrow file."""
    table, tally = maker.rows(*shard)
    table = table.replace_schema_metadata({"tally": json.dumps([tally.runs, tally.rejected])})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def save_shard(folder: Path, shard: Shard, data: bytes) -> None:
    with replacing(shard.path(folder)) as side:
        side.write_bytes(data)
    shard.path(folder).with_suffix(".sha256").write_text(hashlib.sha256(data).hexdigest())


def is_saved(folder: Path, shard: Shard) -> bool:
    """Whether the shard is there, and as it was saved."""
    path = shard.path(folder)
    receipt = path.with_suffix(".sha256")
    return path.is_file() and receipt.is_file() and receipt.read_bytes() == sha256(path).encode()


def read_shard(folder: Path, shard: Shard) -> pa.Table:
    with pa.OSFile(str(shard.path(folder))) as file:
        return pa.ipc.open_file(file).read_all()


def read_tally(folder: Path, shard: Shard) -> Tally:
    with pa.OSFile(str(shard.path(folder))) as file:
        runs, rejected = json.loads(pa.ipc.open_file(file).schema.metadata[b"tally"])
    return Tally(runs, Counter(rejected))


def as_finished(
    submit: Callable[[Shard], Future[bytes]], shards: Sequence[Shard], in_flight: Callable[[], int]
) -> Generator[tuple[Shard, bytes]]:
    """Each shard's data as it arrives, with few enough under way that memory stays flat."""
    waiting = iter(shards)
    running: dict[Future[bytes], Shard] = {}
    try:
        while True:
            room = max(in_flight() - len(running), 0)
            running |= {submit(shard): shard for shard in itertools.islice(waiting, room)}
            if not running:
                return
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()


def simulate_here(
    maker: RowMaker,
    shards: Sequence[Shard],
    workers: int,
    timer: Callable[[Shard], AbstractContextManager[object]] = nullcontext,
) -> Generator[tuple[Shard, bytes]]:
    """Simulate on this machine. The simulator releases the GIL, so threads use every core."""

    def simulate(shard: Shard) -> bytes:
        with timer(shard):
            return simulate_shard(maker, shard)

    with threadpool_limits(1, "blas"), thread_pool(workers) as pool:
        yield from as_finished(
            lambda shard: pool.submit(simulate, shard), shards, lambda: _SHARDS_A_WORKER * workers
        )
