"""Selection: the rows that probes forget most often (Toneva et al., 2019)."""

import numpy as np
import pandas as pd

from tsabench_hub.learning.probes import train_probes
from tsabench_hub.learning.problem import Problem
from tsabench_hub.learning.pruning import top_rows

PROBES, EPOCHS = 5, range(1, 51)


def fit(problem: Problem) -> pd.DataFrame:
    (x, labels), _ = problem.arrays("x", "label")
    probes = train_probes(x, labels, PROBES, EPOCHS, problem.seed, workers=1)
    right = np.array([(probes.logits(x, epoch) > 0) == labels for epoch in EPOCHS])
    forgotten = (right[:-1] & ~right[1:]).sum(axis=0)
    # A row that is never learned counts as always forgotten. Ties fall at random.
    times = np.where(right.any(axis=0), forgotten, len(EPOCHS)).sum(axis=0)
    ranked = times + np.random.default_rng(problem.seed).random(len(x))
    return problem.selection(lambda count: top_rows(ranked, count))
