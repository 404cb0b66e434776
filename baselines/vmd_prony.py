"""The labelling method of Bogodorova et al.: Prony on the strongest VMD mode. No training."""

import numpy as np

from tsabench_hub import augment
from tsabench_hub.learning.adapters import Predictor
from tsabench_hub.learning.outputs import from_damping
from tsabench_hub.learning.problem import Problem
from tsabench_hub.signals.ringdown import papers_mode
from tsabench_hub.support.arrays import Array, Floats


def fit(problem: Problem) -> Predictor:
    rule = problem.small_signal
    (known,), _ = problem.arrays("damping_ratio")

    def predict(x: Array) -> dict[str, Floats]:
        strongest = augment(x, workers=1).strongest_mode
        modes = [papers_mode(row, 60, rule["critical_hz"]) for row in strongest]
        damping = np.array([mode.damping_ratio if mode else np.median(known) for mode in modes])
        return from_damping(damping.clip(known.min(), known.max()), rule["damping_limit"])

    return predict
