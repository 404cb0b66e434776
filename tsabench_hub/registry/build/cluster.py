"""Simulates shards on a Dask cluster. The recipe, grids and own classes go with each task."""

import functools
import pickle
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from threadpoolctl import threadpool_limits

import tsabench_hub
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.registry.build.shards import Shard, as_finished, simulate_shard
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.extensions import register
from tsabench_hub.support.progress import say
from tsabench_hub.support.sources import package_hash

_CONNECT_S = 10
_preparing = threading.Lock()


def simulate_on_cluster(
    maker: RowMaker, shards: Sequence[Shard], address: str
) -> Generator[tuple[Shard, bytes]]:
    """Each shard's data as it arrives. Dask runs a dead worker's shards again elsewhere."""
    try:
        from distributed import Client, KilledWorker
        from distributed.protocol.pickle import dumps
    except ImportError:
        raise TsabenchError('--scheduler needs Dask: pip install ".[cluster]"') from None
    job, release = dumps((maker.recipe, maker.grids, maker.outside_classes)), _release()
    try:
        with Client(address, timeout=_CONNECT_S, set_as_default=False) as client:
            if not client.nthreads():
                say(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
            for worker, found in client.run(_release, on_error="return").items():
                _check_release(f"The worker at {worker}", found, release)
            executor = client.get_executor(pure=False)

            def in_flight() -> int:
                if client.status != "running":
                    raise ConnectionError("the connection was lost")
                return 2 * sum(client.nthreads().values()) + 1

            yield from as_finished(
                lambda shard: executor.submit(_simulate, job, release, shard), shards, in_flight
            )
    except (OSError, ValueError, CancelledError, KilledWorker) as error:
        raise TsabenchError(
            f"The cluster at {address} failed: {error or 'its work was cancelled'}. "
            "Finished shards are kept: run the command again to resume."
        ) from None


def _release() -> str:
    return f"tsabench-hub {tsabench_hub.__version__} (source {package_hash()[:12]})"


def _check_release(who: str, found: Any, wanted: str) -> None:
    if found != wanted:
        has = found if isinstance(found, str) else "no usable tsabench-hub"
        raise TsabenchError(f"{who} has {has}, and this machine {wanted}. Install the same one.")


def _simulate(job: bytes, release: str, shard: Shard) -> bytes:
    _check_release("A worker that joined late", _release(), release)
    with _preparing:
        maker = _maker(job)
    return simulate_shard(maker, shard)


@functools.lru_cache(maxsize=2)
def _maker(job: bytes) -> RowMaker:
    threadpool_limits(1, "blas")
    try:
        recipe, grids, outside_classes = pickle.loads(job)
    except (ImportError, AttributeError) as error:
        raise TsabenchError(
            f"A worker cannot import a class that the recipe names: {error}. Install it there."
        ) from None
    for member in outside_classes:
        register(member)
    return RowMaker(recipe, grids)
