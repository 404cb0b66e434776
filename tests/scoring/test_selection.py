import json

import pandas as pd
import pytest
from support import cli_error, cli_json, rows_of

import tsabench_hub as tsa
from tsabench_hub.scoring.results.check import check_result


@pytest.fixture(scope="module")
def train(tiny):
    return rows_of(tiny, "train")


def test_rows_of_one_class_teach_nothing_and_order_does_not_matter(train, tiny):
    stable = train[train["label"] == 0].head(30)
    figures = tsa.score(stable, tiny).tasks["selection_10"]
    assert figures.score == pytest.approx(0.5, abs=0.02)
    assert figures.mean("gain_over_random") < -0.1
    mixed = train.head(91)
    assert tsa.score(mixed, tiny).tasks == tsa.score(mixed[::-1], tiny).tasks


def test_a_baseline_enters_all_three_tasks_and_its_file_is_verified(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli_json("train", "select_nearest_cct", "--dataset", "tiny", "--out", "near.csv")
    path = tsa.submit("near.csv", "tiny", name="Near", authors="A lab")
    result = check_result(path)
    assert (list(result.tasks), result.verified) == ([f"selection_{n}0" for n in (1, 3, 5)], True)
    boards = cli_json("leaderboard", "--results", "leaderboard")["boards"]
    assert boards["tiny-v1-snapshot-selection_30"][0]["rank"] == 1
    edited = json.loads(path.read_text())
    edited["tasks"]["selection_10"]["splits"]["test"]["gain_over_random"] += 0.01
    path.write_text(json.dumps(edited))
    assert "gain_over_random" in cli_error("check", path)


@pytest.mark.parametrize("name", ["random", "top_ssi", "stratified_ssi", "forgetting"])
def test_each_selection_baseline_gives_three_shares(name, tiny, tmp_path):
    cli_json("train", f"select_{name}", "--dataset", "tiny", "--out", tmp_path / "rows.csv")
    chosen = pd.read_csv(tmp_path / "rows.csv")
    assert chosen.groupby("keep")["id"].nunique().to_dict() == {0.1: 30, 0.3: 91, 0.5: 151}


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ([], r"29 training rows are chosen.*\(30, 91, 151\)"),
        (["train-000000"], "1 ids are repeated"),
        (["test-000001"], "row 30: 1 ids are not training rows"),
    ],
)
def test_a_wrong_selection_is_refused(train, tiny, last, message):
    with pytest.raises(tsa.TsabenchError, match=message):
        tsa.score(pd.DataFrame({"id": [*train["id"][:29], *last]}), tiny)


def test_a_data_frame_of_predictions_scores_as_its_file_does(predictions, tiny, tmp_path):
    predictions.to_parquet(tmp_path / "p.parquet")
    assert tsa.score(predictions, tiny).tasks == tsa.score(tmp_path / "p.parquet", tiny).tasks
