import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from tsabench_hub.learning.layers import MLP_WIDTHS, mean_and_scale
from tsabench_hub.learning.networks import dense_layers
from tsabench_hub.learning.perceptron import Perceptron, first_weights, layers_of, logits_of


def beside_torch(x, labels, weights, epochs):
    """The logits of our network and of torch's, after the same batches from the same weights."""
    network = nn.Sequential(*dense_layers([x.shape[1], *MLP_WIDTHS, 1])).double()
    for linear, layer in zip(network[::2], layers_of(weights, x.shape[1]), strict=True):
        linear.weight.data[:], linear.bias.data[:] = map(torch.tensor, (layer[:-1].T, layer[-1]))
    ours, optimiser = Perceptron(weights), torch.optim.Adam(network.parameters())
    inputs, targets = torch.tensor(x).double(), torch.tensor(labels).double()
    for epoch in range(epochs):
        order = np.random.default_rng(epoch).permutation(len(x))
        ours.train(x, labels, order)
        for batch in torch.tensor(order).split(128):
            optimiser.zero_grad()
            logits = network(inputs[batch])[:, 0]
            nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
            optimiser.step()
    return logits_of(weights, x), network(inputs)[:, 0].detach().numpy()


def problem(rows, features):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, features)).astype(np.float32)
    return x, (x[:, 0] > 0).astype(np.float32), first_weights(1, features, random)[0]


@pytest.mark.parametrize(("rows", "features"), [(1, 1), (129, 3), (300, 37)])
def test_training_follows_torchs_autograd_and_adam(rows, features):
    ours, theirs = beside_torch(*problem(rows, features), epochs=4)
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_leaving_learned_rows_out_of_the_backward_pass_changes_little():
    ours, theirs = beside_torch(*problem(512, 4), epochs=60)
    assert (np.abs(theirs) > 15).mean() > 0.2  # Those rows are left out.
    assert ours == pytest.approx(theirs, rel=1e-3, abs=5e-3)


def test_a_batch_without_any_error_has_no_gradient():
    x, labels, weights = problem(200, 5)
    weights[-1], before = 100, weights[:-1].copy()
    Perceptron(weights).train(x, np.ones_like(labels), np.arange(200))
    assert weights.tolist() == [*before, 100]


@pytest.mark.parametrize("axes", [(0,), (0, 2)])
def test_scaling_gives_unit_deviation_and_only_centres_a_constant(axes):
    x = np.random.default_rng(0).normal(1000, 3, (700, 4, 5)).astype(np.float32)
    x[:, 0] = 0.1
    mean, scale = mean_and_scale(x, axes)
    assert mean == pytest.approx(x.astype(float).mean(axes, keepdims=True))
    assert 1 / scale[:, 1:] == pytest.approx(x.astype(float).std(axes, keepdims=True)[:, 1:])
    assert (scale[:, 0] == 1).all()


def test_ssi_and_a_build_need_no_torch():
    modules = "tsabench_hub.learning.significance, tsabench_hub.registry.build.folder"
    code = f"import sys, {modules}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
