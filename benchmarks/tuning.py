"""Tunes the networks of Zheng et al. on `validation`: `python -m benchmarks.tuning`."""

import functools
import itertools
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import click
import torch

from tsabench_hub.learning import networks
from tsabench_hub.learning.training import brier, class_weights, outputs_of
from tsabench_hub.registry.locator import locate
from tsabench_hub.scoring.baselines import problem_of

# Each network's maker, the name of its size, two sizes, and its epochs by config.
NETWORKS: dict[str, tuple[Any, str, list[Any], dict[str, int]]] = {
    "cnn": (networks.cnn, "width", [32, 64], {"snapshot": 30, "series": 40}),
    "lstm": (networks.Lstm, "width", [64, 128], {"snapshot": 100, "series": 25}),
    "mlp": (networks.mlp, "widths", [(128, 64), (256, 128)], {"snapshot": 100, "series": 40}),
}


def search(dataset: str, config: str, name: str) -> None:
    """Change one setting at a time, and keep each change that lowers the balanced Brier score."""
    torch.set_num_threads(1)
    make, keyword, sizes, epochs = NETWORKS[name]
    problem = problem_of(locate(dataset), config, 0, "auto")
    x, y = problem.arrays("x", "label")[1]
    best, lowest = {keyword: sizes[0], "learning_rate": 3e-3, "weight_decay": 0.01}, math.inf
    changes = [{}, {"weight_decay": 0.2}, {"learning_rate": 1e-2}, {"learning_rate": 1e-3}]
    for change in [*changes, {keyword: sizes[1]}]:
        options = best | change
        torch.manual_seed(0)
        sized = functools.partial(make, **{keyword: options.pop(keyword)})
        model = problem.fit_classifier(sized, epochs=epochs[config], **options)
        logits = outputs_of(model, torch.tensor(x))
        error = brier(logits, torch.tensor(y), torch.tensor(class_weights(y))).item()
        print(f"{config} {name} {best | change}: {error:.5f}", flush=True)
        if error < lowest:
            best, lowest = best | change, error
    print(f"{config} {name} is best with {best}", flush=True)


@click.command()
@click.option("--dataset", default="tsa-ieee39")
@click.option("--processes", default=2)
def main(dataset: str, processes: int) -> None:
    """Print every setting's error."""
    locate(dataset)
    searches = itertools.product([dataset], ("snapshot", "series"), NETWORKS)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(search, *zip(*searches, strict=True)))


if __name__ == "__main__":
    main()
