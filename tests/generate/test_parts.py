"""Datasets with several grids."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
import torch
from generate.recipes import (
    AS_STORED,
    LOCAL,
    Local,
    build,
    by_speed,
    labels,
    maker_of,
    parts,
    recipe,
)
from sklearn.metrics import balanced_accuracy_score
from support import cli_error, cli_json, rows_of

import tsabench_hub as tsa
from tsabench_hub.registry.build import builder

LOADS = parts(stiff='name = "wscc9"', soft='name = "wscc9", constant_current = 1')
GRIDS = parts(nine='name = "wscc9"', eleven='name = "kundur"')


def test_a_row_is_simulated_on_its_own_parts_grid_whatever_its_batch(tmp_path):
    maker = maker_of(tmp_path, LOADS, AS_STORED)
    table = maker.rows("train", range(6))[0]
    assert table.equals(pa.concat_tables(maker.rows("train", [group])[0] for group in range(6)))
    assert Counter(table["part"].to_pylist()) == {"stiff": 12, "soft": 12}
    grids = {"stiff": "wscc9", "soft": tsa.load_grid("wscc9", constant_current=1)}
    for row in table.to_pylist()[::3]:
        words = {"fault_bus": row["fault_bus"], "trip": row["tripped_branch"] or None}
        run = tsa.simulate(grids[row["part"]], clear_s=row["clearing_time_s"], horizon_s=3, **words)
        assert row["max_angle_spread_deg"] == pytest.approx(run.max_angle_spread_deg, abs=1e-3)
    even_groups = maker.groups_by_part("train", range(0, 400, 2))
    assert 80 < len(even_groups["soft"]) < 120


def test_parts_with_files_of_their_own_resume_verify_and_compare(tmp_path, monkeypatch):
    base = tsa.load_grid("wscc9")
    (tmp_path / "b.dyr").write_bytes(base.dyr.read_bytes())
    changes = [
        parts(a='name = "wscc9"', b='name = "wscc9", dyr = "b.dyr", constant_current = 1'),
        ("test = { rows = 24 }", 'test = { rows = 24 }\ntest_b = { rows = 8, parts = ["b"] }'),
    ]
    whole, save = build(tmp_path, *changes), builder.save_shard

    def save_and_stop(*arguments):
        save(*arguments)
        raise OSError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(builder, "save_shard", save_and_stop)
        cli_error("build", tmp_path / "recipe.toml", "--store", tmp_path / "again")
    resumed = tsa.build(tmp_path / "recipe.toml", store=tmp_path / "again")
    assert (resumed / "manifest.json").read_bytes() == (whole / "manifest.json").read_bytes()
    assert set(rows_of(whole, "test_b", "series")["part"]) == {"b"}
    assert {check.status for check in tsa.verify(whole, rows=32).checks} == {"passed"}
    card = (whole / "README.md").read_text()
    assert ("Grid of the part `b`" in card, "only the parts `b`" in card) == (True, True)

    (tmp_path / "b.dyr").write_bytes(base.dyr.read_bytes() + b"\n")
    assert "has changed" in tsa.verify(whole).checks[-1].detail
    changed = cli_json("diff", resumed, build(tmp_path, *changes))
    assert (list(changed["recipe"]), changed["part"]) == (["parts.b.grid.dyr"], "major")


class BySpeed(torch.nn.Module):
    def forward(self, inputs):
        speed = inputs["speed"]
        return (speed[:, 0].amax(dim=1) - speed[:, 0].amin(dim=1) > 0.012).float()


def test_grids_of_different_sizes_are_stored_with_free_axes_and_scored(tmp_path, monkeypatch):
    tsa.register(Local)
    folder = build(tmp_path, GRIDS, LOCAL, labels("critical_machines"))
    stored = json.loads((folder / "manifest.json").read_text())["configs"]["local"]["inputs"]
    shapes = {name: tuple(tensor["shape"]) for name, tensor in stored.items()}
    assert shapes == {"voltage": ("buses", 2), "speed": (2, "machines"), "bus": ("machines",)}
    rows = list(tsa.load_dataset(folder, split="test").with_format("numpy"))
    streamed = tsa.load_dataset(folder, split="test", streaming=True).with_format("numpy")
    for row, again in zip(rows, streamed, strict=True):
        graph = tsa.load_graph(folder, part=row["part"])
        assert row["voltage"].shape == (len(graph["buses"]["number"]), 2)
        assert row["bus"].tolist() == graph["machines"]["bus"].tolist()
        assert row["critical_machines"].shape == row["bus"].shape
        np.testing.assert_array_equal(row["speed"], again["speed"])
    with pytest.raises(tsa.TsabenchError, match="one of: nine, eleven"):
        tsa.load_graph(folder)
    assert {check.status for check in tsa.verify(folder, rows=24).checks} == {"passed"}
    assert cli_json("diff", folder, folder)["part"] is None

    called = [by_speed({"speed": row["speed"][None]})[0] for row in rows]
    expected = balanced_accuracy_score([row["label"] for row in rows], called)
    assert tsa.score(by_speed, folder).tasks["status"].score == pytest.approx(expected, abs=1e-5)
    monkeypatch.chdir(tmp_path)
    example = {name: np.stack([rows[0][name]] * 3) for name in shapes}
    model = tsa.export_onnx(BySpeed(), "model.onnx", example, shapes=shapes)
    store = ["--store", tmp_path / "store"]
    tsa.submit(model, "plain", name="speed", authors="Us", store=store[1])
    (entry,) = cli_json("round", "--dataset", "plain", "--seed", 5, *store)["entries"]
    assert entry["public"]["status"] == pytest.approx(expected, abs=1e-5)
    assert (entry["problem"], entry["fresh"]["status"] > 0.6) == ("", True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([GRIDS], "configs.series: its axis 'features' is fixed, but has the length 36 in"),
        ([LOADS, ("rows = 24", 'rows = 24, parts = ["sofd"]')], "Did you mean 'soft'?"),
        ([LOADS, ('"soft"', '"stiff"')], "two have the same name"),
        ([LOADS, ("[simulation]", '[grid]\nname = "smib"\n[simulation]')], "either [grid] or"),
        ([LOADS, ("constant_current", "constant_curent")], "Did you mean 'constant_current'?"),
        ([GRIDS, ("[faults]", "[faults]\nbuses = [10]")], "parts.nine: faults.buses: wscc9 has no"),
        ([parts(a='name = "wscc"')], "parts.a.grid: Unknown grid 'wscc'"),
    ],
)
def test_parts_that_do_not_fit_are_refused_before_the_build(tmp_path, changes, message):
    assert message in cli_error("build", recipe(tmp_path, *changes), "--store", tmp_path / "store")
    assert not (tmp_path / "store").exists()
