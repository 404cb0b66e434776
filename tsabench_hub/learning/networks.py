"""The papers' networks. Each takes raw `x`, scales it itself, and gives two class logits.

Zheng et al.'s table of layers is not in their text, so the MLP, CNN and LSTM sizes are ours.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from tsabench_hub.learning.layers import MLP_WIDTHS, mean_and_scale
from tsabench_hub.support.arrays import Array


class Standardise(nn.Module):
    """Scales by the mean and deviation of `x` over `axes`. A constant feature is only centred."""

    mean: Tensor
    scale: Tensor

    def __init__(self, x: Array, axes: tuple[int, ...] = (0,)) -> None:
        super().__init__()
        mean, scale = mean_and_scale(x, axes)
        self.register_buffer("mean", torch.from_numpy(mean))
        self.register_buffer("scale", torch.from_numpy(scale))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) * self.scale


def dense_layers(sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> list[nn.Module]:
    """Linear layers through `sizes`, with an activation between each two."""
    layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), activation())]
    return layers[:-1]


def mlp(x: Array, widths: Sequence[int] = MLP_WIDTHS) -> nn.Module:
    """A multilayer perceptron on the flattened input."""
    sizes = [math.prod(x.shape[1:]), *widths, 2]
    return nn.Sequential(Standardise(x), nn.Flatten(), *dense_layers(sizes))


def cnn(x: Array, width: int = 32) -> nn.Module:
    """Two convolutions, along time for a series and along the features for a snapshot."""
    channels, length = (1, x.shape[1]) if x.ndim == 2 else x.shape[1:]
    if channels == 1:
        width //= 2
    return nn.Sequential(
        Standardise(x),
        nn.Flatten(),
        nn.Unflatten(1, (channels, length)),
        nn.Conv1d(channels, width, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Conv1d(width, 2 * width, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Flatten(),
        *dense_layers([2 * width * math.ceil(length / 4), 64, 2]),
    )


class Lstm(nn.Module):
    """An LSTM over at most 20 steps. A snapshot is one step; a long series, several frames each."""

    _MOST_STEPS = 20

    def __init__(self, x: Array, width: int = 64) -> None:
        super().__init__()
        frames = 1 if x.ndim == 2 else x.shape[2]
        self.steps = max(n for n in range(1, self._MOST_STEPS + 1) if frames % n == 0)
        self.inputs = math.prod(x.shape[1:]) // self.steps
        self.standardise = Standardise(x)
        self.cell = nn.LSTMCell(self.inputs, width)
        self.head = nn.Sequential(*dense_layers([width, 64, 2]))

    def forward(self, x: Tensor) -> Tensor:
        frames = self.standardise(x).transpose(1, -1).reshape(-1, self.steps, self.inputs)
        state = None
        for step in frames.unbind(1):  # A cell, unlike nn.LSTM, exports with any batch size.
            state = self.cell(step, state)
        assert state is not None
        return self.head(state[0])


class Encoder(nn.Module):
    """The time-series Encoder of Bogodorova et al. A `width` of 128 is the paper's."""

    def __init__(self, x: Array, width: int = 128) -> None:
        super().__init__()
        channels, frames = x.shape[1:]
        layers: list[nn.Module] = [Standardise(x, (0, 2))]
        for block, (filters, kernel) in enumerate(((width, 5), (2 * width, 11), (4 * width, 21))):
            layers += [
                nn.Conv1d(channels, filters, kernel, padding=kernel // 2),
                nn.InstanceNorm1d(filters, affine=True),
                nn.PReLU(filters),
                nn.Dropout(0.2),
            ]
            layers += [nn.MaxPool1d(2)] if block < 2 else []
            channels = filters
        self.convolutions = nn.Sequential(*layers)
        self.dense = nn.Sequential(
            nn.Conv1d(2 * width, 2 * width, 1),  # The dense layer, at each frame.
            nn.Sigmoid(),
            nn.InstanceNorm1d(2 * width, affine=True),
            nn.Flatten(),
            nn.Linear(2 * width * (frames // 4), 2),
        )

    def forward(self, x: Tensor) -> Tensor:
        values, attention = self.convolutions(x).chunk(2, dim=1)
        return self.dense(values * attention.softmax(dim=1))
