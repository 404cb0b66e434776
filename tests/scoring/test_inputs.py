"""What a model is given: the right config, on its own device, and as named tensors."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from support import rows_of, x_of
from torch import nn

import tsabench_hub as tsa


def test_a_model_of_another_config_is_told_which_configs_there_are(tiny):
    x = x_of(tiny, "train", "series")
    classifier = LogisticRegression(tol=1).fit(
        x.reshape(len(x), -1), rows_of(tiny, "train")["label"]
    )
    module = nn.Sequential(nn.Flatten(), nn.Linear(x[0].size, 2))
    for model in (classifier, module, lambda x: x[:, 0, -1] < 0.8):
        with pytest.raises(tsa.TsabenchError, match=r"config snapshot.*series \(x \[36, 5\]\)"):
            tsa.score(model, "tiny")
        assert tsa.score(model, "tiny", "series").config == "series"


@pytest.mark.parametrize(
    ("keep", "dtype"),
    [(nn.Module.register_buffer, torch.float64), (nn.Module.register_buffer, int), (setattr, int)],
)
def test_a_module_without_parameters_gets_its_input_on_its_own_device(tiny, keep, dtype):
    seen = set()

    class Rule(nn.Module):
        def forward(self, x):
            seen.add((x.device.type, x.dtype))
            return torch.zeros(len(x))

    keep(model := Rule(), "constant", torch.zeros(36, dtype=dtype, device="meta"))
    assert tsa.score(model, "tiny").score == 0.5
    assert seen == {("meta", torch.float32 if dtype is int else dtype)}


def test_an_output_in_half_precision_is_read(tiny):
    assert tsa.score(lambda x: torch.zeros(len(x), dtype=torch.bfloat16), "tiny").score == 0.5


class Pooling(nn.Module):
    def forward(self, inputs):
        lowest = inputs["bus"][..., 0].amin(1)
        faulted = inputs["bus"][..., 1].gather(1, inputs["place"])[:, 0]
        return (10 * (0.9 - lowest) + faulted).sigmoid()


SHAPES = {"bus": ("buses", 4), "place": (1,)}


def as_named(x):
    return {"bus": x.reshape(-1, 4, 9).transpose(0, 2, 1), "place": x[:, :9].argmin(1)[:, None]}


def test_several_named_inputs_reach_a_module_and_its_onnx_file_alike(tiny, tmp_path, monkeypatch):
    from tsabench_hub.registry.locator import locate
    from tsabench_hub.scoring import harness

    found = locate(tiny)
    stored = harness.read_answers(found, "snapshot")
    answers = replace(stored, inputs=lambda: as_named(stored.inputs()["x"]))
    monkeypatch.setattr(harness, "input_shapes", lambda config: SHAPES)
    example = answers.inputs()
    file = tsa.export_onnx(Pooling(), tmp_path / "m.onnx", example, shapes=SHAPES)
    own, exported = (harness.score_on(m, found, "snapshot", answers) for m in (Pooling(), file))
    assert own.score == exported.score != 0.5

    larger = {"bus": np.ones((2, 30, 4), np.float32), "place": np.full((2, 1), 29)}
    (p_unstable,) = onnxruntime.InferenceSession(file).run(None, larger)
    assert p_unstable == pytest.approx([0.5, 0.5])
    fixed = tsa.export_onnx(Pooling(), tmp_path / "fixed.onnx", example)
    with pytest.raises(tsa.TsabenchError, match=r"bus \[9, 4\], but .* bus \[buses, 4\]"):
        harness.score_on(fixed, found, "snapshot", answers)
