"""The LSTM of Zheng et al., on the half of the rows with the highest SSI."""

from torch import nn
from tsabench_baselines import lstm

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return lstm.fit(problem.pruned(0.5, "top"))
