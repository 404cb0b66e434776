"""From a file to a checked entry, and through a fresh round."""

import functools
import http.server
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.neighbors import KNeighborsClassifier
from support import ROOT, SPARE, cli, cli_error, cli_json, write_recipe

import tsabench_hub as tsa
from tsabench_hub.scoring.baselines import shipped_baselines, source_pin
from tsabench_hub.scoring.results.result import Entrant, Result

ENTRY = ["--dataset", "tiny", "--authors", "A lab"]


@pytest.fixture(autouse=True)
def _in_a_clone(tmp_path, monkeypatch, tiny):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory, tiny):
    path = tmp_path_factory.mktemp("served") / "logistic.onnx"
    cli_json("train", "logistic", "--dataset", "tiny", "--out", path)
    return path


@pytest.fixture(scope="module")
def url(model):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=model.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{model.name}"
        server.shutdown()


def submit(file, name, *options):
    return Path(cli_json("submit", file, *ENTRY, "--name", name, *options)["path"])


def test_a_model_at_a_url_is_submitted_and_checked(model, url):
    path = submit(model, "Line fit", "--url", url, "--link", "https://paper.example/1")
    assert (path, path.stat().st_size < 50_000) == (
        Path("leaderboard/tiny--v1--snapshot--line-fit.json"),
        True,
    )
    assert str(model.parent) not in path.read_text()
    assert "All scores were reproduced" in cli("check", path).stdout
    path.write_text(path.read_text().replace("logistic.onnx", "gone.onnx"))
    assert "cannot be fetched: HTTP Error 404" in cli_error("check", path)
    assert cli("check", path, "--file", model).exit_code == 0


def raise_all(task, by):
    task["score"] += by
    task["interval"] = [end + by for end in task["interval"]]
    task["replicates"] = [value + by for value in task["replicates"]]
    for figures in task["splits"].values():
        figures["balanced_accuracy"] += by


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r, t: t.update(score=t["score"] + 1e-4), "do not follow from the splits"),
        (lambda r, t: raise_all(t, 1e-4), "scored again, status.score is"),
        (lambda r, t: t["splits"]["test"].update(auroc=1.0), "status.splits.test.auroc is 1.0"),
        (lambda r, t: t["breakdowns"].clear(), "status.breakdowns"),
        (lambda r, t: t["replicates"].sort(), "status.replicates differ"),
        (lambda r, t: (raise_all(t, 0.01), r.update(scored_sha256="0" * 64)), "status.score is"),
        (lambda r, t: r["submission"].update(sha256="0" * 64), "SHA-256 differs"),
        (lambda r, t: r["submission"].update(latency_ms=1e-9), "ms a row"),
        (
            lambda r, t: r["submission"].update(kind="baseline", location="../x.py"),
            "Unknown baseline",
        ),
        (lambda r, t: r.update(digest="0" * 64), "other test rows"),
        (lambda r, t: r["entrant"].update(links=["javascript:alert(1)"]), "http or https"),
        (lambda r, t: r["entrant"].update(name="Other"), "must be named"),
    ],
)
def test_an_edited_result_fails_the_check(model, url, edit, message):
    path = submit(model, "m", "--url", url)
    result = json.loads(path.read_text())
    edit(result, result["tasks"]["status"])
    path.write_text(json.dumps(result))
    assert message in cli_error("check", path)


def test_a_failing_result_hides_neither_the_good_nor_the_bad_after_it(model):
    first, good, last = (submit(shutil.copy(model, "m.onnx"), name) for name in "abc")
    Result.read(first).model_copy(update={"digest": "0" * 64}).save(first)
    last.write_text("{")
    done = cli("check", first, good, last)
    assert (done.exit_code, done.stdout) == (2, f"{good}: All scores were reproduced.\n")
    count, *problems = done.stderr.splitlines()
    assert count == "Error: 2 of 3 results failed."
    assert [problem.partition(".json")[0] + ".json" for problem in problems] == [
        str(first),
        str(last),
    ]


def test_one_datasets_boards_are_printed_and_the_site_keeps_the_others(model):
    submit(model, "Line fit")
    assert "Did you mean 'tiny'?" in cli_error("leaderboard", "--dataset", "tinny")
    assert not Path("site").exists()
    printed = cli("leaderboard", "--dataset", "tiny").stdout
    assert ("Line fit" in printed, "tsa-ieee39" in printed) == (True, False)
    assert list(cli_json("leaderboard", "--dataset", "tiny")["boards"]) == [
        "tiny-v1-snapshot-status"
    ]
    assert "tsa-ieee39" in Path("site/index.html").read_text(encoding="utf-8")


def test_predictions_cannot_pass_as_a_verified_model(predictions):
    predictions.to_csv("p.csv")
    path = submit("p.csv", "p")
    assert cli("check", path).exit_code == 0
    path.write_text(path.read_text().replace('"predictions"', '"onnx"'))
    assert "the submission is predictions" in cli_error("check", path)


def test_an_entry_is_refused_for_a_taken_name_a_bad_link_or_an_unranked_config(model):
    submit(model, "Mine")
    for options, message in (
        (["--name", "mine!"], "Choose another name"),
        (["--name", "b", "--link", "file:///x"], "http or https"),
        (["--name", "b", "--config", "angles"], "has no board. These do: snapshot, series"),
    ):
        assert message in cli_error("submit", model, *ENTRY, *options)
    assert len(list(Path("leaderboard").iterdir())) == 1


def test_tracks_rank_apart_ties_share_a_rank_and_predictions_have_none(model, truth):
    truth[["id"]].assign(p_unstable=truth["label"]).to_csv("oracle.csv")
    submit("oracle.csv", "oracle")
    cli_json("baselines", "majority", "--dataset", "tiny", "--config", "snapshot")
    for name, track in (("a", "standard"), ("b", "standard"), ("c", "open")):
        submit(model, name, "--track", track)
    rows = cli_json("leaderboard", "--results", "leaderboard")["boards"]["tiny-v1-snapshot-status"]
    assert [(row["name"], row["rank"]) for row in rows] == [
        ("oracle", None),
        ("a", 1),
        ("b", 1),
        ("majority", 3),
        ("c", 1),
    ]
    told = cli("score", "oracle.csv", "--dataset", "tiny").stdout
    assert "It would rank 1 of 4 on the standard track" in told
    assert "Weakest split: test_" in cli("score", model, "--dataset", "tiny").stdout


def test_a_board_refuses_a_result_with_another_digest(model):
    result = Result.read(submit(model, "a"))
    result.model_copy(update={"digest": "0" * 64, "entrant": Entrant(name="z")}).save(
        "leaderboard/z.json"
    )
    assert "z.json: it was scored on other test rows" in cli_error(
        "leaderboard", "--results", "leaderboard"
    )
    assert not Path("site").exists()


def test_a_fresh_round_exposes_a_model_that_learned_the_test_rows(truth):
    x = np.stack(truth["x"])
    tsa.export_onnx(KNeighborsClassifier(1).fit(x, truth["label"]), "cheat.onnx", x)
    assert Result.read(submit("cheat.onnx", "cheat")).score == 1
    (honest,) = cli_json("baselines", "logistic", "--dataset", "tiny", "--config", "snapshot")
    assert cli("check", honest).exit_code == 0
    held = cli_json("round", "--dataset", "tiny", "--seed", 123)
    drops = {
        entry["name"]: entry["public"]["status"] - entry["fresh"]["status"]
        for entry in held["entries"]
    }
    assert drops["cheat"] > 0.12 > 0.06 > abs(drops["logistic"])
    assert cli_json("round", "--dataset", "tiny", "--seed", 123)["entries"] == held["entries"]
    cli_json("leaderboard", "--results", "leaderboard")
    assert "fresh round 1, seed 123" in Path("site/index.html").read_text(encoding="utf-8")
    assert "own seed" in cli_error("round", "--dataset", "tiny", "--seed", 7)
    Path("cheat.onnx").unlink()
    cli_json("round", "--dataset", "tiny", "--seed", 123)
    cli_json("leaderboard", "--results", "leaderboard")
    for page in ("index.html", "LEADERBOARD.md"):
        assert Path("site", page).read_text(encoding="utf-8").count("not scored") == 1


def test_a_baseline_is_checked_on_the_training_rows_that_it_had(tmp_path):
    store = ["--store", tmp_path / "store"]
    cli_json("build", write_recipe(tmp_path, text=SPARE), *store)
    (path,) = cli_json("baselines", "logistic", "--dataset", "tiny", *store)
    changes = [("1.0.0", "1.1.0"), ("rows = 302", "rows = 40")]
    cli_json("build", write_recipe(tmp_path, *changes, text=SPARE), *store)
    assert cli("check", path, *store).exit_code == 0


def test_the_command_that_submit_suggests_works_for_a_file_in_another_folder(model):
    printed = cli("submit", model, *ENTRY, "--name", "far away").stdout
    assert re.search(r"Scored: status \d\d\.\d\d %", printed)
    assert cli(*shlex.split(re.search("tsabench (check .*)", printed)[1])).exit_code == 0


RINGDOWN_BASELINES = ("encoder", "matrix_pencil", "vmd_prony")


@pytest.mark.parametrize(
    "name", [n for n in shipped_baselines() if not n.startswith(("majority", "select_"))]
)
def test_each_baseline_beats_chance(name, ringing):
    dataset, config = (
        (ringing, "short") if name.startswith(RINGDOWN_BASELINES) else ("tiny", "series")
    )
    if name == "vmd_prony":  # On three noisy seconds, Prony's method is little better than chance.
        config = "angles"
    printed = cli_json("train", name, "--dataset", dataset, "--config", config)
    assert printed["splits"]["test"]["auroc"] > 0.7


def test_a_users_baseline_runs_like_ours_and_one_that_does_not_apply_says_so():
    Path("mine.py").write_text(
        "def fit(problem):\n    return lambda x: x[:, 0] * 0 + len(problem.train) % 2\n"
    )
    assert cli_json("train", "mine.py", "--dataset", "tiny")["splits"]["test"]["recall"] == 0
    assert "has an ONNX form" in cli_error(
        "train", "mine.py", "--dataset", "tiny", "--out", "m.onnx"
    )
    assert "does not apply to snapshot" in cli_error("train", "vmd_prony", "--dataset", "tiny")
    assert "Did you mean 'mlp'" in cli_error("train", "mpl", "--dataset", "tiny")


@pytest.mark.skipif(not shutil.which("bash"), reason="the workflow's script needs bash")
def test_the_workflow_checks_what_a_pull_request_adds_and_has_no_rights(model, url):
    def commit_and_check():
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "step"]):
            subprocess.run(git + step, check=True, capture_output=True)
        environment = os.environ | {"TSABENCH": str(Path(sys.executable).with_name("tsabench"))}
        return subprocess.run(
            ["bash", ROOT / ".ci/check-submission"], env=environment, capture_output=True, text=True
        )

    commit_and_check()
    path = submit(model, "m", "--url", url)
    assert "All scores were reproduced" in commit_and_check().stdout
    path.write_text(path.read_text().replace('"brier": 0.', '"brier": 0.0'))
    assert commit_and_check().returncode == 2
    submit(model, "n", "--url", url)
    Path("conftest.py").touch()
    assert "also changes conftest.py" in commit_and_check().stderr
    text = (ROOT / ".github/workflows/submission.yml").read_text()
    workflow = yaml.safe_load(text)
    assert (list(workflow[True]), workflow["permissions"]) == (
        ["pull_request"],
        {"contents": "read"},
    )
    assert "${{" not in text


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("p.xlsx", lambda table, path: table.to_excel(path, index=False)),
        ("p.pq", lambda table, path: table.to_parquet(path)),
        ("p.txt", lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16")),
    ],
)
def test_any_kind_of_table_is_checked_from_an_address_without_an_ending(
    predictions, model, url, name, save
):
    save(predictions.round(6), Path(name))
    shutil.copy(name, model.with_name("prédictions"))
    path = submit(name, "p", "--url", url.replace(model.name, "prédictions?download=1"))
    assert Result.read(path).tasks == tsa.score(predictions.round(6), "tiny").tasks
    assert cli("check", path).exit_code == 0


def test_a_baselines_result_pins_the_code_that_it_imports(monkeypatch):
    (path,) = cli_json("baselines", "logistic", "--dataset", "tiny", "--config", "snapshot")
    pruned, read = shipped_baselines()["cnn_pruned"], Path.read_bytes
    pin = source_pin(pruned)

    def edit(name):
        monkeypatch.setattr(Path, "read_bytes", lambda p: read(p) + b"#" * (p.name == name))

    for name, counts in (("cnn.py", True), ("networks.py", True), ("progress.py", False)):
        edit(name)
        assert (source_pin(pruned) != pin) == counts
    edit("problem.py")
    assert "the baseline's code has changed since" in cli_error("check", path)
