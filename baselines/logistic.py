"""Logistic regression on standardised inputs."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> Pipeline:
    (x, y), (x_held, y_held) = problem.arrays("x", "label")
    x, x_held = x.reshape(len(x), -1), x_held.reshape(len(x_held), -1)
    models = [
        make_pipeline(
            StandardScaler(), LogisticRegression(C=c, class_weight="balanced", max_iter=300)
        )
        for c in (0.01, 0.1, 1, 10)
    ]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return max(
            models, key=lambda m: balanced_accuracy_score(y_held, m.fit(x, y).predict(x_held))
        )
