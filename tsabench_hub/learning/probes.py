"""Probe MLPs, trained side by side as stacks of batched matrix products."""

import math
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from tsabench_hub.arrays import Array, Floats
from tsabench_hub.learning.networks import MLP_WIDTHS, Standardise
from tsabench_hub.progress import progress

BATCH_SIZE = 128
LEARNING_RATE = 1e-3
_BETAS, _EPSILON = (0.9, 0.999), 1e-8
# Stacks have a fixed size and a thread each, so results do not depend on the number of workers.
_STACK = 5
_ROWS_AT_ONCE = 1024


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


class _Stack:
    """MLPs whose weights are views into one vector, so that Adam is a few operations in all.

    With two classes only the difference of the logits matters, so there is one output.
    """

    def __init__(self, probes: int, features: int, flat: Tensor | None = None) -> None:
        sizes = list(pairwise((features, *MLP_WIDTHS, 1)))
        shapes = [(probes, rows, b) for a, b in sizes for rows in (a, 1)]
        counts = [math.prod(shape) for shape in shapes]
        self.probes = probes
        self.flat = torch.zeros(sum(counts)) if flat is None else flat
        views = [v.view(shape) for v, shape in zip(self.flat.split(counts), shapes, strict=True)]
        self.layers = list(zip(views[::2], views[1::2], strict=True))

    def forward(self, x: Tensor) -> list[Tensor]:
        """Each layer's input, then the logit of `unstable`, as [probe, row, ...]."""
        activations = [x]
        for k, (weight, bias) in enumerate(self.layers, 1):
            output = torch.baddbmm(bias, activations[-1], weight)
            activations.append(output.relu_() if k < len(self.layers) else output)
        return activations

    def backward(self, activations: list[Tensor], labels: Tensor, gradient: "_Stack") -> None:
        """Write the mean cross-entropy's gradient into `gradient`."""
        error = activations[-1].sigmoid_().sub_(labels).div_(labels.shape[1])
        for k in reversed(range(len(self.layers))):
            torch.bmm(activations[k].mT, error, out=gradient.layers[k][0])
            torch.sum(error, 1, keepdim=True, out=gradient.layers[k][1])
            if k:
                weight = self.layers[k][0].mT
                error = error * weight if weight.shape[1] == 1 else torch.bmm(error, weight)
                error = torch.ops.aten.threshold_backward(error, activations[k], 0)


@dataclass(frozen=True)
class Probes:
    """Trained probes, as they were after some epochs."""

    standardise: Standardise
    stacks: list[dict[int, _Stack]]

    def logits(self, x: Array, epoch: int) -> Floats:
        """[probe, row]: the log odds of `unstable`."""
        found = []
        for batch in torch.tensor(x, dtype=torch.float32).flatten(1).split(_ROWS_AT_ONCE):
            scaled = self.standardise(batch)
            stacks = [kept[epoch] for kept in self.stacks]
            outputs = [s.forward(scaled.expand(s.probes, -1, -1))[-1] for s in stacks]
            found.append(torch.cat(outputs)[..., 0])
        return torch.cat(found, 1).double().numpy()


def train_probes(
    x: Array, labels: Array, count: int, epochs: Collection[int], seed: int, workers: int
) -> Probes:
    """Train `count` independently seeded MLPs, and keep their weights after each of `epochs`."""
    x = x.reshape(len(x), -1)
    sizes = [min(_STACK, count - first) for first in range(0, count, _STACK)]
    stopped = threading.Event()
    with (
        single_threaded(workers) as pool,
        progress("Training probes", len(sizes) * max(epochs)) as tick,
    ):
        standardise = pool.submit(Standardise, x).result()
        scaled = standardise(torch.from_numpy(np.require(x, np.float32, "W")))
        targets = torch.tensor(labels, dtype=torch.float32)[:, None]

        def train(k: int) -> dict[int, _Stack]:
            random = np.random.default_rng([seed, k])
            return _train(scaled, targets, sizes[k], epochs, random, tick, stopped)

        try:
            return Probes(standardise, list(pool.map(train, range(len(sizes)))))
        finally:
            stopped.set()


def _train(
    x: Tensor,
    labels: Tensor,
    probes: int,
    epochs: Collection[int],
    random: np.random.Generator,
    tick: Callable[[], None],
    stopped: threading.Event,
) -> dict[int, _Stack]:
    rows, features = x.shape
    stack, gradient = _Stack(probes, features), _Stack(probes, features)
    for weight, bias in stack.layers:
        bound = weight.shape[1] ** -0.5  # As torch.nn.Linear starts.
        for values in (weight, bias):
            values.copy_(torch.from_numpy(random.uniform(-bound, bound, values.shape)))
    mean, variance, step = (
        torch.zeros_like(stack.flat),
        torch.zeros_like(stack.flat),
        torch.zeros(()),
    )
    kept = {}
    for epoch in range(1, max(epochs) + 1):
        orders = torch.from_numpy(np.stack([random.permutation(rows) for _ in range(probes)]))
        for batch in orders.split(BATCH_SIZE, dim=1):
            if stopped.is_set():
                return {}
            inputs = x.index_select(0, batch.flatten()).view(probes, -1, features)
            stack.backward(stack.forward(inputs), labels[batch], gradient)
            adam(
                [stack.flat], [gradient.flat], [mean], [variance], [], [step],
                fused=True, amsgrad=False, beta1=_BETAS[0], beta2=_BETAS[1],
                lr=LEARNING_RATE, weight_decay=0, eps=_EPSILON, maximize=False,
            )  # fmt: skip
        if epoch in epochs:
            kept[epoch] = _Stack(probes, features, stack.flat.clone())
        tick()
    return kept
