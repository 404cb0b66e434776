"""Probes: independently seeded networks, kept as they were after some epochs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import ThreadpoolController

from tsabench_hub.learning.layers import mean_and_scale
from tsabench_hub.learning.perceptron import Perceptron, first_weights, logits_of
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.progress import progress
from tsabench_hub.support.threads import thread_pool

if TYPE_CHECKING:
    from torch import nn

Network = Callable[[Array], "nn.Module"]
_PROBES_A_STREAM = 5  # Of random numbers. A dataset's SSI depends on it.
_ROWS_AT_ONCE = 1024
# BLAS gets one thread, so that results do not depend on the number of cores.
one_blas_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")


@dataclass(frozen=True)
class Probes:
    """Trained probes. Each member is a perceptron's weights or a torch module, by epoch."""

    members: list[dict[int, Any]]
    prepare: Callable[[Array], Any]
    """Turns rows of `x` into what `evaluate` takes."""
    evaluate: Callable[[Any, Any], Array]

    def logits(self, x: Array, epoch: int) -> Floats:
        """[probe, row]: the log odds of `unstable`."""
        found = np.empty((len(self.members), len(x)))
        with one_blas_thread():
            for first in range(0, len(x), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                batch = self.prepare(x[rows])
                found[:, rows] = [self.evaluate(member[epoch], batch) for member in self.members]
        return found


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
    compiled MLPs, which need no torch and are several times faster.
    """
    chosen = np.arange(len(x)) if rows is None else rows
    chosen = np.broadcast_to(chosen, (count, chosen.shape[-1]))
    if network:
        from tsabench_hub.learning import module_probes

        modules = module_probes.train(network, x, labels, chosen, epochs, seed, workers)
        return Probes(modules, module_probes.as_tensor, module_probes.logits_of)

    prepare = partial(_standardised, *mean_and_scale(x.reshape(len(x), -1)))
    inputs, targets = prepare(x), np.array(labels, np.float32)
    probes: list[Perceptron] = []
    streams = []
    for first in range(0, count, _PROBES_A_STREAM):
        random = np.random.default_rng([seed, first // _PROBES_A_STREAM])
        weights = first_weights(min(_PROBES_A_STREAM, count - first), inputs.shape[1], random)
        probes += map(Perceptron, weights)
        streams += [random] * len(weights)
    members: list[dict[int, Any]] = [{} for _ in probes]
    with (
        one_blas_thread(),
        thread_pool(workers) as pool,
        progress("Training probes", max(epochs)) as advance,
    ):
        for epoch in range(1, max(epochs) + 1):
            orders = (own[r.permutation(len(own))] for r, own in zip(streams, chosen, strict=True))
            list(pool.map(lambda probe, order: probe.train(inputs, targets, order), probes, orders))
            if epoch in epochs:
                for member, probe in zip(members, probes, strict=True):
                    member[epoch] = probe.weights.copy()
            advance()
    return Probes(members, prepare, logits_of)


def compile_probes() -> None:
    """Compile the MLP probes now, where other work can go on beside that."""
    x, (weights,) = np.zeros((1, 1), np.float32), first_weights(1, 1, np.random.default_rng(0))
    Perceptron(weights).train(x, x[0], np.arange(1))
    logits_of(weights, x)


def _standardised(mean: Array, scale: Array, x: Array) -> Array:
    scaled = np.subtract(x.reshape(len(x), -1), mean, dtype=np.float32, order="C")
    scaled *= scale
    return scaled
