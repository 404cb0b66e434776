"""What becomes of versions when the generator number rises."""

import json
import shutil

import pytest
from support import cli, cli_error, cli_json, edited, write_recipe

import tsabench_hub as tsa
from tsabench_hub.generate import generator
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.catalogue import catalogue

INSTALL = "git worktree add ../tsabench-hub-1.0.0 9e3ab71 && pip install"


@pytest.fixture
def second(monkeypatch):
    monkeypatch.setattr(generator, "GENERATOR", 2)


def stating(**keys):
    return "licence", "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items()) + "licence"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture
def redrafted(old, cards, small, second):
    """The catalogue has `stored` as a 2.0.0 draft, with the release and the card of 1.0.0."""
    recipe = write_recipe(
        cards / "stored", stating(version="2.0.0", generator=2, seed=1), text=small
    )
    (recipe.parent / "releases").mkdir()
    built = old / "store/stored/1.0.0"
    shutil.copy(built / "manifest.json", recipe.parent / "releases/stored-1.0.0.json")
    shutil.copy(built / "README.md", recipe.parent)
    return recipe


def test_the_catalogue_has_this_generator_and_each_earlier_one_names_its_release():
    assert {read_recipe(path).generator for path in catalogue().values()} == {generator.GENERATOR}
    assert set(range(1, generator.GENERATOR)) <= set(generator.LAST_RELEASES)


def test_what_another_generator_stored_loads_and_scores_but_is_not_simulated(
    old, second, monkeypatch
):
    monkeypatch.chdir(old)
    assert len(tsa.load_dataset("stored", split="test", store="store")) == 16
    cli_json("check", *(old / "results").glob("*.json"), "--store", "store")
    report = tsa.verify("stored", store="store")
    assert [check.status for check in report.checks] == [*["passed"] * 4, "skipped"]
    assert INSTALL in report.checks[-1].detail
    asked = ["round", "--dataset", "stored", "--results", "results", "--store", "store"]
    assert INSTALL in cli_error(*asked)
    (old / "store/stored/.1.0.0.json").write_text(json.dumps({"recipe": "recipe.toml"}))
    assert INSTALL in cli_error(*asked)


def test_an_unchanged_recipe_builds_as_a_new_version_beside_the_stored_one(old, small, second):
    store, recipe = old / "store", write_recipe(old, text=small)
    before = files(store / "stored/1.0.0")
    for _ in range(2):
        assert "builds the recipe as 2.0.0" in cli("build", recipe, "--store", store).stderr
    assert files(store / "stored/1.0.0") == before
    assert tsa.list_datasets(store=store)[-1].stored_versions == ["1.0.0", "2.0.0"]
    manifest = json.loads((store / "stored/2.0.0/manifest.json").read_text())
    assert (manifest["format_version"], manifest["generator"]) == (2, 2)
    change = cli_json("diff", "stored@1.0.0", "stored", "--store", store)
    assert (change["part"], change["recipe"]["generator"]) == ("major", [1, 2])
    assert cli_json("release", recipe, "--store", store)["manifest"].endswith("stored-2.0.0.json")
    assert tsa.verify("stored", rows=8, store=store).checks[-1].status == "passed"


@pytest.mark.parametrize(
    ("keys", "released", "version"),
    [
        ({}, False, "1.0.0"),
        ({"generator": 1}, False, "2.0.0"),
        ({"version": "1.2.0"}, True, "2.2.0"),
    ],
)
def test_a_version_moves_on_only_if_another_generator_has_it(
    old, small, second, keys, released, version
):
    if released:
        (old / "releases").mkdir()
        shutil.copy(old / "store/stored/1.0.0/manifest.json", old / "releases/stored-1.0.0.json")
    assert (
        tsa.build(write_recipe(old, stating(**keys), text=small), store=old / "new").name == version
    )


@pytest.mark.parametrize(("number", "message"), [(2, 'set version = "2.0.0"'), (3, "Upgrade")])
def test_a_recipe_whose_stated_numbers_cannot_hold_is_refused(old, small, second, number, message):
    recipe = write_recipe(old, stating(generator=number), text=small)
    assert message in cli_error("build", recipe, "--store", old / "store")


def test_a_release_of_another_generator_names_the_command_that_installs_it(redrafted, tmp_path):
    with pytest.raises(tsa.TsabenchError, match=INSTALL):
        tsa.load_dataset("stored", version="1.0.0", store=tmp_path)
    for command in ("build", "verify"):
        assert INSTALL in cli_error(command, "stored@1.0.0", "--store", tmp_path)
    assert INSTALL in cli("show", "stored@1.0.0", "--store", tmp_path).stdout


def test_a_new_draft_stands_beside_the_stored_release_and_its_results(redrafted, old, monkeypatch):
    monkeypatch.chdir(old)
    monkeypatch.setenv("TSABENCH_STORE", str(old / "store"))
    (entry,) = cli_json("list")
    assert (entry["version"], entry["stored_versions"]) == ("2.0.0", ["1.0.0"])
    assert "is a draft.\nThe card above is that of 1.0.0." in cli("show", "stored").stdout
    assert "write stored@1.0.0" in cli_error("verify", "stored")
    assert tsa.build("stored@1.0.0").name == "1.0.0"
    earlier = tsa.score("model.onnx", "stored@1.0.0")
    assert "stored-v1-snapshot-status" in cli_json("leaderboard", "--results", "results")["boards"]
    assert len(tsa.load_dataset("stored", split="test")) == 16
    assert (earlier.dataset_version, tsa.score("model.onnx", "stored").dataset_version) == (
        "1.0.0",
        "2.0.0",
    )
    cli_json("check", *(old / "results").glob("*.json"))


def test_a_draft_after_a_release_keeps_its_digest_on_another_cpu(redrafted, tmp_path):
    draft = (tsa.build("stored", store=tmp_path / "a") / "manifest.json").read_text()
    digest = json.loads(draft)["released_digest"]
    redrafted.with_name("draft.json").write_text(draft.replace(digest, "a" * 64))
    again = tsa.build("stored", store=tmp_path / "b") / "manifest.json"
    assert json.loads(again.read_text())["released_digest"] == "a" * 64


@pytest.mark.parametrize("in_catalogue", [True, False])
def test_an_earlier_release_of_this_generator_is_rebuilt_from_its_manifest(
    tmp_path, cards, small, in_catalogue
):
    folder = cards / "stored" if in_catalogue else tmp_path / "mine"
    release = cli_json("release", write_recipe(folder, text=small), "--store", tmp_path / "first")
    recipe = write_recipe(folder, stating(version="1.1.0"), ("rows = 24", "rows = 32"), text=small)
    tsa.build(recipe, store=tmp_path)
    assert len(tsa.load_dataset("stored@1.0.0", split="train", store=tmp_path)) == 24
    rebuilt = tmp_path / "stored/1.0.0/manifest.json"
    assert rebuilt.read_text() == (tmp_path / release["manifest"]).read_text()


def test_training_rows_may_change_in_a_minor_version_but_not_in_a_patch(tmp_path, small):
    path = (
        tmp_path
        / cli_json("release", write_recipe(tmp_path, text=small), "--store", tmp_path / "a")[
            "manifest"
        ]
    )
    labels = json.loads(path.read_text())["training_fingerprint"]["label"]
    compact = [
        json.dumps(each, separators=(",", ":")) for each in (labels, [1 - k for k in labels])
    ]
    path.write_text(edited(path.read_text(), compact))
    for version in ("1.0.0", "1.0.1"):
        recipe = write_recipe(tmp_path, stating(version=version), text=small)
        error = cli_error("build", recipe, "--store", tmp_path)
        assert 'the minor part must rise: set version = "1.1.0"' in error
    tsa.build(write_recipe(tmp_path, stating(version="1.1.0"), text=small), store=tmp_path)
