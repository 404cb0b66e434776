"""The LSTM of Zheng et al."""

from torch import nn

from tsabench_hub.learning.networks import Lstm
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    epochs = 100 if problem.kind in ("snapshot", "state") else 25
    return problem.fit_classifier(Lstm, epochs=epochs, learning_rate=1e-2, weight_decay=0.2)
