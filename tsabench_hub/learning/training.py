"""The training loop that baselines share."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.arrays import Array
from tsabench_hub.errors import TsabenchError
from tsabench_hub.progress import progress

_ROWS_AT_ONCE = 1024


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for `auto` a GPU if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    offered = ["cpu"]
    if accelerator:
        count = torch.accelerator.device_count()
        offered += [accelerator.type, *(f"{accelerator.type}:{k}" for k in range(count))]
    if name.lower() not in offered:
        raise TsabenchError(f"There is no device '{name}' here. Choose auto, {', '.join(offered)}.")
    return torch.device(name.lower())


def outputs_of(network: nn.Module, x: Tensor) -> Tensor:
    """The network's outputs in evaluation mode, in batches."""
    network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in x.split(_ROWS_AT_ONCE)])


def fit_network(
    network: nn.Module,
    train: tuple[Array, ...],
    validation: tuple[Array, ...],
    *,
    epochs: int,
    device: str = "auto",
    batch_size: int = 128,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.01,
    annealed: bool = True,
    loss: Callable[..., Tensor] = nn.functional.cross_entropy,
) -> nn.Module:
    """Train with AdamW on (x, targets...), and return the epoch that is best on `validation`.

    Randomness comes from torch's global seed. The result is on the CPU, in evaluation mode.
    """
    where = choose_device(device)
    x, *targets = (torch.from_numpy(np.require(a, requirements="W")).to(where) for a in train)
    x_held, *held = (torch.tensor(array, device=where) for array in validation)
    network.to(where)
    optimiser = torch.optim.AdamW(
        network.parameters(), learning_rate, weight_decay=weight_decay, fused=True
    )
    steps = max(epochs * math.ceil(len(x) / batch_size), 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _warm_cosine(step / steps) if annealed else 1.0
    )
    best, lowest = None, math.inf
    with progress(f"Training on {where.type}", epochs) as advance:
        for _ in range(epochs):
            network.train()
            for batch in torch.randperm(len(x)).to(where).split(batch_size):
                optimiser.zero_grad()
                loss(network(x[batch]), *(target[batch] for target in targets)).backward()
                optimiser.step()
                schedule.step()
            outputs = outputs_of(network, x_held)
            error = loss(outputs, *held).item()
            if loss is nn.functional.cross_entropy and math.isfinite(error):
                # Cross-entropy rises with confidence long before accuracy stops improving.
                error = (outputs.softmax(1)[:, 1] - held[0]).square().mean().item()
            if error < lowest:
                best, lowest = copy.deepcopy(network.state_dict()), error
            advance()
    if best is None:
        raise TsabenchError("Training diverged: the validation loss was never a number.")
    network.load_state_dict(best)
    return network.cpu().eval()


def _warm_cosine(share: float) -> float:
    return min(0.1 + 18 * share, 1.0) * (1 + math.cos(math.pi * share)) / 2
