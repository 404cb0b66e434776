"""Selection: the rows that were cleared nearest to their CCT."""

import numpy as np
import pandas as pd

from tsabench_hub.learning.problem import NotApplicableError, Problem
from tsabench_hub.learning.pruning import top_rows


def fit(problem: Problem) -> pd.DataFrame:
    if problem.target != "margin_s":
        raise NotApplicableError("it needs labels that follow the CCT.")
    (margin_s,), _ = problem.arrays("margin_s")
    return problem.selection(lambda count: top_rows(-np.abs(margin_s), count))
