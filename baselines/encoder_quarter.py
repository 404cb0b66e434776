"""The Encoder of Bogodorova et al., at a quarter of its width."""

import functools

from torch import nn

from tsabench_hub.learning.networks import Encoder
from tsabench_hub.learning.problem import Problem


def fit(problem: Problem, epochs: int = 16) -> nn.Module:
    problem.require("angles")
    # The paper's learning rate of 1e-5 would need many times more epochs.
    quarter = functools.partial(Encoder, width=32)
    return problem.fit_classifier(quarter, epochs=epochs, batch_size=32, learning_rate=1e-3)
