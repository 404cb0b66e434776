"""The multilayer perceptron of Zheng et al."""

from functools import partial

from torch import nn

from tsabench_hub.learning.networks import mlp
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    network = partial(mlp, widths=(256, 128))
    if problem.kind in ("snapshot", "state"):
        return problem.fit_classifier(network, epochs=100, learning_rate=1e-2, weight_decay=0.2)
    return problem.fit_classifier(network, epochs=40)
