"""The convolutional network of Zheng et al."""

from torch import nn

from tsabench_hub.learning.networks import cnn
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return problem.fit_classifier(cnn, epochs=40)
