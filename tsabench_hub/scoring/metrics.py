"""Each task's metrics on one split. A rate with nothing to count is None."""

from itertools import pairwise

import numpy as np

from tsabench_hub.support.arrays import Array, Bools, Floats

Metrics = dict[str, float | None]
THRESHOLD = 0.5
_HIGH_RECALL = 0.99
_TOO_HOPEFUL_S = 0.02


def share(flags: Array) -> float | None:
    """The mean, or None of no rows."""
    return float(flags.mean()) if len(flags) else None


def mean_of(runs: list[Metrics]) -> Metrics:
    """Each metric's mean over the runs that have it."""
    known = {key: [run[key] for run in runs if run[key] is not None] for key in runs[0]}
    return {key: share(np.array(values)) for key, values in known.items()}


def status_metrics(p_unstable: Floats, unstable: Bools) -> Metrics:
    """Unstable is the positive class."""
    called = p_unstable >= THRESHOLD
    positives, negatives = p_unstable[unstable], np.sort(p_unstable[~unstable])
    recalls = [r for r in (share(called[unstable]), share(~called[~unstable])) if r is not None]
    auroc = false_alarms = None
    if len(positives) and len(negatives):
        below = sum(
            np.searchsorted(negatives, positives, side).mean() for side in ("left", "right")
        )
        auroc = float(below / 2 / len(negatives))
        needed = int(np.ceil(_HIGH_RECALL * len(positives) - 1e-9))
        false_alarms = share(negatives >= np.sort(positives)[-needed])
    return {
        "balanced_accuracy": float(np.mean(recalls)),
        "accuracy": share(called == unstable),
        "precision": share(unstable[called]),
        "recall": share(called[unstable]),
        "missed_instability_rate": share(~called[unstable]),
        "false_alarm_rate": share(called[~unstable]),
        "auroc": auroc,
        "brier": share((p_unstable - unstable) ** 2),
        "false_alarms_at_99_recall": false_alarms,
    }


def margin_metrics(predicted_s: Floats, margin_s: Floats) -> Metrics:
    """On the rows whose CCT is known."""
    excess = predicted_s - margin_s
    return {
        "mae_ms": share(1000 * np.abs(excess)),
        "too_hopeful_rate": share(excess > _TOO_HOPEFUL_S),
    }


def damping_metrics(predicted: Floats, damping: Floats, limit: float) -> Metrics:
    """`wrongly_above_rate` is the share of poorly damped rows that are said to meet the limit."""
    return {
        "mae_points": share(100 * np.abs(predicted - damping)),
        "wrongly_above_rate": share(predicted[damping < limit] >= limit),
    }


def accuracy_by_band(correct: Bools, values: Floats, edges: list[float], unit: str) -> Metrics:
    """Accuracy among the rows whose value lies between each two edges, and above the last."""
    names = [f"{low:g} to {high:g}" for low, high in pairwise(edges)] + [f"over {edges[-1]:g}"]
    band = np.where(np.isfinite(values), np.digitize(values, edges[1:]), -1)
    return {f"{name} {unit}".strip(): share(correct[band == k]) for k, name in enumerate(names)}
