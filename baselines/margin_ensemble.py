"""Ours: an ensemble that learns the margin to the CCT from the machines' view of the grid."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.learning.networks import Standardise
from tsabench_hub.learning.phasors import MachineView, sees_whole_grid, with_pmu_noise
from tsabench_hub.learning.problem import NotApplicableError, Problem
from tsabench_hub.learning.training import fit_network, outputs_of

NEAR_S = 0.02  # Margins are learned as asinh(margin / this), which stresses the boundary.
VECTOR_ERROR = 0.01


class Stacked(nn.Module):
    """A linear layer for each member."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(members, inputs, outputs) / (3 * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class Members(nn.Module):
    """Residual networks side by side: [row, member, (logit, margin, clearing time, CCT)]."""

    def __init__(self, features: np.ndarray, members: int, width: int, depth: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.first = Stacked(members, features.shape[1], width)
        self.gates = nn.ModuleList(Stacked(members, width, 2 * width) for _ in range(depth))
        self.mixes = nn.ModuleList(Stacked(members, width, width) for _ in range(depth))
        self.last = Stacked(members, width, 4)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(4 * torch.tanh(self.standardise(features) / 4))
        for gate, mix in zip(self.gates, self.mixes, strict=True):
            value, opening = gate(nn.functional.layer_norm(hidden, hidden.shape[-1:])).chunk(2, -1)
            hidden = hidden + mix(value * nn.functional.silu(opening))
        return self.last(hidden).transpose(0, 1)


class Vote(nn.Module):
    def forward(self, members: Tensor) -> dict[str, Tensor]:
        level = members[..., 1].mean(1).clamp(-5, 5)
        margin_s = NEAR_S * (level.exp() - (-level).exp()) / 2
        return {"p_unstable": members[..., 0].mean(1).sigmoid(), "margin_s": margin_s}


def loss(found: Tensor, targets: Tensor) -> Tensor:
    wanted = targets[:, None].expand_as(found)
    label = nn.functional.binary_cross_entropy_with_logits(found[..., 0], wanted[..., 0])
    errors = nn.functional.smooth_l1_loss(
        found[..., 1:], wanted[..., 1:], beta=0.05, reduction="none"
    )
    return 0.3 * label + errors[..., 0].mean() + 0.5 * errors[..., 1:].mean()


def error(found: Tensor, targets: Tensor) -> Tensor:
    return (found[..., 1].mean(1) - targets[:, 1]).abs().mean()


def fit(
    problem: Problem, members: int = 4, width: int = 128, depth: int = 3, **tuned: Any
) -> nn.Module:
    problem.require("snapshot", "series")
    if not sees_whole_grid(problem.graph):
        raise NotApplicableError("it needs a PMU at every bus.")
    splits = problem.arrays("x", "label", "margin_s", "clearing_time_s", "cct_s")
    view, prepared = MachineView(problem.graph, splits[0][0]), []
    for x, label, margin_s, clearing_s, cct_s in splits:
        # Each row is seen twice as it is, and twice with noise.
        clean = outputs_of(view, torch.from_numpy(x))
        noisy = (with_pmu_noise(x, problem.graph, VECTOR_ERROR, problem.seed + k) for k in (0, 1))
        features = torch.cat(
            [clean, clean, *(outputs_of(view, torch.from_numpy(n)) for n in noisy)]
        )
        targets = [
            label,
            np.arcsinh(margin_s / NEAR_S),
            10 * clearing_s - 3,
            3 * np.log(cct_s + 0.1) + 3,
        ]
        prepared.append((features.numpy(), np.tile(np.array(targets, np.float32).T, (4, 1))))
    train, validation = prepared
    options = {"epochs": 30, "batch_size": 256, "weight_decay": 0.1} | tuned
    network = Members(train[0], members, width, depth)
    network = fit_network(network, train, validation, loss, error, device=problem.device, **options)
    return nn.Sequential(view, network, Vote()).eval()
