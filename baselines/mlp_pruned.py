"""The MLP of Zheng et al., on the half of the rows with the highest SSI."""

from torch import nn
from tsabench_baselines import mlp

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return mlp.fit(problem.pruned(0.5, "top"))
