"""The matrix pencil on all channels together. No training."""

import numpy as np

from tsabench_hub.learning.adapters import Predictor
from tsabench_hub.learning.outputs import from_damping
from tsabench_hub.learning.problem import Problem
from tsabench_hub.signals.ringdown import matrix_pencil, strongest_in
from tsabench_hub.support.arrays import Array, Floats


def fit(problem: Problem) -> Predictor:
    rule = problem.small_signal
    (known,), _ = problem.arrays("damping_ratio")

    def predict(x: Array) -> dict[str, Floats]:
        modes = [strongest_in(rule["band_hz"], matrix_pencil(row, 60)) for row in x.astype(float)]
        damping = np.array([mode.damping_ratio if mode else np.median(known) for mode in modes])
        return from_damping(damping.clip(known.min(), known.max()), rule["damping_limit"])

    return predict
