"""The multilayer perceptron of Zheng et al."""

from torch import nn

from tsabench_hub.learning.networks import mlp
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return problem.fit_classifier(mlp, epochs=100)
