"""MLPs that train side by side, as stacks of batched matrix products."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from tsabench_hub.learning.networks import MLP_WIDTHS

LEARNING_RATE = 1e-3
_BETAS, _EPSILON = (0.9, 0.999), 1e-8


class Stack:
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

    def __call__(self, x: Tensor) -> Tensor:
        """[probe, row]: the logit of `unstable`."""
        return self.forward(x.expand(self.probes, -1, -1))[-1][..., 0]

    def backward(self, activations: list[Tensor], labels: Tensor, gradient: "Stack") -> None:
        """Write the mean cross-entropy's gradient into `gradient`."""
        error = activations[-1].sigmoid_().sub_(labels).div_(labels.shape[1])
        for k in reversed(range(len(self.layers))):
            torch.bmm(activations[k].mT, error, out=gradient.layers[k][0])
            torch.sum(error, 1, keepdim=True, out=gradient.layers[k][1])
            if k:
                weight = self.layers[k][0].mT
                error = error * weight if weight.shape[1] == 1 else torch.bmm(error, weight)
                error = torch.ops.aten.threshold_backward(error, activations[k], 0)


def train_stack(
    x: Tensor,
    labels: Tensor,
    probes: int,
    random: np.random.Generator,
    epochs: Iterable[Iterable[Tensor]],
) -> Iterator[Callable[[], Stack]]:
    """Train by Adam on batches of positions, [probe, row]. After each epoch, offers a copy."""
    features, targets = x.shape[1], labels.float()[:, None]
    stack, gradient = Stack(probes, features), Stack(probes, features)
    for weight, bias in stack.layers:
        bound = weight.shape[1] ** -0.5  # As torch.nn.Linear starts.
        for values in (weight, bias):
            values.copy_(torch.from_numpy(random.uniform(-bound, bound, values.shape)))
    mean, variance = torch.zeros_like(stack.flat), torch.zeros_like(stack.flat)
    step = torch.zeros(())
    for batches in epochs:
        for batch in batches:
            inputs = x.index_select(0, batch.flatten()).view(probes, -1, features)
            stack.backward(stack.forward(inputs), targets[batch], gradient)
            adam(
                [stack.flat], [gradient.flat], [mean], [variance], [], [step],
                fused=True, amsgrad=False, beta1=_BETAS[0], beta2=_BETAS[1],
                lr=LEARNING_RATE, weight_decay=0, eps=_EPSILON, maximize=False,
            )  # fmt: skip
        yield lambda: Stack(probes, features, stack.flat.clone())
