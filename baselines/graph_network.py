"""Message passing over the grid's graph, with flows on the branches, in plain torch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.learning.networks import Standardise, dense_layers
from tsabench_hub.learning.phasors import by_frame, sees_whole_grid, sizes
from tsabench_hub.learning.problem import NotApplicableError, Problem

WIDTH, ROUNDS = 24, 3


class GraphNetwork(nn.Module):
    ends: Tensor
    gather: Tensor
    lines: Tensor

    def __init__(self, graph: dict[str, Any], x: np.ndarray) -> None:
        super().__init__()
        branches, frames, self.sizes = (
            graph["branches"],
            by_frame(torch.tensor(x[:1])).shape[1],
            sizes(graph),
        )
        ends = torch.eye(self.sizes[0])[np.array([branches["from_bus"], branches["to_bus"]])]
        self.register_buffer("ends", ends[0] - ends[1])
        self.register_buffer("gather", (ends[0] + ends[1]).T.contiguous())
        lines = np.c_[np.log(abs(branches["x_pu"]) + 1e-4) + 4, branches["b_pu"]]
        self.register_buffer("lines", torch.tensor(lines, dtype=torch.float32))
        self.standardise = Standardise(x)
        self.identity = nn.Parameter(0.1 * torch.randn(self.sizes[0], WIDTH))
        self.bus, self.branch, self.line = (
            nn.Linear(n, WIDTH) for n in (2 * frames, 2 * frames, 2)
        )
        self.messages = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(ROUNDS))
        self.updates = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in range(ROUNDS))
        self.head = nn.Sequential(*dense_layers([2 * WIDTH, 64, 2]))

    def forward(self, x: Tensor) -> Tensor:
        closed = (by_frame(x)[:, -1].split(self.sizes, 1)[2] != 0).float()[..., None]
        v, angle, p, q = by_frame(self.standardise(x)).transpose(1, 2).split(self.sizes, 1)
        buses = self.bus(torch.cat([v, angle], 2)) + self.identity
        branches = self.branch(torch.cat([p, q], 2)) + self.line(self.lines)
        for message, update in zip(self.messages, self.updates, strict=True):
            along = closed * (self.ends @ message(buses) + branches).relu()
            buses = buses + update(torch.cat([buses, self.gather @ along], 2)).relu()
        return self.head(torch.cat([buses.mean(1), buses.amax(1)], 1))


def fit(problem: Problem) -> nn.Module:
    problem.require("snapshot", "series")
    if not sees_whole_grid(problem.graph):
        raise NotApplicableError("it needs a PMU at every bus.")
    return problem.fit_classifier(
        lambda x: GraphNetwork(problem.graph, x), epochs=40, learning_rate=5e-3
    )
