"""Selection: rows drawn at random."""

import numpy as np
import pandas as pd

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> pd.DataFrame:
    order = np.random.default_rng(problem.seed).permutation(len(problem.train))
    return problem.selection(lambda count: order[:count])
