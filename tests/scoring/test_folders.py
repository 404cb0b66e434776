"""Result files and their folders: names, clashes, sizes and stale results."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SPARE, cli, cli_error, cli_json, rows_of, write_recipe

import tsabench_hub as tsa
from tsabench_hub.scoring.results.folders import result_meant


@pytest.fixture(autouse=True)
def _beside_predictions(tmp_path, monkeypatch, predictions):
    monkeypatch.chdir(tmp_path)
    predictions.to_csv("p.csv", index=False)


def submit(name, *options, authors="A lab", dataset="tiny", run=cli_json):
    words = ["--dataset", dataset, "--name", name, "--authors", authors, *options]
    return run("submit", "p.csv", *words)


def names_on(board, *options):
    return sorted(row["name"] for row in cli_json("leaderboard", *options)["boards"][board])


def write_guesses(folder):
    splits = {path.name.partition("-")[0] for path in folder.glob("data/snapshot/test*")}
    ids = pd.concat(rows_of(folder, split)["id"] for split in splits)
    pd.DataFrame({"id": ids, "p_unstable": 0.7, "margin_s": 0.1}).to_csv("p.csv", index=False)


def test_a_result_with_many_splits_can_be_read_again(tiny):
    result = tsa.score("p.csv", tiny)
    many = {
        name: task.model_copy(
            update={"splits": {f"{s}_{k}": m for s, m in task.splits.items() for k in range(20)}}
        )
        for name, task in result.tasks.items()
    }
    result.model_copy(update={"tasks": many}).save("results/many.json")
    assert Path("results/many.json").stat().st_size > 50_000
    assert names_on("tiny-v1-snapshot-status", "--results", "results") == ["p"]


def test_a_result_that_could_not_be_read_is_not_written(tiny):
    result = tsa.score("p.csv", tiny)
    bands = {f"{k:0200}": 0.5 for k in range(6000)}
    huge = {"status": result.tasks["status"].model_copy(update={"breakdowns": {"b": bands}})}
    for change, message in (({"tasks": huge}, "limit of 1 MB"), ({"config": "A b"}, "config")):
        with pytest.raises(tsa.TsabenchError, match=f"was not written.*{message}"):
            result.model_copy(update=change).save("r.json")
    assert not Path("r.json").exists()


def test_names_in_any_script_are_distinct_entries():
    names = ["Модель", "Сеть", "Модель 2", "Сеть 2", "模型", "网络", "modèle", "modéle"]
    paths = [submit(name)["path"] for name in names]
    assert names_on("tiny-v1-snapshot-status") == sorted(names)
    assert cli("check", *paths).exit_code == 0


def test_a_better_model_replaces_its_own_entry_under_any_name(predictions):
    first = Path(submit("模型")["path"])
    # Release 1.0.0 named such a file after its scores.
    mark = json.loads(first.read_text(encoding="utf-8"))["scored_sha256"][:8]
    assert cli("check", first.rename(f"leaderboard/tiny--v1--snapshot--{mark}.json")).exit_code == 0
    predictions.assign(p_unstable=0.2).to_csv("p.csv")
    submit("模型")
    assert names_on("tiny-v1-snapshot-status") == ["模型"]
    assert "clashes with '模型' by A lab" in submit("模型", authors="Others", run=cli_error)


@pytest.mark.parametrize("name", ["margin ensemble", "MLP", "mlp"])
def test_an_entry_never_displaces_a_shipped_one(mini, name):
    write_guesses(mini)
    refusal = submit(name, dataset=mini.parent.name, run=cli_error)
    assert f"clashes with '{name.lower().replace(' ', '_')}' by TSABench Hub baseline" in refusal
    assert not Path("leaderboard").exists()


def test_a_stored_result_under_a_shipped_files_name_hides_nothing():
    file = "tsa-ieee39-mini--v1--snapshot--margin-ensemble.json"
    result = json.loads((ROOT / "leaderboard" / file).read_text())
    result["entrant"] |= {"name": "margin ensemble", "authors": "A lab"}
    Path("leaderboard").mkdir()
    Path("leaderboard", file).write_text(json.dumps(result))
    Path("leaderboard", f"._{file}").write_bytes(b"\0\5\26\7")
    assert {"margin ensemble", "margin_ensemble"} < {
        *names_on("tsa-ieee39-mini-v1-snapshot-status")
    }


def test_pasted_spaces_and_invisible_marks_are_accepted():
    path = submit(
        "\ufeffMy\u202fmodel\u200b",
        "--description",
        "می\u200cشود\tand\u3000co\u00adauthors\n",
        "--link",
        "https://paper.example/1\u00a0",
        authors="A.\u00a0Author",
    )["path"]
    assert json.loads(Path(path).read_text(encoding="utf-8"))["entrant"] == {
        "name": "My model",
        "authors": "A. Author",
        "description": "می\u200cشود and coauthors",
        "links": ["https://paper.example/1"],
        "track": "standard",
    }
    assert "one line of text" in submit("two\nlines", run=cli_error)
    assert "cannot be blank" in submit("\u200b\u00a0", run=cli_error)


def test_any_name_that_is_accepted_is_read_back_from_a_file_of_its_own(tiny):
    result, files = tsa.score("p.csv", tiny), {}

    @given(st.text(min_size=1, max_size=80))
    def check(name):
        named = result.named(name)
        named.save(named.file_name)
        assert type(result).read(named.file_name) == named
        if not named.entrant.name.isascii():
            assert files.setdefault(named.file_name, named.entrant.key) == named.entrant.key

    check()


def test_after_a_draft_is_rebuilt_the_stale_result_is_the_one_named():
    store = ["--store", "store"]
    for name, seed in (("a stale", 7), ("b fresh", 8)):
        recipe = write_recipe(Path("recipe"), ("seed = 7", f"seed = {seed}"), text=SPARE)
        write_guesses(tsa.build(recipe, store="store"))
        told = submit(name, *store, run=cli).stderr
    refusal = cli_error(*store, "leaderboard")
    assert ("a-stale.json: it was scored on other" in refusal, "b-fresh" in refusal) == (
        True,
        False,
    )
    assert "a-stale.json" in told
    fresh = next(Path("leaderboard").glob("*b-fresh.json"))
    aside = fresh.rename("aside")
    assert "a-stale.json: it was scored on other" in cli_error(*store, "leaderboard")
    aside.rename(fresh)
    shutil.rmtree("store")
    unsure = cli_error(*store, "leaderboard")
    assert all(words in unsure for words in ("a-stale", "b-fresh", "Give the --store"))


def test_training_rows_among_predictions_are_the_ones_blamed(tiny, truth):
    rows = pd.concat([rows_of(tiny, "train"), rows_of(tiny, "validation"), truth[:120]])
    rows[["id"]].assign(p_unstable=0.5).to_csv("p.csv", index=False)
    refusal = cli_error("score", "p.csv", "--dataset", "tiny")
    assert "line 2: 302 ids are training rows" in refusal
    assert "line 304: 60 ids are validation rows" in refusal


def test_train_never_writes_over_its_baseline_and_baselines_takes_only_ours():
    Path("mlp.py").write_text(code := "def fit(problem):\n    return problem.selection(range)\n")
    Path("out.csv").hardlink_to("mlp.py")
    assert "replace the input" in cli_error(
        "train", "mlp.py", "--dataset", "tiny", "--out", "out.csv"
    )
    assert Path("mlp.py").read_text() == code
    assert "Unknown baseline 'mlp.py'" in cli_error("baselines", "mlp.py", "--dataset", "tiny")


def test_a_missing_result_of_an_earlier_major_version_leads_to_the_current_one(tmp_path):
    old, new = (tmp_path / f"tsa-smib--v{major}--state--mine.json" for major in (1, 2))
    assert result_meant(old) == old
    new.touch()
    assert result_meant(old) == new
    old.touch()
    assert result_meant(old) == old
