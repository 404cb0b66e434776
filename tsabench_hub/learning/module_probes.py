"""Probes that are torch modules, each trained on a thread of its own."""

import copy
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.learning.perceptron import BATCH_SIZE, LEARNING_RATE
from tsabench_hub.support.arrays import Array, Ints
from tsabench_hub.support.progress import progress

_seeding = threading.Lock()


@contextmanager
def single_threaded(workers: int) -> Iterator[ThreadPoolExecutor]:
    """A pool in whose threads torch uses one core and flushes denormals, which Adam breeds."""

    def prepare() -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=prepare)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def as_tensor(x: Array) -> Tensor:
    """The rows as a module takes them."""
    return torch.from_numpy(np.require(x, np.float32, "W"))


def logits_of(module: nn.Module, x: Tensor) -> Array:
    """The logit of `unstable` for each row."""
    with torch.no_grad():
        return module(x).diff()[:, 0].numpy()


def train(
    network: Callable[[Array], nn.Module],
    x: Array,
    labels: Array,
    rows: Ints,
    epochs: Collection[int],
    seed: int,
    workers: int,
) -> list[dict[int, nn.Module]]:
    """A module for each line of `rows`, as it was after each of `epochs`."""
    stopped, inputs, targets = threading.Event(), as_tensor(x), torch.tensor(labels).long()

    def train_one(k: int) -> dict[int, nn.Module]:
        random, kept = np.random.default_rng([seed, k]), dict[int, nn.Module]()
        with _seeding, torch.random.fork_rng([]):
            torch.manual_seed(random.integers(2**62))
            module = network(inputs.numpy())
        optimiser = torch.optim.Adam(module.parameters(), LEARNING_RATE, fused=True)
        for epoch in range(1, max(epochs) + 1):
            order = torch.from_numpy(rows[k][random.permutation(rows.shape[1])])
            for batch in order.split(BATCH_SIZE):
                if stopped.is_set():
                    return kept
                nn.functional.cross_entropy(module(inputs[batch]), targets[batch]).backward()
                optimiser.step()
                optimiser.zero_grad()
            if epoch in epochs:
                kept[epoch] = copy.deepcopy(module).eval()
            advance()
        return kept

    with (
        single_threaded(workers) as pool,
        progress("Training probes", len(rows) * max(epochs)) as advance,
    ):
        try:
            return list(pool.map(train_one, range(len(rows))))
        finally:
            stopped.set()
