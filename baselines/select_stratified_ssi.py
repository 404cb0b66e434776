"""Selection: rows spread evenly over early SSI, as `prune` does by default."""

import pandas as pd

from tsabench_hub.learning.problem import Problem
from tsabench_hub.learning.pruning import stratified_rows


def fit(problem: Problem) -> pd.DataFrame:
    (ssi_early,), _ = problem.arrays("ssi_early")
    return problem.selection(lambda count: stratified_rows(ssi_early, count, problem.seed))
