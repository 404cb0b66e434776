"""Tunes the networks of Zheng et al. on `validation`: `python -m benchmarks.tuning`."""

import functools
import itertools
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import click
import torch

from tsabench_hub.learning import networks
from tsabench_hub.learning.training import brier, class_weights, outputs_of
from tsabench_hub.registry.locating import locate
from tsabench_hub.scoring.baselines import problem_of

NETWORKS: dict[str, tuple[Any, str, list[Any], int]] = {
    "mlp": (networks.mlp, "widths", [(128, 64), (256, 128)], 100),
    "cnn": (networks.cnn, "width", [32, 64], 50),
    "lstm": (networks.Lstm, "width", [96, 192], 50),
}
LEARNING_RATES = (1e-3, 5e-3)
WEIGHT_DECAYS = (0.01, 0.1, 0.5)


def trial(dataset: str, config: str, name: str, size: Any, rate: float, decay: float) -> str:
    """One setting's balanced Brier score on `validation`, as a line of JSON."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    make, keyword, _, epochs = NETWORKS[name]
    problem = problem_of(locate(dataset), config, 0, "auto")
    options = {"epochs": epochs, "batch_size": 256, "learning_rate": rate, "weight_decay": decay}
    model = problem.fit_classifier(functools.partial(make, **{keyword: size}), **options)
    x, y = problem.arrays("x", "label")[1]
    targets = torch.tensor(y), torch.tensor(class_weights(y))
    error = brier(outputs_of(model, torch.tensor(x)), *targets).item()
    return json.dumps({"config": config, "network": name, keyword: size, **options, "brier": error})


@click.command()
@click.option("--dataset", default="tsa-ieee39")
@click.option("--processes", default=2)
def main(dataset: str, processes: int) -> None:
    """Print every setting's error."""
    locate(dataset)
    settings = [
        (dataset, config, name, *setting)
        for config in ("snapshot", "series")
        for name, (_, _, sizes, _) in NETWORKS.items()
        for setting in itertools.product(sizes, LEARNING_RATES, WEIGHT_DECAYS)
    ]
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for line in pool.map(trial, *zip(*settings, strict=True)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
