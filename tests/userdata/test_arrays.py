import numpy as np
import pytest

import tsabench_hub as tsa

PLAIN = np.random.default_rng(0).uniform(0.1, 0.9, (30, 8))
MASKED = np.ma.masked_array(PLAIN, np.arange(240).reshape(30, 8) == 10)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tsa.vmd(MASKED),
        lambda: tsa.vmd([list(MASKED)]),
        lambda: tsa.augment(MASKED),
        lambda: tsa.augment(PLAIN, MASKED[:, 2]),
        lambda: tsa.mmd_test(PLAIN, MASKED),
        lambda: tsa.sample_significance(MASKED, np.arange(30) % 2, epoch=1, early_epoch=1),
        lambda: tsa.stability_score(MASKED[1]),
    ],
)
def test_masked_values_are_refused_as_nan_is(call):
    with pytest.raises(tsa.TsabenchError, match=r"masked|probabilities"):
        call()


def test_a_masked_array_that_hides_nothing_is_used():
    np.testing.assert_array_equal(tsa.vmd(MASKED[2:]).modes, tsa.vmd(PLAIN[2:]).modes)


def test_a_dataset_of_angles_is_augmented_by_its_column_and_the_message_says_so():
    import datasets

    split = datasets.Dataset.from_dict({"x": PLAIN.reshape(10, 3, 8), "label": [0, 1] * 5})
    for whole in (split, datasets.DatasetDict(train=split), split.to_iterable_dataset()):
        with pytest.raises(tsa.TsabenchError, match="one column of one split"):
            tsa.augment(whole)
    expected = tsa.augment(PLAIN.reshape(10, 3, 8)).vmd
    for column in (split["x"], split.with_format("numpy")[:]["x"], split.to_pandas()["x"]):
        assert tsa.augment(column).vmd == pytest.approx(expected, abs=1e-4)
