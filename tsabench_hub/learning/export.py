"""Turns a torch module or a scikit-learn model into an ONNX submission, and checks it."""

import copy
import logging
import math
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tsabench_hub.learning.adapters import is_torch_module, predictor
from tsabench_hub.learning.outputs import OUTPUTS, are_probabilities, check_values
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike, replacing

_CHECKED_ROWS = 256
_TOLERANCE = 1e-3
_MOST_DIFFERING = 0.01  # A tree's threshold, rounded to float32, can send a rare row the other way.


class NoOnnxFormError(TsabenchError):
    """The model cannot be written as ONNX."""


def export_onnx(model: Any, path: PathLike, example: Any, *, output: str = "p_unstable") -> Path:
    """Write `model` as a submission. `example` is a split, or an array of some rows of `x`.

    Scaling must be part of the model: a layer of the module, or a step of the pipeline. `output`
    names the value of a model that gives one a row.
    """
    if output not in OUTPUTS:
        raise unknown("output", output, OUTPUTS)
    if hasattr(example, "select"):
        example = column_array(example.with_format("arrow")[:_CHECKED_ROWS]["x"])
    if isinstance(example, Mapping) or np.ndim(example) < 2 or len(example) < 3:
        raise TsabenchError(
            "example must be one split, such as data['train'], or an array of at least 3 rows of x."
        )
    x = np.array(example[:_CHECKED_ROWS], np.float32)
    if is_torch_module(model):
        model, convert = copy.deepcopy(model).cpu().float().eval(), _from_torch
    elif hasattr(model, "get_params"):
        convert = _from_sklearn
    else:
        raise NoOnnxFormError("Only a torch module or a scikit-learn model has an ONNX form.")
    expected = predictor(model, output)(x)
    for name, values in expected.items():
        check_values(name, values, np.char.add("row ", np.arange(len(x)).astype(str)))
    try:
        with warnings.catch_warnings(action="ignore"):
            data = convert(model, x, list(expected)).SerializeToString()
        _compare(data, x, expected)
    except TsabenchError:
        raise
    except Exception as error:  # The converters and the runtime raise many kinds.
        cause = str(error.__cause__ or error).strip().splitlines()[0][:300]
        raise NoOnnxFormError(f"The model cannot be written as ONNX: {cause}") from error
    with replacing(path) as side:
        side.write_bytes(data)
    return Path(path)


def _from_torch(model: Any, x: Array, names: list[str]) -> onnx.ModelProto:
    import torch

    def scores(batch: Any) -> list[Any]:
        returned = model(batch)
        return [returned[name] for name in names] if isinstance(returned, Mapping) else [returned]

    with torch.no_grad():
        samples = [values.numpy() for values in scores(torch.tensor(x))]
    two_classes = [values.shape[1:] == (2,) for values in samples]
    logits = [two and not are_probabilities(v) for two, v in zip(two_classes, samples, strict=True)]

    class Submission(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.module = model

        def forward(self, x: Any) -> tuple[Any, ...]:
            found = zip(scores(x), two_classes, logits, strict=True)
            return tuple(
                (v.softmax(1) if raw else v)[:, 1] if two else v.reshape(-1)
                for v, two, raw in found
            )

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program = torch.onnx.export(
        Submission().eval(),
        (torch.tensor(x[:3]),),
        input_names=["x"],
        output_names=names,
        dynamic_shapes=({0: torch.export.Dim("rows")},),
        external_data=False,
        verbose=False,
    )
    assert program is not None
    converted = program.model_proto
    for part in (*converted.graph.node, *converted.graph.value_info, converted.graph):
        del part.metadata_props[:]  # Stack traces, with the paths of the author's machine.
    return converted


def _from_sklearn(model: Any, x: Array, names: list[str]) -> onnx.ModelProto:
    from skl2onnx import to_onnx

    probable = names == ["p_unstable"] and hasattr(model, "predict_proba")
    options = {"zipmap": False} if probable else None
    converted = to_onnx(
        model, x.reshape(len(x), -1)[:1], options=options, target_opset={"": 18, "ai.onnx.ml": 3}
    )
    graph, helper = converted.graph, onnx.helper
    flat, float32 = graph.input[0].name, onnx.TensorProto.FLOAT
    graph.node.insert(0, helper.make_node("Flatten", ["x"], [flat]))
    if names == ["p_unstable"] and not probable:  # Its first output is the class itself.
        graph.node.append(helper.make_node("Cast", [graph.output[0].name], names, to=float32))
    else:
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(int(probable)), "which"))
        graph.node.append(
            helper.make_node("Gather", [graph.output[-1].name, "which"], names, axis=1)
        )
    del graph.input[:], graph.output[:]
    graph.input.append(helper.make_tensor_value_info("x", float32, ["rows", *x.shape[1:]]))
    graph.output.append(helper.make_tensor_value_info(names[0], float32, ["rows"]))
    if all(entry.domain for entry in converted.opset_import):
        converted.opset_import.append(helper.make_opsetid("", 18))
    return converted


def _compare(data: bytes, x: Array, expected: dict[str, Array]) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    for size in (len(x), 1):
        batches = [
            session.run(list(expected), {"x": x[k : k + size]}) for k in range(0, len(x), size)
        ]
        for (name, wanted), *found in zip(expected.items(), *batches, strict=True):
            error = np.abs(np.concatenate(found) - wanted)
            if (~(error <= _TOLERANCE)).sum() > math.floor(_MOST_DIFFERING * len(x)):
                raise NoOnnxFormError(
                    f"In batches of {size}, the ONNX model's {name} differs from the original's "
                    f"by up to {error.max():.3g}. A row's output must not depend on other rows."
                )
