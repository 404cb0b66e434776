from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.path import Path as Polygon
from support import ROOT, cli_error, cli_json

from benchmarks import full_scan
from tsabench_hub.learning.networks import mlp
from tsabench_hub.studies import guided
from tsabench_hub.studies.catalogue import STUDIES
from tsabench_hub.studies.findings import clearly_above
from tsabench_hub.studies.lab import QUICK, Lab
from tsabench_hub.studies.landscapes import losses_around
from tsabench_hub.studies.meaning import gradient_norms
from tsabench_hub.studies.reporting import render_page
from tsabench_hub.studies.single_machine import exact_boundary


def test_every_study_runs_at_its_quick_size(mini, tmp_path):
    found = cli_json("study", "all", "--quick", "--out", tmp_path)
    page = Path(found["path"]).read_text(encoding="utf-8")
    assert [study["name"] for study in found["studies"]] == list(STUDIES)
    assert page.count("too small to judge") == len(STUDIES)
    for study in found["studies"]:
        assert Path(study["figure"]).read_bytes().startswith(b"\x89PNG")
        assert len(pd.read_csv(study["table"])) > 0
        assert all(finding["figure"] in page for finding in study["findings"])


def test_a_wrong_name_or_another_projects_page_is_refused(tmp_path):
    assert "Did you mean 'pruning'" in cli_error("study", "prunning")
    (tmp_path / "README.md").write_text("# Mine")
    assert "is not an earlier output" in cli_error("study", "mmd", "--out", tmp_path)


@pytest.mark.parametrize("name", ["mmd.csv", "mmd.png", "mmd.json"])
def test_a_study_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("{}")
    refusal = cli_error("study", "score-map", "mmd", "--quick", "--out", tmp_path)
    assert f"{name} exists and is not an earlier output" in refusal
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]


def test_a_study_runs_again_beside_the_users_files(tmp_path):
    (tmp_path / "mmd.json").write_text("{}")
    first, again = (cli_json("study", "score-map", "--quick", "--out", tmp_path) for _ in "12")
    assert (first, (tmp_path / "mmd.json").read_text()) == (again, "{}")


def test_a_study_trains_on_the_device_that_it_is_given(tmp_path, monkeypatch):
    # With a GPU on offer that is not there, training fails unless it stays on the CPU.
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    words = ["study", "vmd-pairings", "--quick", "--out", tmp_path, "--device"]
    assert cli_json(*words, "cpu")["studies"][0]["findings"]
    assert "no device 'gpu' here" in cli_error(*words, "gpu")


def test_the_committed_page_holds_every_study_at_the_papers_size():
    page = (ROOT / "docs/papers/README.md").read_text(encoding="utf-8")
    assert page == render_page(ROOT / "docs/papers")
    assert all(f"`tsabench study {name}`" in page for name in STUDIES)


def test_the_exact_boundary_parts_the_simulated_classes():
    rows = Lab(QUICK, None, 1).rows("tsa-smib", "train", 600)
    inside = Polygon(exact_boundary()).contains_points(rows["x"])
    assert (inside == (rows["label"] == 0)).mean() > 0.995


def test_gradient_norms_and_the_landscapes_centre_are_what_backward_gives():
    torch.manual_seed(0)
    x, labels = torch.randn(5, 3), torch.tensor([0, 1, 1, 0, 1])
    module, expected = mlp(x.numpy()), []
    for row, label in zip(x, labels, strict=True):
        module.zero_grad()
        torch.nn.functional.cross_entropy(module(row[None]), label[None]).backward()
        expected.append(torch.cat([p.grad.flatten() for p in module.parameters()]).norm().item())
    assert gradient_norms(module, x, labels) == pytest.approx(expected, rel=1e-4)
    losses = losses_around(module, x.numpy(), labels.numpy(), np.array([[0, 0], [1.0, 0]]), 0)
    assert losses[0] == pytest.approx(torch.nn.functional.cross_entropy(module(x), labels).item())
    assert losses[1] != losses[0]


def test_equal_methods_are_seldom_told_apart():
    draws = np.random.default_rng(0).normal(size=(2000, 2, 10))
    assert np.mean([clearly_above(*pair) for pair in draws]) < 0.05
    assert np.mean([clearly_above(a + 2, b) for a, b in draws]) > 0.95


def test_the_reported_cost_is_the_number_of_runs_in_a_full_scan(monkeypatch):
    counted, run_batch = [], full_scan.run_batch

    def counting(events, *more, **options):
        counted.append(len(events))
        return run_batch(events, *more, **options)

    def search(cases, physics):
        cases, same = cases.distinct()
        cct_s = full_scan.full_scan_s(cases, physics)[same]
        return cct_s, np.select([cct_s == 0, cct_s == 1], ["zero", "above_cap"], "ok")

    monkeypatch.setattr(full_scan, "run_batch", counting)
    monkeypatch.setattr("tsabench_hub.generate.sampling.scenarios.search_cct", search)
    rows = guided._guided_rows(Lab(QUICK, None, 1), 16)
    assert guided._runs(rows, 2) == sum(counted) + 16
