"""Events, labels, inputs and tasks that are not the package's own."""

import numpy as np
import pytest
from generate.recipes import (
    LOCAL,
    Capacitor,
    Local,
    PeakVoltages,
    build,
    by_speed,
    event,
    labels,
    maker_of,
    recipe,
)
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error
from support import cli_error, cli_json, rows_of

import tsabench_hub as tsa

CAPACITOR = event("capacitor", "bus = { choose = [5, 6] }, mvar = { range = [40, 90] }")


class Overvoltage(tsa.Task):
    name, question, target = "overvoltage", "How high do voltages rise?", PeakVoltages.name
    output = tsa.Output("peaks", ("buses",))
    metric = tsa.Metric("mae_pu", "Mean absolute error", "pu")

    def row_scores(self, predicted, rows):
        return np.abs(predicted - rows[self.target]).mean(axis=1)


def physics_check(folder):
    found = tsa.verify(folder, rows=24)
    assert found.ok, found.checks
    return found.checks[-1]


def test_an_event_a_label_and_a_task_from_outside_build_and_score_a_dataset(tmp_path, forget):
    for member in (Capacitor, PeakVoltages, Overvoltage):
        tsa.register(member)
    folder = build(tmp_path, CAPACITOR, labels(PeakVoltages.name))
    without = build(tmp_path / "without", labels(PeakVoltages.name))
    peaks, usual = (
        np.stack(rows_of(each, "test", "series")[PeakVoltages.name]) for each in (folder, without)
    )
    stable = rows_of(without, "test", "series")["label"] == 0
    assert (peaks - usual)[stable, 4:6].max(axis=1).min() > 0.01
    result = tsa.score(lambda x: {"peaks": np.ones((len(x), 9))}, folder)
    assert result.tasks["overvoltage"].score == pytest.approx(
        mean_absolute_error(peaks, np.ones_like(peaks)), abs=1e-5
    )
    assert physics_check(folder).status == "passed"
    card = (folder / "README.md").read_text()
    assert "`capacitor` (bus among 5, 6; mvar from 40 to 90) happens in 100%" in card
    assert ("float64 [9]" in card, "<b>" in card) == (True, False)

    forget()
    loaded = tsa.load_dataset(folder, split="test").with_format("arrow")[:][PeakVoltages.name]
    assert loaded.to_pylist() == peaks.tolist()
    skipped = physics_check(folder)
    assert (skipped.status, "peak_voltages_pu" in skipped.detail) == ("skipped", True)
    changed = cli_json("diff", without, folder)
    assert changed["splits"]["test"]["changed"][PeakVoltages.name] == 24
    assert list(tsa.score(lambda x: np.zeros(len(x)), folder).tasks) == ["status"]
    assert "tsabench_hub.register" in cli_error(
        "build", tmp_path / "recipe.toml", "--store", tmp_path
    )


def test_an_input_with_several_tensors_builds_loads_streams_and_is_scored(tmp_path, forget):
    tsa.register(Local)
    folder = build(tmp_path, LOCAL, ('"local" }', '"local", frames = 3 }'))
    assert physics_check(folder).status == "passed"
    forget()
    whole = tsa.load_dataset(folder, split="test").with_format("numpy")[:]
    assert list(whole)[:6] == ["id", "group", "voltage", "speed", "bus", "label"]
    assert [whole[name].shape for name in Local.tensors] == [(24, 9, 3), (24, 3, 3), (24, 3)]
    streamed = tsa.load_dataset(folder, split="test", streaming=True).with_format("numpy")
    np.testing.assert_array_equal([row["voltage"] for row in streamed], whole["voltage"])
    assert tsa.load_graph(folder)["features"]["frame"].tolist() == [0, 1, 2]
    expected = balanced_accuracy_score(whole["label"], by_speed(whole))
    assert tsa.score(by_speed, folder).tasks["status"].score == pytest.approx(expected, abs=1e-5)
    assert expected > 0.55
    assert physics_check(folder).status == "skipped"
    assert cli_json("diff", folder, folder)["part"] is None


def test_a_draft_is_built_again_when_its_label_changes(tmp_path):
    for value in (1, 2):
        source = (
            "class Constant(tsa.Label):\n    name, meaning = 'constant', ''\n"
            f"    def values(self, trials): return [{value}] * len(trials)"
        )
        exec(source, names := {"tsa": tsa, "__name__": "notebook"})
        tsa.register(names["Constant"])
        folder = build(tmp_path, labels("constant"), ("48", "12"))
        assert set(rows_of(folder, "test", "series")["constant"]) == {value}
    written = (folder / "manifest.json").stat().st_mtime_ns
    build(tmp_path, labels("constant"), ("48", "12"))
    assert (folder / "manifest.json").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("declared", "values", "message"),
    [
        ({}, lambda t: np.zeros((len(t), 2)), r"gave the shape \[4, 2\], and it declares \[4\]"),
        ({"dtype": "int64"}, lambda t: np.full(len(t), np.nan), "Only a float can be missing"),
        ({"dtype": "bool"}, lambda t: np.full(len(t), 0.5), "bool cannot hold"),
        ({"dtype": "string"}, lambda t: np.zeros(len(t)), "string cannot hold"),
        ({}, lambda t: ["a"] * len(t), "not float64"),
        ({}, lambda t: t.voltages([0], 50), "more than it declares"),
        ({"shape": ("feeders",)}, None, "no length for 'feeders'"),
        ({"dtype": "complex"}, None, "dtype must be one of"),
        ({"shape": 3}, None, "must be a tuple"),
        ({"name": "label"}, None, "is taken"),
    ],
)
def test_a_label_that_is_not_as_it_declares_is_refused(tmp_path, declared, values, message):
    body = {"name": "odd", "meaning": "", "values": lambda self, t: values(t), **declared}
    with pytest.raises(tsa.TsabenchError, match=message):  # noqa: PT012
        tsa.register(type("Odd", (tsa.Label,), body))
        maker_of(tmp_path, labels("odd")).rows("train", [0])


def test_an_outside_inputs_options_are_checked(tmp_path):
    tsa.register(Local)
    for option, message in (
        ("frame = 3", "configs.local: unknown key 'frame'. Did you mean 'frames'?\n"),
        ('frames = "many"', "configs.local.frames: input should be a valid integer"),
    ):
        path = recipe(tmp_path, LOCAL, ('"local" }', f'"local", {option} }}'))
        assert message in cli_error("build", path, "--store", tmp_path)
