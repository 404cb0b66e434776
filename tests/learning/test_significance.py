import math

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tsabench_hub import TsabenchError, prune, sample_significance, stability_score
from tsabench_hub.learning.significance import error_norm


def test_ssi_is_the_mean_error_norm_and_never_zero():
    random = np.random.default_rng(0)
    logits, labels = random.normal(0, 3, (4, 50)), random.integers(2, size=50)
    p = torch.tensor(np.stack([0 * logits, logits], -1)).softmax(-1).numpy()
    assert error_norm(logits, labels) == pytest.approx(
        np.linalg.norm(p - np.eye(2)[labels], axis=2).mean(0)
    )
    sure = error_norm(np.array([[50.0, 200.0]]), np.ones(2))
    assert np.log(sure / math.sqrt(2)) == pytest.approx([-50, -200])


def test_ssi_finds_the_boundary_and_flipped_labels_on_any_number_of_workers():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    labels = (x[:, 0] > 0).astype(int)
    labels[:50] ^= 1
    one, two = (sample_significance(x, labels, epoch=20, workers=workers) for workers in (1, 2))
    np.testing.assert_array_equal(one.ssi, two.ssi)
    assert (np.argsort(-one.ssi_early)[:50] < 50).mean() > 0.8
    assert pd.Series(one.ssi[50:]).corr(pd.Series(abs(x[50:, 0])), "spearman") < -0.9
    assert (np.sign(one.stability_score) == -np.sign(x[:, 0])).mean() > 0.95


def test_the_stability_score_follows_equations_13_and_14():
    p_unstable, ssi = [0.1, 0.9, 0.2, 0.8], np.array([0, 0.001, 0.1, 1]) + 0.2
    assert stability_score(p_unstable, ssi) == pytest.approx([4, -3, 1, 0])
    assert stability_score([0.1, 0.9], [0.1, 1.4], training_ssi=ssi) == pytest.approx([4, 0])


def test_a_new_sample_is_scored_from_its_probability_alone():
    assert [stability_score(p) for p in (0.005, 0.5, 0.95)] == pytest.approx([2, 0, -1])
    assert np.isfinite(stability_score([0, 1])).all()


@given(st.integers(0, 99), st.floats(0.01, 1))
def test_pruning_keeps_its_share_and_drops_misjudged_rows_first(seed, keep):
    rows = pd.DataFrame({"ssi_early": math.sqrt(2) * np.random.default_rng(seed).random(300) ** 4})
    kept, misjudged = prune(rows, keep), rows["ssi_early"] > math.sqrt(2) / 2
    assert len(kept) == round(300 * keep)
    assert kept.index.is_monotonic_increasing
    assert kept.index.is_unique
    assert misjudged[kept.index].sum() == max(0, len(kept) - (~misjudged).sum())


def test_pruning_spreads_over_the_strata_or_takes_the_top():
    ssi = np.append(np.zeros(951), np.linspace(0.02, 0.7, 49))
    rows = datasets.Dataset.from_dict({"ssi_early": ssi, "ssi": ssi[::-1], "k": range(1000)})
    assert sum(k > 950 for k in prune(rows, 0.06)["k"]) == 49
    assert list(prune(rows, 0.01, method="top")["k"]) == list(range(10))
    for wrong, message in (({"keep": 50}, "at most 1"), ({"method": "topk"}, "Did you mean 'top'")):
        with pytest.raises(TsabenchError, match=message):
            prune(rows, **wrong)
    with pytest.raises(TsabenchError, match="one split"):
        prune(datasets.DatasetDict(train=rows))
