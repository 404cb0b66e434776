"""Selection: the rows with the highest SSI, as Zheng et al. prune."""

import pandas as pd

from tsabench_hub.learning.problem import Problem
from tsabench_hub.learning.pruning import top_rows


def fit(problem: Problem) -> pd.DataFrame:
    (ssi,), _ = problem.arrays("ssi")
    return problem.selection(lambda count: top_rows(ssi, count))
