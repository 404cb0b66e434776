"""SSI beside ten ordinary PyTorch runs: `python -m benchmarks.significance`."""

import numpy as np
import torch
from scipy.stats import spearmanr
from torch.utils.data import DataLoader, TensorDataset

import tsabench_hub as tsa
from benchmarks.peers import report, seconds
from tsabench_hub.learning.networks import mlp
from tsabench_hub.learning.perceptron import BATCH_SIZE
from tsabench_hub.learning.significance import EPOCH, PROBES, error_norm
from tsabench_hub.registry.locator import locate
from tsabench_hub.support.arrays import Array, Floats

ROWS, ROUNDS = 4000, 2


def ordinary_ssi(x: Array, labels: Array, first_seed: int) -> Floats:
    """The same network and batch, trained in turn with a DataLoader and Adam."""
    inputs, logits = torch.tensor(x), []
    for seed in range(first_seed, first_seed + PROBES):
        torch.manual_seed(seed)
        network = mlp(x)
        optimiser = torch.optim.Adam(network.parameters())
        loader = DataLoader(TensorDataset(inputs, torch.tensor(labels)), BATCH_SIZE, shuffle=True)
        for _ in range(EPOCH):
            for batch, targets in loader:
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(network(batch), targets).backward()
                optimiser.step()
        logits.append(network(inputs).detach().diff()[:, 0].double().numpy())
    return error_norm(np.array(logits), labels)


def main() -> None:
    """Each side runs twice with other seeds, which gives the spread between seeds."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # As ours does, so that the peer is not slowed by denormals.
    x, labels = locate("tsa-ieee39-mini").contents.read("train", ["x", "label"], most=ROWS).values()
    ours: list[Floats] = []
    theirs: list[Floats] = []

    def run_ours() -> None:
        ours.append(tsa.sample_significance(x, labels, seed=len(ours), workers=1).ssi)

    def run_theirs() -> None:
        theirs.append(ordinary_ssi(x, labels, PROBES * len(theirs)))

    tsa.sample_significance(x, labels, probes=1, epoch=1, early_epoch=1)  # This compiles.
    ours_s, theirs_s = np.mean([(seconds(run_ours), seconds(run_theirs)) for _ in range(ROUNDS)], 0)
    report(f"SSI of {ROWS:,} rows", ours_s, "ten PyTorch runs", theirs_s, 7)
    ranks = spearmanr([*ours, *theirs], axis=1).statistic
    across, within = ranks[:ROUNDS, ROUNDS:].mean(), (ranks[0, 1], ranks[2, 3])
    print(f"Spearman: {across:.4f} across; between seeds {within[0]:.4f} and {within[1]:.4f}")
    assert 1 - across <= 1.5 * (1 - min(within))


if __name__ == "__main__":
    main()
