"""The convolutional network of Zheng et al."""

from torch import nn

from tsabench_hub.learning.networks import cnn
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    if problem.kind in ("snapshot", "state"):
        return problem.fit_classifier(cnn, epochs=30, weight_decay=0.2)
    return problem.fit_classifier(cnn, epochs=40)
