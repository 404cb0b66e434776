"""The quarter-width Encoder, on the rows and their VMD twins, for the same number of steps."""

from torch import nn
from tsabench_baselines import encoder_quarter

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> nn.Module:
    return encoder_quarter.fit(problem.augmented(), epochs=8)
