"""What release 1.0.0 stored must open in every later release. Never write these files again."""

import shutil

import pytest
from support import ROOT, cli_json

import tsabench_hub as tsa
from tsabench_hub.scoring.results.folders import read_results
from tsabench_hub.scoring.results.rounds import latest_rounds


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests" / "stored", tmp_path / "stored")


def test_a_stored_dataset_opens_whole(stored):
    store = stored / "store"
    data = tsa.load_dataset("stored", "series", store=store)
    assert {split: len(rows) for split, rows in data.items()} == {
        "train": 24,
        "validation": 8,
        "test": 16,
    }
    assert data["test"].with_format("numpy")[:]["x"].shape == (16, 36, 3)
    assert {"label", "cct_s", "margin_s", "ssi", "stability_score"} < set(data["test"].features)
    assert len(tsa.load_graph("stored", store=store)["buses"]["number"]) == 9
    checks = tsa.verify("stored", rows=0, store=store).checks
    assert [check.status for check in checks] == [*["passed"] * 4, "skipped"]


def test_a_stored_result_and_round_still_stand_on_their_board(stored, monkeypatch):
    monkeypatch.chdir(stored)
    ((path, result),) = read_results(stored / "results").items()
    assert cli_json("check", path, "--store", "store") == {"checked": [str(path)]}
    assert latest_rounds(stored / "results")[result.digest].entry_of(result).fresh["status"] > 0.5
    boards = cli_json("leaderboard", "--results", "results")["boards"]
    assert boards["stored-v1-snapshot-status"][0]["score"] == result.score
