"""One threshold: on the spread of generator angles, or for a ringdown on how little it decays."""

import numpy as np
import torch
from sklearn.metrics import roc_curve
from torch import Tensor, nn

from tsabench_hub.learning.problem import Problem


class Rule(nn.Module):
    def __init__(self, problem: Problem) -> None:
        super().__init__()
        features, self.kind = problem.graph["features"], problem.kind
        at_machine = np.isin(features["index"], problem.graph["machines"]["bus"])
        self.angles = np.flatnonzero((features["quantity"] == "angle") & at_machine).tolist()
        self.threshold, self.width = 0.0, 1.0

    def measure(self, x: Tensor) -> Tensor:
        if self.kind == "state":
            return x[:, 0]
        if self.kind == "angles":
            early, late = (half.square().mean((1, 2)) for half in x.chunk(2, dim=2))
            return late / (early + late + 1e-20)
        angles = (x if x.ndim == 2 else x[..., -1])[:, self.angles]
        return angles.amax(1) - angles.amin(1)

    def forward(self, x: Tensor) -> Tensor:
        return ((self.measure(x) - self.threshold) / self.width).sigmoid()


def fit(problem: Problem) -> nn.Module:
    (x, labels), _ = problem.arrays("x", "label")
    rule = Rule(problem)
    values = rule.measure(torch.from_numpy(x)).numpy()
    false_alarms, recall, thresholds = roc_curve(labels, values)
    rule.threshold = float(thresholds[1:][np.argmax((recall - false_alarms)[1:])])
    rule.width = float(values.std() / 4)
    return rule
