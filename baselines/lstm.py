"""The LSTM of Zheng et al."""

from torch import nn

from tsabench_hub.learning.networks import Lstm
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return problem.fit_classifier(Lstm, epochs=40)
