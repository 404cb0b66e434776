"""The training loop that baselines share."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from tsabench_hub.support.arrays import Array
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.progress import progress

Loss = Callable[..., Tensor]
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
    loss: Loss,
    error: Loss,
    *,
    epochs: int,
    device: str = "auto",
    batch_size: int = 128,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.01,
) -> nn.Module:
    """Train on (x, targets...) by AdamW, with a warm-up and a cosine decay.

    Returns the epoch of least `error` on `validation`, on the CPU and in evaluation mode.
    Randomness comes from torch's global seed.
    """
    where = choose_device(device)
    (x, *targets), (x_held, *held) = (
        [torch.from_numpy(np.require(array, requirements="W")).to(where) for array in arrays]
        for arrays in (train, validation)
    )
    network.to(where)
    optimiser = torch.optim.AdamW(
        network.parameters(), learning_rate, weight_decay=weight_decay, fused=True
    )
    steps = epochs * math.ceil(len(x) / batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda k: _warm_cosine(k / steps))
    best, lowest = None, math.inf
    with progress(f"Training on {where.type}", epochs) as advance:
        for _ in range(epochs):
            network.train()
            for batch in torch.randperm(len(x)).to(where).split(batch_size):
                optimiser.zero_grad()
                loss(network(x[batch]), *(target[batch] for target in targets)).backward()
                optimiser.step()
                schedule.step()
            if (found := error(outputs_of(network, x_held), *held).item()) < lowest:
                best, lowest = copy.deepcopy(network.state_dict()), found
            advance()
    if best is None:
        raise TsabenchError("Training diverged: the validation error was never a number.")
    network.load_state_dict(best)
    return network.cpu().eval()


def class_weights(labels: Array) -> Array:
    """A weight for each row, so that both classes count the same, as they do in the score."""
    return (len(labels) / 2 / np.bincount(labels)[labels]).astype(np.float32)


def cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The weighted loss of two class logits."""
    return (nn.functional.cross_entropy(logits, labels, reduction="none") * weights).mean()


def brier(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The error by which epochs are chosen. Cross-entropy rises while accuracy still improves."""
    return ((logits.softmax(1)[:, 1] - labels).square() * weights).mean()


def _warm_cosine(share: float) -> float:
    return min(0.1 + 18 * share, 1.0) * (1 + math.cos(math.pi * share)) / 2
