"""The demo, and what must hold of the dataset that it builds."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support import cli, cli_json, rows_of, shared

from benchmarks.labels import changed_labels
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.registry.locator import open_folder
from tsabench_hub.registry.release.identity import agreement
from tsabench_hub.registry.release.references import catalogue_manifests, reference_manifest
from tsabench_hub.registry.release.versions import changed_keys
from tsabench_hub.scoring.baselines import is_current
from tsabench_hub.scoring.results.folders import package_results, read_results
from tsabench_hub.scoring.results.ranks import make_boards
from tsabench_hub.support.files import sha256


def test_the_demo_ranks_its_baselines_on_a_page(demo):
    scores = demo["scores"]
    assert scores["majority"] == 0.5
    assert min(scores["logistic"], scores["mlp"]) > 0.8
    assert f"{100 * scores['mlp']:.2f}" in Path(demo["leaderboard"]).read_text(encoding="utf-8")


def test_the_mini_dataset_is_balanced_and_its_ssi_follows_the_margin(mini):
    splits = {
        name: rows_of(mini, name) for name in ("train", "validation", "test", "test_boundary")
    }
    train = splits["train"]
    assert [len(rows) for rows in splits.values()] == [4000, 500, 1000, 1000]
    assert len(train["x"][0]) == 170
    assert 0.4 < train["label"].mean() < 0.5
    assert train["ssi"].corr(train["margin_s"].abs(), "spearman") < -0.5
    assert ((train["stability_score"] > 0) == (train["label"] == 0)).mean() > 0.99
    assert pd.concat(splits).reset_index().groupby("group")["level_0"].nunique().max() == 1


@pytest.mark.parametrize(("split", "most"), [("test", 0.001), ("test_boundary", 0.02)])
def test_a_step_four_times_smaller_changes_few_labels(mini, split, most):
    changed, rows = changed_labels(open_folder(mini), split)
    assert changed <= most * rows


def test_the_mini_dataset_matches_its_committed_fingerprint(mini):
    reference = reference_manifest("tsa-ieee39-mini", "2")
    assert agreement(open_folder(mini).manifest, reference) >= 0.99
    assert len(json.dumps(reference.fingerprint)) < 50_000


@pytest.mark.parametrize("name", catalogue())
def test_each_committed_card_is_for_its_current_recipe_or_its_last_release(name):
    if read_recipe(catalogue()[name]).grid.download:
        shared("cases")
    plan = Plan.read(catalogue()[name])
    reference = catalogue_manifests(name)[-1]
    if name == "tsa-ieee39-mini" or reference.version == plan.recipe.version:
        assert changed_keys(reference, plan.stored_recipe, plan.grid_hashes) == {}
    for file, entry in reference.files.items():
        if file.endswith((".md", ".png")):
            assert sha256(plan.path.parent / file) == entry.sha256


def test_the_committed_results_are_current_and_the_flagship_board_separates_them():
    results = read_results(package_results())
    for result in results.values():
        if result.submission.kind == "baseline":
            assert is_current(result)
    flagship = make_boards(results)[0]
    assert flagship.slug == "tsa-ieee39-v1-snapshot-status"
    assert len({row.rank for row in flagship.rows}) >= 4


def test_list_and_show_know_what_is_stored(mini):
    stored = {entry["name"]: entry["stored_versions"] for entry in cli_json("list")}
    assert (stored["tsa-ieee39-mini"], stored["tsa-ieee39"]) == (["2.0.0"], [])
    assert cli_json("show", "tsa-ieee39-mini")["path"] == str(mini)
    assert "test_unseen_faults" in cli_json("show", "tsa-ieee39")["card"]
    assert "To build it: tsabench build tsa-ieee39" in cli("show", "tsa-ieee39").stdout
    assert cli("show", "tsa-smib", "--cite").stdout.startswith("@misc{tsa-smib-2.0.0,")
