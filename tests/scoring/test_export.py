import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import ROOT
from torch import nn

from tsabench_hub import TsabenchError, export_onnx
from tsabench_hub.learning import networks
from tsabench_hub.learning.training import choose_device

X = np.random.default_rng(0).normal(3, 2, (64, 4, 24)).astype(np.float32)
Y = (X[:, 0, 0] > 3).astype(int)


def run(path, x):
    session = onnxruntime.InferenceSession(path)
    return dict(
        zip([o.name for o in session.get_outputs()], session.run(None, {"x": x}), strict=True)
    )


@pytest.mark.parametrize(
    "make", [networks.mlp, networks.cnn, networks.Lstm, lambda x: networks.Encoder(x, 4)]
)
def test_each_network_exports_to_one_file_with_its_scaling(tmp_path, make):
    network = make(X)
    path = export_onnx(network, tmp_path / "model.onnx", X)
    assert network.training
    expected = network.eval()(torch.tensor(X[:7])).softmax(1)[:, 1].detach().numpy()
    assert run(path, X[:7])["p_unstable"] == pytest.approx(expected, abs=1e-5)
    assert list(tmp_path.iterdir()) == [path]
    assert str(ROOT).encode() not in path.read_bytes()


def test_the_full_encoder_has_the_papers_size():
    weights = sum(p.numel() for p in networks.Encoder(np.ones((2, 4, 400))).parameters())
    assert weights == pytest.approx(3.2e6, 0.02)


def test_probabilities_are_not_put_through_a_second_softmax(tmp_path):
    network = nn.Sequential(nn.Flatten(), nn.Linear(96, 2), nn.Softmax(1))
    found = run(export_onnx(network, tmp_path / "m.onnx", X), X)["p_unstable"]
    assert found == pytest.approx(network(torch.tensor(X))[:, 1].detach().numpy(), abs=1e-5)


def test_scikit_learn_models_export_with_their_pipeline(tmp_path):
    flat = X.reshape(64, -1)
    classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(flat, Y)
    found = run(export_onnx(classifier, tmp_path / "c.onnx", X), X)
    assert found["p_unstable"] == pytest.approx(classifier.predict_proba(flat)[:, 1], abs=1e-4)
    hard = SVC().fit(flat, Y)
    assert run(export_onnx(hard, tmp_path / "s.onnx", X), X)["p_unstable"] == pytest.approx(
        hard.predict(flat)
    )
    regressor = Ridge().fit(flat, flat[:, 0])
    found = run(export_onnx(regressor, tmp_path / "r.onnx", X, output="margin_s"), X)
    assert found["margin_s"] == pytest.approx(regressor.predict(flat), abs=1e-4)


class Centred(nn.Module):
    def forward(self, x):
        return (x[:, 0, 0] - x[:, 0, 0].mean()).sigmoid()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Centred(), "must not depend on other rows"),
        (nn.Sequential(nn.Flatten(), nn.Linear(96, 1)), "a logit needs a sigmoid"),
        (nn.Flatten(), r"has the shape \[64, 96\]"),
        (LogisticRegression(), "must be fitted"),
        (len, "Only a torch module or a scikit-learn model"),
    ],
)
def test_a_model_that_would_be_a_bad_submission_is_not_written(tmp_path, model, message):
    with pytest.raises(TsabenchError, match=message):
        export_onnx(model, tmp_path / "m.onnx", X)
    assert not list(tmp_path.iterdir())


def test_a_gpu_is_used_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    assert [choose_device(name).type for name in ("auto", "CPU", "cuda:0")] == [
        "cuda",
        "cpu",
        "cuda",
    ]
    with pytest.raises(TsabenchError, match="no device 'cuda:1' here"):
        choose_device("cuda:1")


def test_boosted_trees_export(tmp_path):
    flat = X.reshape(64, -1)
    trees = HistGradientBoostingClassifier(max_iter=5).fit(flat, Y)
    found = run(export_onnx(trees, tmp_path / "t.onnx", X), X)["p_unstable"]
    assert found == pytest.approx(trees.predict_proba(flat)[:, 1], abs=1e-4)


WATCHED = """
import logging, os, numpy as np, torch, tsabench_hub as tsa

class Branching(torch.nn.Module):
    def forward(self, x):
        return x[:, 0].sigmoid() if x.sum() > 0 else x[:, 1].sigmoid()

def state():
    loggers = [logging.getLogger(name) for name in ("", "torch", "torch.onnx", "torch.export")]
    return dict(os.environ), [each.level for each in loggers], logging.root.manager.disable

before, x = state(), np.ones((4, 3), np.float32)
tsa.export_onnx(torch.nn.Linear(3, 2), "m.onnx", x)
try:
    tsa.export_onnx(Branching(), "m.onnx", x)
except tsa.TsabenchError as error:
    print(len(str(error).splitlines()), state() == before)
logging.getLogger("torch.export").warning("still heard")
"""


def test_exporting_prints_nothing_and_leaves_the_environment_and_the_logs_alone(tmp_path):
    fresh = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "TORCHINDUCTOR_"))}
    done = subprocess.run(
        [sys.executable, "-c", WATCHED], cwd=tmp_path, env=fresh, capture_output=True, text=True
    )
    assert done.stdout == "1 True\n", done.stderr
    assert [line.endswith("still heard") for line in done.stderr.splitlines()] == [True]


class Spectrum(nn.Module):
    def forward(self, x):
        return torch.fft.rfft(x[:, 0]).abs()[:, 1].sigmoid()


def test_an_operator_that_only_the_newer_exporter_has_exports_silently(tmp_path, capfd):
    found = run(export_onnx(Spectrum(), tmp_path / "m.onnx", X), X)["p_unstable"]
    assert found == pytest.approx(Spectrum()(torch.tensor(X)).numpy(), abs=1e-4)
    assert tuple(capfd.readouterr()) == ("", "")
