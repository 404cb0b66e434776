"""Thread pools whose compiled work stops at once when the caller is interrupted."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from tsabench_hub.support.arrays import Bools

_worker = threading.local()


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """A pool. If an exception leaves the block, `halt_flag` is raised in all threads below it."""
    outermost = not hasattr(_worker, "halt")
    halt = halt_flag()
    with ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "halt", halt)) as pool:
        try:
            yield pool
        except BaseException:
            halt |= outermost
            pool.shutdown(wait=False, cancel_futures=True)
            raise


def halt_flag() -> Bools:
    """One value, which a compiled loop can watch, that turns true when this thread must stop."""
    return getattr(_worker, "halt", np.zeros(1, bool))


def stop_if_halted() -> None:
    """Leave work whose result nobody is waiting for."""
    if halt_flag()[0]:
        raise CancelledError
