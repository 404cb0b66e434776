"""Ours: an ensemble that learns the margin to the CCT from the machines' view of the grid."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.learning.networks import Standardise
from tsabench_hub.learning.phasors import MachineView, by_frame, sees_whole_grid, with_pmu_noise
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
    """Residual networks side by side: [row, member, (margin, clearing time, CCT)]."""

    def __init__(self, features: np.ndarray, members: int, width: int, depth: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.first = Stacked(members, features.shape[1], width)
        self.gates = nn.ModuleList(Stacked(members, width, 2 * width) for _ in range(depth))
        self.mixes = nn.ModuleList(Stacked(members, width, width) for _ in range(depth))
        self.last = Stacked(members, width, 3)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(4 * torch.tanh(self.standardise(features) / 4))
        for gate, mix in zip(self.gates, self.mixes, strict=True):
            value, opening = gate(nn.functional.layer_norm(hidden, hidden.shape[-1:])).chunk(2, -1)
            hidden = hidden + mix(value * nn.functional.silu(opening))
        return self.last(hidden).transpose(0, 1)


class Inputs(nn.Module):
    """The machines' view, beside the frames on either side of the fault as they are."""

    def __init__(self, problem: Problem, x: np.ndarray) -> None:
        super().__init__()
        self.view = MachineView(problem.graph, x)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.view(x), by_frame(x)[:, :2].flatten(1)], 1)


class Vote(nn.Module):
    """The members' mean margin, and a probability that falls as it rises."""

    def __init__(self, sharpness: float) -> None:
        super().__init__()
        self.sharpness = sharpness

    def forward(self, members: Tensor) -> dict[str, Tensor]:
        level = members[..., 0].mean(1).clamp(-5, 5)
        margin_s = NEAR_S * (level.exp() - (-level).exp()) / 2
        return {"p_unstable": (-self.sharpness * level).sigmoid(), "margin_s": margin_s}


def loss(found: Tensor, targets: Tensor, _: Tensor) -> Tensor:
    wanted = targets[:, None].expand_as(found)
    errors = nn.functional.smooth_l1_loss(found, wanted, beta=0.05, reduction="none")
    return errors[..., 0].mean() + 0.5 * errors[..., 1:].mean()


def error(found: Tensor, targets: Tensor, _: Tensor) -> Tensor:
    return (found[..., 0].mean(1) - targets[:, 0]).abs().mean()


def fit(
    problem: Problem, members: int = 4, width: int = 96, depth: int = 3, **tuned: Any
) -> nn.Module:
    problem.require("snapshot", "series")
    if not sees_whole_grid(problem.graph):
        raise NotApplicableError("it needs a PMU at every bus.")
    splits = problem.arrays("x", "label", "margin_s", "clearing_time_s", "cct_s")
    inputs, prepared = Inputs(problem, splits[0][0]), []
    for x, label, margin_s, clearing_s, cct_s in splits:
        noisy = with_pmu_noise(x, problem.graph, VECTOR_ERROR, problem.seed)
        features = torch.cat([outputs_of(inputs, torch.from_numpy(rows)) for rows in (x, noisy)])
        targets = np.c_[np.arcsinh(margin_s / NEAR_S), 10 * clearing_s, 3 * np.log(cct_s + 0.1)]
        prepared.append((features.numpy(), np.tile(np.float32(targets), (2, 1)), np.tile(label, 2)))
    train, validation = prepared
    options: dict[str, Any] = {
        "epochs": 70,
        "batch_size": 256,
        "learning_rate": 1e-2,
        "weight_decay": 0.1,
    } | tuned
    network = Members(train[0], members, width, depth)
    fit_network(network, train, validation, loss, error, device=problem.device, **options)
    held = outputs_of(network, torch.from_numpy(validation[0]))

    def brier(vote: Vote) -> float:
        return float(np.mean((vote(held)["p_unstable"].numpy() - validation[2]) ** 2))

    return nn.Sequential(
        inputs, network, min(map(Vote, np.geomspace(1, 40, 20).tolist()), key=brier)
    ).eval()
