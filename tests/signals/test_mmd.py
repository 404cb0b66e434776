import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel

from tsabench_hub import TsabenchError, mmd_test


def signals(random, count):
    return np.sin(random.uniform(0.05, 0.1, (count, 1)) * np.arange(40))


def test_the_statistics_agree_with_whole_kernel_matrices():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(1100, 6)), random.normal(0.1, 1.2, (700, 6))
    found, sigma = mmd_test(x, y, permutations=9), np.median(pdist(np.vstack([x, y]))) / np.sqrt(2)
    xx, yy, xy = (rbf_kernel(a, b, gamma=0.5 / sigma**2) for a, b in ((x, x), (y, y), (x, y)))
    apart = [kernel[~np.eye(len(kernel), dtype=bool)].mean() for kernel in (xx, yy)]
    assert found.sigma == pytest.approx(sigma)
    assert found.mmd == pytest.approx(np.sqrt(xx.mean() + yy.mean() - 2 * xy.mean()))
    assert found.mmd_squared_unbiased == pytest.approx(sum(apart) - 2 * xy.mean())
    assert (found.rademacher_bound, found.hoeffding_bound) == pytest.approx(
        (0.18429, 0.26168), abs=1e-5
    )
    assert found.p_value == 0.1


@pytest.mark.parametrize("paired", [True, False])
def test_two_noise_draws_are_rejected_about_once_in_twenty(paired):
    random, rejections = np.random.default_rng(1), []
    for seed in range(600):
        clean = signals(random, 30 if paired else 1)
        x, y = clean + 0.2 * random.normal(size=(2, 30, 40))
        rejections.append(
            mmd_test(x, y, paired=paired, permutations=39, seed=seed).rejected["permutation"]
        )
    assert 0.03 < np.mean(rejections) < 0.07


def test_random_signals_are_rejected_against_real_ones_by_every_verdict():
    random = np.random.default_rng(2)
    found = mmd_test(signals(random, 1500), random.normal(size=(1500, 40)), permutations=99)
    assert found.rejected == {"rademacher": True, "hoeffding": True, "permutation": True}


def test_only_the_paired_test_sees_a_small_systematic_change():
    x = signals(np.random.default_rng(3), 200)
    assert mmd_test(x, 0.99 * x, paired=True).p_value == 0.001
    assert not any(mmd_test(x, 0.99 * x).rejected.values())
    assert mmd_test(x, x, paired=True).p_value == 1


def test_samples_of_different_signals_are_refused():
    with pytest.raises(TsabenchError, match="shapes do not match"):
        mmd_test(np.zeros((5, 3)), np.zeros((5, 4)))
