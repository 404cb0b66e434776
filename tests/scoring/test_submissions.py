import pickle

import numpy as np
import onnx
import onnx.parser
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from support import cli, cli_error, cli_json, x_of

import tsabench_hub as tsa


def test_a_predictions_file_is_scored_on_each_split_and_averaged(tmp_path, truth, predictions):
    predictions.sample(frac=1, random_state=0).to_parquet(tmp_path / "p.parquet")
    printed = cli_json("score", tmp_path / "p.parquet", "--dataset", "tiny", "--config", "series")
    called = predictions["p_unstable"] >= 0.5
    expected = {
        s: balanced_accuracy_score(rows["label"], called[rows.index])
        for s, rows in truth.groupby("split")
    }
    assert {s: m["balanced_accuracy"] for s, m in printed["splits"].items()} == pytest.approx(
        expected, abs=1e-5
    )
    assert printed["score"] == pytest.approx(np.mean(list(expected.values())), abs=1e-5)
    assert printed["interval"][0] < printed["score"] < printed["interval"][1]
    errors = (predictions["margin_s"] - truth["margin_s"]).abs()[truth["cct_status"] == "ok"]
    assert printed["tasks"]["margin"]["score"] == pytest.approx(
        1000 * errors.groupby(truth["split"]).mean().mean()
    )


def test_damping_is_scored_in_points(tmp_path, ringing):
    data = tsa.load_dataset(ringing, "short")
    rows = pd.concat(
        data[split].remove_columns("x").to_pandas() for split in ("test", "test_stress")
    )
    rows[["id"]].assign(damping_ratio=rows["damping_ratio"] + 0.06).to_csv(tmp_path / "d.csv")
    result = tsa.score(tmp_path / "d.csv", ringing, "short")
    assert (list(result.tasks), result.score) == (["damping"], pytest.approx(6))
    assert result.splits["test"]["wrongly_above_rate"] == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv(sep=";", decimal=","),
        lambda table: (
            "\ufeffMy results, final\n\n" + table.to_csv(index=False, lineterminator="\r\n\r\n")
        ),
        lambda table: table.rename(columns={"id": " ID", "p_unstable": "P Unstable"}).to_csv(
            sep="\t"
        ),
        lambda table: table.assign(note="a, b").to_csv(index=False, quoting=1) + ",,,\n",
    ],
)
def test_a_file_saved_another_way_gives_the_same_result(tmp_path, predictions, save):
    predictions.to_csv(tmp_path / "clean.csv", index=False)
    (tmp_path / "other.csv").write_bytes(save(predictions).encode())
    assert (
        tsa.score(tmp_path / "other.csv", "tiny").tasks
        == tsa.score(tmp_path / "clean.csv", "tiny").tasks
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[2:], "2 of 320 test rows are missing: test-000000, test-000001"),
        (lambda t: pd.concat([t, t[:1]]), "line 322: 1 ids are repeated: test-000000"),
        (
            lambda t: t.replace("test-000003", "test-00003"),
            "1 ids are not test rows: 'test-00003'. Did you mean 'test-000003'?",
        ),
        (
            lambda t: t.assign(p_unstable=t["p_unstable"].mask(t.index == 1)),
            "NaN or infinite in 1 rows. First: test-000001",
        ),
        (lambda t: t.assign(p_unstable=100 * t["p_unstable"]), "p_unstable is outside 0 to 1"),
        (
            lambda t: t.assign(margin_s="high"),
            "line 2: margin_s must be a plain number, not 'high'",
        ),
        (lambda t: t.rename(columns={"p_unstable": "p_unstabel"}), "Did you mean 'p_unstable'?"),
        (lambda t: t.rename(columns={"id": "ids"}), "Did you mean 'id' where it says 'ids'?"),
        (lambda t: t.replace("test-000000", ""), "line 2: 1 rows have no id"),
        (lambda t: t[:0], "the table has no rows"),
    ],
)
def test_a_wrong_predictions_file_is_refused(tmp_path, predictions, change, message):
    change(predictions).to_csv(tmp_path / "p.csv", index=False)
    error = cli_error("score", tmp_path / "p.csv", "--dataset", "tiny")
    assert "p.csv" in error
    assert message in error


def test_a_classifier_a_module_a_function_and_their_onnx_file_score_alike(tmp_path, tiny):
    train = tsa.load_dataset("tiny", split="train")
    classifier = LogisticRegression(max_iter=2000).fit(
        x_of(tiny, "train", "snapshot"), train["label"][:]
    )
    module = torch.nn.Sequential(torch.nn.Linear(36, 1), torch.nn.Sigmoid())
    module[0].weight.data = torch.tensor(classifier.coef_).float()
    module[0].bias.data = torch.tensor(classifier.intercept_).float()
    file = tsa.export_onnx(classifier, tmp_path / "m.onnx", train)
    results = [
        tsa.score(model, "tiny") for model in (classifier, module, classifier.predict_proba, file)
    ]
    assert [result.score for result in results] == [results[0].score] * 4
    assert results[0].splits["test"]["balanced_accuracy"] > 0.8
    assert [result.verified for result in results] == [False, False, False, True]
    assert results[3].submission.size_bytes == file.stat().st_size


def test_a_model_sees_every_x_but_shuffled(tiny, truth):
    seen = []
    tsa.score(lambda x: seen.append(x) or np.zeros(len(x)), "tiny")
    stored = np.stack(truth["x"])
    assert (seen[0].dtype, sorted(map(bytes, seen[0]))) == (np.float32, sorted(map(bytes, stored)))
    assert (seen[0][:120, None] == stored[None, :120]).all(axis=2).sum() < 80


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["model.pkl", "model.onnx", "model.pt", "model.pt2", "model.csv"])
def test_a_saved_program_is_refused_unopened(tmp_path, name):
    if name.startswith("model.pt"):
        torch.save(Trap(tmp_path / "sprung"), tmp_path / name)
    else:
        (tmp_path / name).write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    assert "export_onnx" in cli_error("score", tmp_path / name, "--dataset", "tiny")
    assert not (tmp_path / "sprung").exists()


def write_model(path, body, x="float[N, 36] x", output="p_unstable"):
    header = '<ir_version: 9, opset_import: ["" : 13, "mine" : 1]>'
    mean = "mean = ReduceMean <axes = [1], keepdims = 0> (x)"
    text = f"{header} model ({x}) => (float[N] {output}) {{ {mean}\n {body} }}"
    onnx.save(onnx.parser.parse_model(text), path)
    return path


SIGMOID = "p_unstable = Sigmoid(mean)"
ENDLESS = """
    times = Constant <value = int64 {9000000000000000000}> ()
    p_unstable = Loop (times, , mean) <
    body = turn (int64 k, bool go, float[A] v) => (bool on, float[B] w) {
        on = Identity(go)
        w = %s
    }>"""


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            {"body": "p_unstable = mine.Magic(mean)"},
            "custom operators are not allowed: mine::Magic",
        ),
        ({"body": ENDLESS % "mine.Hidden(v)"}, "custom operators are not allowed: mine::Hidden"),
        ({"body": SIGMOID, "x": "float[1, 36] x"}, "batch size is fixed at 1"),
        (
            {"body": SIGMOID, "x": "float[N, 36, 5] x"},
            r"takes rows of the shape x \[36, 5\].*--config: series",
        ),
        (
            {"body": SIGMOID, "x": "float[N, 36] x, float[N] label"},
            r"may have only the inputs 'x' \(float32\)",
        ),
        ({"body": "p = Sigmoid(mean)", "output": "p"}, "Did you mean 'p_unstable'"),
        (
            {"body": "damping_ratio = Abs(mean)", "output": "damping_ratio"},
            "needs the output p_unstable",
        ),
        ({"body": "p_unstable = Exp(mean)"}, "outside 0 to 1"),
        ({"body": "p_unstable = Softmax(mean)"}, "depends on the other rows"),
    ],
)
def test_an_onnx_file_that_breaks_a_rule_is_refused(tmp_path, tiny, model, message):
    with pytest.raises(tsa.TsabenchError, match=rf"m\.onnx: .*{message}"):
        tsa.score(write_model(tmp_path / "m.onnx", **model), "tiny")


def test_external_data_other_files_and_oversize_are_refused(tmp_path, tiny):
    model = onnx.load(write_model(tmp_path / "m.onnx", SIGMOID))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(500, np.float32), "spare"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    assert "external data" in cli_error("score", tmp_path / "m.onnx", "--dataset", "tiny")
    (tmp_path / "m.onnx").write_text("id,p_unstable\n")
    assert "not an ONNX model" in cli_error("score", tmp_path / "m.onnx", "--dataset", "tiny")
    with (tmp_path / "m.onnx").open("wb") as sparse:
        sparse.truncate(501_000_000)
    assert "limit of 500 MB" in cli_error("score", tmp_path / "m.onnx", "--dataset", "tiny")


@pytest.mark.parametrize(
    ("step", "limits", "message"),
    [
        ("Sigmoid(v)", tsa.Limits(time_s=2), "stopped at the time limit of 2 s"),
        (
            "Concat <axis = 0> (v, v)",
            tsa.Limits(memory_mb=400),
            "stopped at the memory limit of 400 MB",
        ),
    ],
)
def test_a_model_that_loops_or_allocates_without_end_is_stopped(
    tmp_path, tiny, step, limits, message
):
    with pytest.raises(tsa.TsabenchError, match=message):
        tsa.score(write_model(tmp_path / "m.onnx", ENDLESS % step), "tiny", limits=limits)


def test_the_latex_table_escapes_names(tmp_path, predictions):
    predictions.to_csv(tmp_path / "50%_a&b.csv")
    printed = cli(
        "score", tmp_path / "50%_a&b.csv", "--dataset", "tiny", "--format", "latex"
    ).stdout
    assert r"\caption{50\%\_a\&b on tiny" in printed
    assert (printed.count(r"\begin{tabular}"), printed.count(r"test\_boundary &")) == (2, 2)


def with_function(path, domain, name):
    imports = f'opset_import: ["" : 13, "{domain}" : 1]' if domain else 'opset_import: ["" : 9]'
    text = f"""<ir_version: 9, {imports}> model (float[N, 36] x) => (float[N] p_unstable) {{
        mean = ReduceMean <axes = [1], keepdims = 0> (x)
        inner = {f"{domain}.{name}".lstrip(".")}(mean)
        p_unstable = Sigmoid(inner)
    }}
    <domain: "{domain}", {imports}> {name} (a) => (b) {{ b = Neg(a) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def test_a_local_function_cannot_stand_for_an_operator_of_the_runtime(tmp_path, tiny):
    for domain, name in (("com.microsoft", "Gelu"), ("", "Scale")):
        with pytest.raises(tsa.TsabenchError, match=f"not allowed: {domain}::{name}"):
            tsa.score(with_function(tmp_path / "m.onnx", domain, name), "tiny")
    own = tsa.score(with_function(tmp_path / "m.onnx", "mine", "Gelu"), "tiny")
    assert own.score == tsa.score(lambda x: x.mean(axis=1) <= 0, "tiny").score


def test_every_domain_of_the_runtime_is_closed_to_local_functions(tmp_path):
    from onnxruntime.capi import _pybind_state as runtime

    from tsabench_hub.scoring.submissions.onnx_child import _check_contents

    operators = [*runtime.get_all_operator_schema(), *runtime.get_all_opkernel_def()]
    for domain in {operator.domain for operator in operators}:
        with pytest.raises(tsa.TsabenchError, match="custom operators"):
            _check_contents(with_function(tmp_path / "m.onnx", domain, "Own").read_bytes())
