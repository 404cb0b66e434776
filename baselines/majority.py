"""The floor: always the training rows' share of unstable cases, and their median targets."""

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.learning.problem import Problem


class Constant(nn.Module):
    def __init__(self, values: dict[str, float]) -> None:
        super().__init__()
        self.values = values

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        return {name: torch.full_like(x.flatten(1)[:, 0], v) for name, v in self.values.items()}


def fit(problem: Problem) -> nn.Module:
    (labels,), _ = problem.arrays("label")
    values = {"p_unstable": float(labels.mean())}
    if problem.target:
        (targets,), _ = problem.arrays(problem.target)
        values[problem.target] = float(np.median(targets))
    return Constant(values)
