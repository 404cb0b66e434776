"""Probes: independently seeded networks, kept as they were after some epochs."""

import copy
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.learning.networks import Standardise
from tsabench_hub.learning.stacks import LEARNING_RATE, train_stack
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.progress import progress

Network = Callable[[Array], nn.Module]
BATCH_SIZE = 128
# Stacks have a fixed size and a thread each, so results do not depend on the number of workers.
_STACK = 5
_ROWS_AT_ONCE = 1024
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


@dataclass(frozen=True)
class Probes:
    """Trained probes. Each member is a stack of MLPs or one torch module, by epoch."""

    standardise: Standardise | None
    members: list[dict[int, Any]]

    def logits(self, x: Array, epoch: int) -> Floats:
        """[probe, row]: the log odds of `unstable`."""
        found, kept = [], [member[epoch] for member in self.members]
        with torch.no_grad():
            for batch in torch.tensor(x, dtype=torch.float32).split(_ROWS_AT_ONCE):
                if self.standardise:
                    scaled = self.standardise(batch.flatten(1))
                    found.append(torch.cat([stack(scaled) for stack in kept]))
                else:
                    found.append(torch.stack([module(batch).diff()[:, 0] for module in kept]))
        return torch.cat(found, 1).double().numpy()


def train_probes(
    x: Array,
    labels: Array,
    count: int,
    epochs: Collection[int],
    seed: int,
    workers: int,
    *,
    rows: Ints | None = None,
    network: Network | None = None,
) -> Probes:
    """Train `count` probes by Adam, and keep their weights after each of `epochs`.

    `rows`, as [row] or [probe, row], are those that each trains on. Without a `network` they are
    MLPs in stacks, which is several times faster than one after another.
    """
    chosen = np.arange(len(x)) if rows is None else rows
    chosen = np.broadcast_to(chosen, (count, chosen.shape[-1]))
    size = 1 if network else _STACK
    stopped, targets = threading.Event(), torch.tensor(labels).long()
    inputs = torch.from_numpy(np.require(x, np.float32, "W"))
    with (
        single_threaded(workers) as pool,
        progress("Training probes", -(-count // size) * max(epochs)) as tick,
    ):
        standardise = None
        if not network:
            standardise = pool.submit(Standardise, x.reshape(len(x), -1)).result()
            inputs = standardise(inputs.flatten(1))

        def train(k: int) -> dict[int, Any]:
            random, own = np.random.default_rng([seed, k]), chosen[k * size : (k + 1) * size]

            def batches() -> Iterator[Iterable[Tensor]]:
                for _ in range(max(epochs)):
                    orders = np.stack([each[random.permutation(len(each))] for each in own])
                    split = torch.from_numpy(orders).split(BATCH_SIZE, dim=1)
                    yield (batch for batch in split if not stopped.is_set())

            copies: Iterator[Callable[[], Any]] = (
                _train_module(network, inputs, targets, random, batches())
                if network
                else train_stack(inputs, targets, len(own), random, batches())
            )
            kept = {}
            for epoch, take_copy in enumerate(copies, 1):
                if epoch in epochs:
                    kept[epoch] = take_copy()
                tick()
            return kept

        try:
            return Probes(standardise, list(pool.map(train, range(-(-count // size)))))
        finally:
            stopped.set()


def _train_module(
    network: Network,
    x: Tensor,
    labels: Tensor,
    random: np.random.Generator,
    epochs: Iterable[Iterable[Tensor]],
) -> Iterator[Callable[[], nn.Module]]:
    with _seeding, torch.random.fork_rng([]):
        torch.manual_seed(random.integers(2**62))
        module = network(x.numpy())
    optimiser = torch.optim.Adam(module.parameters(), LEARNING_RATE, fused=True)
    for batches in epochs:
        for (batch,) in batches:
            nn.functional.cross_entropy(module(x[batch]), labels[batch]).backward()
            optimiser.step()
            optimiser.zero_grad()
        yield lambda: copy.deepcopy(module).eval()
