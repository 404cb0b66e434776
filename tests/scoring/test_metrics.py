from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from tsabench_hub import Task
from tsabench_hub.scoring.bootstrap import class_means, interval, times_beaten
from tsabench_hub.scoring.tasks.status import accuracy_by_band, status_metrics


@given(st.integers(0, 10**6), st.integers(4, 400), st.sampled_from([1, 2, 8]))
def test_status_metrics_agree_with_scikit_learn(seed, rows, decimals):
    random = np.random.default_rng(seed)
    labels = np.append([True, False], random.random(rows) < random.random())
    p = (0.3 * labels + 0.7 * random.random(len(labels))).round(decimals)
    called = p >= 0.5
    (_, false_alarms), (missed, _) = sk.confusion_matrix(labels, called, normalize="true")
    false_rates, recalls, _ = sk.roc_curve(labels, p, drop_intermediate=False)
    assert status_metrics(p, labels) == pytest.approx(
        {
            "balanced_accuracy": sk.balanced_accuracy_score(labels, called),
            "accuracy": sk.accuracy_score(labels, called),
            "precision": sk.precision_score(labels, called) if called.any() else None,
            "recall": sk.recall_score(labels, called),
            "missed_instability_rate": missed,
            "false_alarm_rate": false_alarms,
            "auroc": sk.roc_auc_score(labels, p),
            "brier": sk.brier_score_loss(labels, p),
            "false_alarms_at_99_recall": false_rates[recalls >= 0.99].min(),
        }
    )


@given(st.integers(0, 10**6))
def test_regression_metrics_agree_with_scikit_learn(seed):
    truth, predicted = np.random.default_rng(seed).normal(0.05, 0.05, (2, 100))
    manifest = SimpleNamespace(recipe={"small_signal": {"damping_limit": 0.05}})
    margin, damping = (Task.named(name)(manifest, "") for name in ("margin", "damping"))
    rows = {"margin_s": truth, "damping_ratio": truth, "cct_status": np.full(100, "ok")}
    error = sk.mean_absolute_error(truth, predicted)
    assert margin.row_scores(predicted, rows).mean() == pytest.approx(1000 * error)
    assert damping.row_scores(predicted, rows).mean() == pytest.approx(100 * error)
    assert margin.metrics(predicted, rows) == {
        "too_hopeful_rate": np.mean(predicted > truth + 0.02)
    }
    missed = 1 - sk.recall_score(truth < 0.05, predicted < 0.05)
    assert damping.metrics(predicted, rows) == pytest.approx({"wrongly_above_rate": missed})


def test_accuracy_by_band_leaves_out_rows_without_a_value():
    correct, values = np.array([True, False, True, False, False]), np.array([0, 4, 5, np.nan, 99])
    found = accuracy_by_band(correct, values, [0, 5, 20, 50], "ms")
    assert found == {"0 to 5 ms": 0.5, "5 to 20 ms": 1, "20 to 50 ms": None, "over 50 ms": 0}


def draw_test_set(random, models):
    """Rows of a group are right or wrong together, at a true balanced accuracy of 0.8."""
    groups = np.arange(200).repeat(4)
    labels = (random.random(800) < 0.4).astype(int)
    skill = random.beta(0.8, 0.2, 200)[groups]
    return [(random.random(800) < skill).astype(float) for _ in range(models)], labels, groups


def test_the_interval_covers_the_truth_about_95_percent_of_the_time():
    random, grouped, by_row = np.random.default_rng(0), [], []
    for _ in range(500):
        (correct,), labels, groups = draw_test_set(random, 1)
        for covered, units in ((grouped, groups), (by_row, np.arange(800))):
            low, high = interval(class_means(correct, labels, units, "draws"))
            covered.append(low <= 0.8 <= high)
    assert 0.925 <= np.mean(grouped) <= 0.975
    assert np.mean(by_row) < 0.85, "resampling rows instead of groups should be too sure"


def test_equal_models_are_rarely_separated_and_a_small_paired_gain_is():
    random, separated = np.random.default_rng(1), []
    for _ in range(400):
        both, labels, groups = draw_test_set(random, 2)
        a, b = (class_means(correct, labels, groups, "draws") for correct in both)
        separated.append(times_beaten(a, b[None]) + times_beaten(b, a[None]))
    assert np.mean(separated) <= 0.075
    better = both[0].copy()
    better[np.flatnonzero(better == 0)[::12]] = 1
    gain = class_means(better, labels, groups, "draws")
    assert interval(gain)[0] < interval(a)[1]
    assert (times_beaten(a, gain[None]), times_beaten(a, a[None])) == (1, 0)
