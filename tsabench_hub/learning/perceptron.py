"""The default probe: an MLP with two hidden layers, trained by Adam in compiled code.

With two classes only the difference of the logits matters, so there is one output. A layer is a
matrix [input, output] whose last row is the bias, and all three are views into one vector.
"""

import math
from itertools import pairwise

import numpy as np
import scipy.linalg  # noqa: F401  Numba's BLAS, which must be loaded before its threads are limited.

from tsabench_hub.learning.layers import MLP_WIDTHS
from tsabench_hub.support.arrays import Array, Bools, Ints
from tsabench_hub.support.compilation import compiled_sums
from tsabench_hub.support.threads import halt_flag

BATCH_SIZE, LEARNING_RATE = 128, 1e-3
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# Most rows are soon learned. One whose error is below this share of its batch's largest is left
# out of the backward pass, and so is one whose gradient would be far below Adam's epsilon.
_NEGLIGIBLE_SHARE, _NEGLIGIBLE = 1e-5, 1e-12
_TINY = np.float32(1e-30)  # Adam's averages end at zero below this: denormal numbers are slow.
_ZERO = np.float32(0)

Layers = tuple[Array, ...]


def layer_shapes(features: int) -> list[tuple[int, int]]:
    """Each layer's numbers of inputs and outputs."""
    return list(pairwise((features, *MLP_WIDTHS, 1)))


def layers_of(flat: Array, features: int) -> Layers:
    """Each layer's part of a vector of weights."""
    shapes = layer_shapes(features)
    parts = np.split(flat, np.cumsum([(inputs + 1) * outputs for inputs, outputs in shapes[:-1]]))
    return tuple(part.reshape(-1, shape[1]) for part, shape in zip(parts, shapes, strict=True))


def first_weights(count: int, features: int, random: np.random.Generator) -> Array:
    """[probe, weight], drawn as torch.nn.Linear draws them."""
    parts = [
        random.uniform(-(inputs**-0.5), inputs**-0.5, (count, size))
        for inputs, outputs in layer_shapes(features)
        for size in (inputs * outputs, outputs)
    ]
    return np.hstack(parts, dtype=np.float32)


def _activations(rows: int, features: int) -> Layers:
    return tuple(np.empty((rows, width), np.float32) for width in (features, *MLP_WIDTHS, 1))


def logits_of(weights: Array, x: Array) -> Array:
    """The logit of `unstable` for each row of standardised float32 features."""
    activations = (x, *_activations(*x.shape)[1:])
    _forward(layers_of(weights, x.shape[1]), activations, len(x))
    return activations[-1][:, 0]


class Perceptron:
    """One network in training. Its `weights` change in place."""

    def __init__(self, weights: Array) -> None:
        self.weights, self._steps = weights, 0
        self._mean, self._variance = np.zeros_like(weights), np.zeros_like(weights)

    def train(self, x: Array, labels: Array, order: Ints) -> None:
        """One step for each batch of the rows in `order`. `x` and `labels` are float32."""
        gradient, features = np.empty_like(self.weights), x.shape[1]
        self._steps = _train(
            (x, labels, order),
            (self.weights, gradient, self._mean, self._variance),
            layers_of(self.weights, features),
            layers_of(gradient, features),
            tuple(_activations(BATCH_SIZE, features) for _ in range(3)),
            np.empty(BATCH_SIZE, np.int64),
            self._steps,
            halt_flag(),
        )


@compiled_sums
def _train(
    data: tuple[Array, Array, Ints],
    vectors: Layers,
    layers: Layers,
    gradients: Layers,
    buffers: tuple[Layers, ...],
    positions: Ints,
    steps: int,
    halt: Bools,
) -> int:
    (x, labels, order), (activations, kept, errors) = data, buffers
    for first in range(0, len(order), BATCH_SIZE):
        if halt[0]:
            break
        batch = order[first : first + BATCH_SIZE]
        _gather(x, batch, activations[0])
        _forward(layers, activations, len(batch))
        rows = _keep_rows_with_error(activations, labels, batch, errors[3], positions, kept)
        _backward(layers, gradients, kept, errors, rows)
        steps += 1
        _adam(vectors, steps)
    return steps


@compiled_sums
def _gather(source: Array, rows: Ints, target: Array) -> None:
    for k in range(len(rows)):
        row = np.uint64(rows[k])
        for column in range(source.shape[1]):
            target[k, column] = source[row, column]


@compiled_sums
def _forward(layers: Layers, activations: Layers, rows: int) -> None:
    """Fill `activations` from the first: each layer's input, and then the logit."""
    for k in range(2):
        layer, output = layers[k], activations[k + 1]
        np.dot(activations[k][:rows], layer[:-1], output[:rows])
        bias = layer[-1]
        for row in range(rows):
            for unit in range(len(bias)):
                value = output[row, unit] + bias[unit]
                output[row, unit] = _ZERO if value < _ZERO else value
    last, hidden = layers[2].reshape(-1), activations[2]
    for row in range(rows):
        logit = last[-1]
        for unit in range(hidden.shape[1]):
            logit += hidden[row, unit] * last[unit]
        activations[3][row, 0] = logit


@compiled_sums
def _keep_rows_with_error(
    activations: Layers, labels: Array, batch: Ints, error: Array, kept: Ints, into: Layers
) -> int:
    """Copy those rows `into` others, with the mean cross-entropy's derivative by their logits."""
    least = _NEGLIGIBLE
    for row in range(len(batch)):
        sign = 1.0 - 2.0 * labels[batch[row]]
        wrong = 1.0 / (1.0 + math.exp(-sign * activations[3][row, 0]))
        error[row, 0] = sign * wrong
        if _NEGLIGIBLE_SHARE * wrong > least:
            least = _NEGLIGIBLE_SHARE * wrong
    count = 0
    for row in range(len(batch)):
        if abs(error[row, 0]) >= least:
            error[count, 0], kept[count] = error[row, 0] / len(batch), row
            count += 1
    for k in range(3):
        _gather(activations[k], kept[:count], into[k])
    return count


@compiled_sums
def _backward(
    layers: Layers, gradients: Layers, activations: Layers, errors: Layers, rows: int
) -> None:
    """Write the gradients, from the last of `errors`. With no rows they are zero."""
    for k in range(2, -1, -1):
        inputs, error, earlier = activations[k][:rows], errors[k + 1][:rows], errors[k][:rows]
        np.dot(inputs.T, error, gradients[k][:-1])
        bias = gradients[k][-1]
        for unit in range(len(bias)):
            bias[unit] = _ZERO
        for row in range(rows):
            for unit in range(len(bias)):
                bias[unit] += error[row, unit]
        if k:
            np.dot(error, layers[k][:-1].T, earlier)
            for row in range(rows):
                for unit in range(inputs.shape[1]):
                    earlier[row, unit] *= np.float32(inputs[row, unit] > _ZERO)


@compiled_sums
def _adam(vectors: Layers, step: int) -> None:
    """Algorithm 1 of Kingma and Ba, with the corrections for bias in the rate and in epsilon."""
    weights, gradient, mean, variance = vectors
    correction = math.sqrt(1 - math.pow(_BETA_2, float(step)))
    rate = np.float32(LEARNING_RATE * correction / (1 - math.pow(_BETA_1, float(step))))
    epsilon = np.float32(_EPSILON * correction)
    for k in range(len(weights)):
        first = mean[k] + np.float32(1 - _BETA_1) * (gradient[k] - mean[k])
        second = variance[k] + np.float32(1 - _BETA_2) * (gradient[k] * gradient[k] - variance[k])
        mean[k] = _ZERO if abs(first) < _TINY else first
        variance[k] = _ZERO if second < _TINY else second
        weights[k] -= rate * first / (np.sqrt(second) + epsilon)
