"""The CNN of Zheng et al., on the half of the rows with the highest SSI."""

from torch import nn
from tsabench_baselines import cnn

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return cnn.fit(problem.pruned(0.5, "top"))
