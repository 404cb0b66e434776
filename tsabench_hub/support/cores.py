"""How many workers to use."""

import os

from tsabench_hub.support.errors import TsabenchError


def worker_count(workers: int | None) -> int:
    """`workers`, or by default the number of cores that this process may use."""
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if workers < 1:
        raise TsabenchError(f"The number of workers must be at least 1, not {workers}.")
    return workers
