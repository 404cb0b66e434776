"""Zheng et al., figure 6: the CNN's loss around its weights, with and without pruning."""

import itertools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.studies.findings import Finding, Outcome, clearly_above, spread, summary, verdict
from tsabench_hub.studies.lab import NARROW_CNN, Lab
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.plotting import figure

_RADIUS, _RING_POINTS = 0.5, 8


def losses_around(module: nn.Module, x: Array, labels: Array, offsets: Floats, seed: int) -> Floats:
    """The loss at [point, 2] along two random directions, scaled filter by filter (Li et al.)."""
    random, weights = torch.Generator().manual_seed(seed), dict(module.named_parameters())

    def direction(weight: Tensor) -> Tensor:
        if weight.ndim < 2:
            return torch.zeros_like(weight)
        drawn, axes = torch.randn(weight.shape, generator=random), tuple(range(1, weight.ndim))
        lengths = [
            torch.linalg.vector_norm(each, dim=axes, keepdim=True) for each in (weight, drawn)
        ]
        return drawn * lengths[0] / lengths[1]

    inputs, targets, found = torch.tensor(x), torch.tensor(labels), []
    with torch.no_grad():
        plane = {name: (direction(weight), direction(weight)) for name, weight in weights.items()}
        for a, b in offsets.tolist():
            moved = {name: weights[name] + a * u + b * v for name, (u, v) in plane.items()}
            logits = torch.func.functional_call(module, moved, (inputs,))
            found.append(nn.functional.cross_entropy(logits, targets).item())
    return np.array(found)


def landscape(lab: Lab, path: Path) -> Outcome:
    size, x, labels = lab.size, lab.train["x"], lab.train["label"]
    trained = {"all rows": lab.probes("CNN", False), "the top half": lab.top_half("CNN")}
    turns = np.linspace(0, 2 * np.pi, _RING_POINTS, endpoint=False)
    ring = np.vstack([[0, 0], _RADIUS * np.column_stack([np.cos(turns), np.sin(turns)])])
    line = np.linspace(-1, 1, size.landscape_points)
    plane, rises = np.array(list(itertools.product(line, line))), {}
    with figure(path, 1, 2, sharey=True) as panels:
        for axes, (name, probes) in zip(panels, trained.items(), strict=True):
            modules = [member[size.epochs] for member in probes.members]
            around = np.array([losses_around(m, x, labels, ring, k) for k, m in enumerate(modules)])
            rises[name] = around[:, 1:].mean(axis=1) - around[:, 0]
            surface = np.log10(losses_around(modules[0], x, labels, plane, 0)).reshape(
                len(line), -1
            )
            filled = axes.contourf(line, line, surface, np.linspace(-2, 2, 17), extend="both")
            axes.set(title=f"Trained on {name}", aspect="equal")
        panels[0].figure.colorbar(filled, label="log10 of the loss")
    whole, pruned = rises.values()
    finding = Finding(
        "The loss landscape is flatter after pruning half.",
        f"The loss rises by {spread(whole)} after training on all rows, and by {spread(pruned)} "
        "after training on the top half",
        verdict(clearly_above(whole, pruned)),
        f"It holds if the rise at a distance of {_RADIUS} is two standard errors lower.",
    )
    more = f"Both losses are over all training rows. {NARROW_CNN}"
    return Outcome(lab.method(more), [finding], [summary(v, rows=k) for k, v in rises.items()])
