"""Gradient-boosted trees."""

from sklearn.ensemble import HistGradientBoostingClassifier

from tsabench_hub.learning.problem import Problem


def fit(problem: Problem) -> HistGradientBoostingClassifier:
    (x, y), (x_held, y_held) = problem.arrays("x", "label")
    x, x_held = x.reshape(len(x), -1), x_held.reshape(len(x_held), -1)
    model = HistGradientBoostingClassifier(
        max_iter=600,
        max_features=min(1.0, 40 / x.shape[1]),
        max_bins=127,
        class_weight="balanced",
        early_stopping=True,
        n_iter_no_change=30,
        random_state=problem.seed,
    )
    return model.fit(x, y, X_val=x_held, y_val=y_held)
