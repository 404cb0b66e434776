"""Tasks from outside the package, from a score to the board."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import jaccard_score, mean_absolute_error
from support import cli, cli_error, cli_json, rows_of

import tsabench_hub as tsa
from tsabench_hub.learning.pruning import SELECTION_SHARES
from tsabench_hub.scoring.tasks.selection import Selection
from tsabench_hub.support import extensions


class Load(tsa.Task):
    name = "load"
    question = "What is the <b>total</b> load?"
    output = tsa.Output("load_mw", low=0, high=1e4)
    target = "total_load_mw"
    metric = tsa.Metric("mae_mw", "Mean | absolute error", "MW")

    def row_scores(self, predicted, rows):
        return np.abs(predicted - rows[self.target])


class LowVoltages(tsa.Task):
    """An array a row, under an output name that the status task has too."""

    name = "low_voltages"
    question = "Which inputs are under 0.9?"
    output = tsa.Output.probability("p_unstable", ("features",))
    target = "x"
    metric = tsa.Metric.rate("jaccard", "Jaccard index", higher_is_better=True)

    def applies(self):
        return self.config == "snapshot"

    def row_scores(self, predicted, rows):
        called, low = predicted > 0.5, rows[self.target] < 0.9
        return (called & low).sum(axis=1) / (called | low).sum(axis=1)


@pytest.fixture(autouse=True)
def forget(monkeypatch, tmp_path, tiny):
    """Calling it is like starting a process that has registered nothing."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extensions, "_registered", defaultdict(dict))
    return extensions._registered.clear


def test_an_outside_task_is_scored_checked_ranked_and_shown_without_its_class(tiny, truth, forget):
    tsa.register(Load)
    train = rows_of(tiny, "train")
    for name, alpha in (("good", 0.1), ("poor", 1e9)):
        model = Ridge(alpha).fit(np.stack(train["x"]), train["total_load_mw"])
        tsa.export_onnx(model, f"{name}.onnx", np.stack(train["x"]), output="load_mw")
        path = tsa.submit(f"{name}.onnx", "tiny", name=name, authors="A lab")
    errors = [
        mean_absolute_error(rows["total_load_mw"], model.predict(np.stack(rows["x"])))
        for _, rows in truth.groupby("split")
    ]
    assert tsa.Result.read(path).score == pytest.approx(np.mean(errors), 1e-4)
    assert cli("check", path).exit_code == 0
    for _ in ("with the class", "without it"):
        rows = cli_json("leaderboard", "--results", "leaderboard")["boards"][
            "tiny-v1-snapshot-load"
        ]
        assert [(row["name"], row["rank"]) for row in rows] == [("good", 1), ("poor", 2)]
        forget()
    assert "the &lt;b&gt;total" in Path("site/index.html").read_text(encoding="utf-8")
    assert "Mean &#124; absolute error, MW" in Path("site/LEADERBOARD.md").read_text()
    assert "the task load is not known here" in cli_error("check", path)


def test_an_outside_task_has_its_own_range_and_leaves_the_others_as_they_were(predictions):
    before = tsa.score(predictions, "tiny")
    tsa.register(Load)
    predictions.assign(load_mw=300).to_csv("p.csv")
    both = tsa.score("p.csv", "tiny")
    assert (list(both.tasks), both.score) == (["status", "margin", "load"], before.score)
    assert "absolute error, MW" in cli("score", "p.csv", "--dataset", "tiny").stdout
    with pytest.raises(tsa.TsabenchError, match="load_mw is outside 0 to 10,000 in 320 rows"):
        tsa.score(predictions.assign(load_mw=-1), "tiny")


def test_an_array_output_is_scored_from_a_function_or_a_table(truth):
    tsa.register(LowVoltages)
    x = np.stack(truth["x"])
    result = tsa.score(lambda x: x < 0.5, "tiny")
    test = x[truth["split"] == "test"]
    assert list(result.tasks) == ["low_voltages"]
    assert result.splits["test"]["jaccard"] == pytest.approx(
        jaccard_score(test < 0.9, test < 0.5, average="samples"), abs=1e-5
    )
    table = truth[["id"]].assign(p_unstable=list(1.0 * (x < 0.5)))[::-1]
    assert tsa.score(table, "tiny").tasks == result.tasks
    with pytest.raises(tsa.TsabenchError, match=r"needs one value a row or the shape \[320, 36\]"):
        tsa.score(lambda x: x[:, :5] < 0.5, "tiny")
    table.at[0, "p_unstable"] = np.zeros(3)
    with pytest.raises(tsa.TsabenchError, match="must all have one length"):
        tsa.score(table, "tiny")


def test_rows_without_a_target_are_left_out_and_a_task_without_rows_is_refused(truth):
    class Time(Load):
        name, target = "time", "time_to_instability_s"

    tsa.register(Time)
    result = tsa.score(lambda x: {"load_mw": np.zeros(len(x))}, "tiny")
    by_split = truth[Time.target].abs().groupby(truth["split"]).mean()
    assert result.score == pytest.approx(by_split.mean(), 1e-4)
    Time.row_scores = lambda self, predicted, rows: predicted * np.nan
    with pytest.raises(tsa.TsabenchError, match="No test row of tiny counts for the task time"):
        tsa.score(lambda x: {"load_mw": np.zeros(len(x))}, "tiny")


def test_a_task_of_a_later_release_leaves_its_folder_readable(predictions):
    predictions.to_csv("p.csv")
    path = tsa.submit("p.csv", "tiny", name="p", authors="A lab")
    assert "wording" not in path.read_text()
    path.write_text(path.read_text().replace('"margin": {', '"later": {'))
    done = cli("leaderboard", "--results", "leaderboard", "--json")
    assert list(json.loads(done.stdout)["boards"]) == ["tiny-v1-snapshot-status"]
    assert "The task later of leaderboard/tiny" in done.stderr.replace("\\", "/")


def test_a_result_cannot_describe_its_way_up_a_built_in_board(predictions):
    predictions.to_csv("p.csv")
    path = tsa.submit("p.csv", "tiny", name="p", authors="A lab")
    result = json.loads(path.read_text())
    metric = {"name": "mae_ms", "title": "Error", "unit": "ms", "higher_is_better": True}
    wording = {"question": "", "metric": metric, "shown": [], "details": [], "breakdown": metric}
    result["tasks"]["margin"]["wording"] = wording
    path.write_text(json.dumps(result))
    assert "tiny-v1-snapshot-margin" not in cli_json("leaderboard")["boards"]
    assert "describes the task margin otherwise" in cli_error("check", path)


def test_baselines_choose_the_shares_that_the_selection_tasks_take():
    assert tuple(task.share for task in Selection.known().values()) == SELECTION_SHARES
