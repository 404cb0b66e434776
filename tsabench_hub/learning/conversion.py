"""Converts a torch module or a scikit-learn model to ONNX, and checks that the two agree."""

import contextlib
import copy
import io
import logging
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx

from tsabench_hub.learning.adapters import NO_TELEMETRY, adapted, first_line, is_torch_module
from tsabench_hub.learning.outputs import Output, are_probabilities
from tsabench_hub.learning.tensors import Shape, Tensors, as_argument, batches, row_count
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.errors import TsabenchError

_ROWS, _OPSET = "rows", 18
_TOLERANCE = 1e-3
_MOST_DIFFERING = 0.01  # A tree's threshold, rounded to float32, can send a rare row the other way.


class NoOnnxFormError(TsabenchError):
    """The model cannot be written as ONNX."""


def to_onnx(
    model: Any, inputs: Tensors, shapes: Mapping[str, Shape], outputs: Sequence[Output]
) -> bytes:
    """The model's ONNX file. It gives those of `outputs` that the model does."""
    if is_torch_module(model):
        model, convert = copy.deepcopy(model).cpu().float().eval(), _from_torch
    elif hasattr(model, "get_params"):
        convert = _from_sklearn
    else:
        raise NoOnnxFormError("Only a torch module or a scikit-learn model has an ONNX form.")
    expected = adapted(model, outputs)(inputs)
    given = [
        next(o for o in outputs if o.name == name and o.read(values) is values)
        for name, values in expected.items()
    ]
    for output in given:
        output.check(
            expected[output.name], np.array([f"row {k}" for k in range(row_count(inputs))])
        )

    def checked(converter: Callable[..., onnx.ModelProto]) -> bytes:
        data = converter(model, inputs, shapes, given).SerializeToString()
        _compare(data, inputs, expected)
        return data

    try:
        with _contained():
            if convert is _from_torch:
                with contextlib.suppress(Exception):  # The full exporter takes over, or says why.
                    return checked(_traced)
            return checked(convert)
    except TsabenchError:
        raise
    except Exception as error:  # The converters and the runtime raise many kinds.
        cause = first_line(error.__cause__ or error)
        raise NoOnnxFormError(f"The model cannot be written as ONNX: {cause}.") from error


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    """The converters print whole graphs and set environment variables. None of that gets out."""
    environment, disabled = dict(os.environ), logging.root.manager.disable
    os.environ.update(NO_TELEMETRY)
    logging.disable()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(disabled)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - os.environ.items())


def _as_submitted(model: Any, inputs: Tensors, outputs: list[Output]) -> tuple[Any, tuple[Any]]:
    """A module that takes a list of tensors and gives the outputs, and its arguments for 3 rows."""
    import torch

    def scores(tensors: Sequence[Any]) -> list[Any]:
        returned = model(as_argument(dict(zip(inputs, tensors, strict=True))))
        return [returned[o.name] for o in outputs] if isinstance(returned, Mapping) else [returned]

    with torch.no_grad():
        samples = [v.numpy() for v in scores([torch.tensor(v) for v in inputs.values()])]

    def submitted(values: Any, output: Output, sample: Array) -> Any:
        if output.is_binary and sample.shape[1:] == (2,):
            return (values if are_probabilities(sample) else values.softmax(1))[:, 1]
        return values if output.shape else values.reshape(-1)

    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.module = model

        def forward(self, tensors: list[Any]) -> tuple[Any, ...]:
            return tuple(map(submitted, scores(tensors), outputs, samples))

    return Wrapper().eval(), ([torch.tensor(values[:3]) for values in inputs.values()],)


def _traced(
    model: Any, inputs: Tensors, shapes: Mapping[str, Shape], outputs: list[Output]
) -> onnx.ModelProto:
    """By torch's older exporter, which saves seconds, but only records the path of one call.

    So it is refused where that path could depend on the values or on the length of a free axis.
    """
    import torch

    if any(isinstance(length, str) for shape in shapes.values() for length in shape):
        raise NoOnnxFormError("An input has a free axis.")
    names, file = [output.name for output in outputs], io.BytesIO()
    with (
        warnings.catch_warnings(record=True, action="always") as raised,
        mock.patch.object(torch._C, "_jit_onnx_log"),  # It prints a failed graph past sys.stdout.
    ):
        torch.onnx.export(
            *_as_submitted(model, inputs, outputs),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=names,
            dynamic_axes={name: {0: _ROWS} for name in (*inputs, *names)},
            opset_version=_OPSET,
            dynamo=False,
        )
    layers = Path(torch.nn.__file__).parent  # They read only shapes, to check them.
    for warning in raised:
        own = not Path(warning.filename).is_relative_to(layers)
        if own and issubclass(warning.category, torch.jit.TracerWarning):
            raise NoOnnxFormError(str(warning.message))
    return onnx.load_model_from_string(file.getvalue())


def _from_torch(
    model: Any, inputs: Tensors, shapes: Mapping[str, Shape], outputs: list[Output]
) -> onnx.ModelProto:
    import torch

    axes = [dict(enumerate((_ROWS, *shapes[name]))) for name in inputs]
    free = {a: torch.export.Dim(a) for each in axes for a in each.values() if isinstance(a, str)}
    program = torch.onnx.export(
        *_as_submitted(model, inputs, outputs),
        input_names=list(inputs),
        output_names=[output.name for output in outputs],
        dynamic_shapes=([{k: free[a] for k, a in each.items() if a in free} for each in axes],),
        external_data=False,
        verbose=False,
    )
    assert program is not None
    converted = program.model_proto
    for part in (*converted.graph.node, *converted.graph.value_info, converted.graph):
        del part.metadata_props[:]  # Stack traces, with the paths of the author's machine.
    return converted


def _from_sklearn(
    model: Any, inputs: Tensors, shapes: Mapping[str, Shape], outputs: list[Output]
) -> onnx.ModelProto:
    import skl2onnx

    ((name, values),), (output,) = inputs.items(), outputs
    probable = output.is_binary and hasattr(model, "predict_proba")
    converted = skl2onnx.to_onnx(
        model,
        values.reshape(len(values), -1)[:1],
        options={"zipmap": False} if probable else None,
        target_opset={"": _OPSET, "ai.onnx.ml": 3},
    )
    graph, helper, float32 = converted.graph, onnx.helper, onnx.TensorProto.FLOAT
    graph.node.insert(0, helper.make_node("Flatten", [name], [graph.input[0].name]))
    if output.shape or (output.is_binary and not probable):  # Its first output is the answer.
        last = helper.make_node("Cast", [graph.output[0].name], [output.name], to=float32)
    else:
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(int(probable)), "which"))
        last = helper.make_node("Gather", [graph.output[-1].name, "which"], [output.name], axis=1)
    graph.node.append(last)
    del graph.input[:], graph.output[:]
    graph.input.append(helper.make_tensor_value_info(name, float32, [_ROWS, *values.shape[1:]]))
    graph.output.append(helper.make_tensor_value_info(output.name, float32, [_ROWS, *output.shape]))
    if all(entry.domain for entry in converted.opset_import):
        converted.opset_import.append(helper.make_opsetid("", _OPSET))
    return converted


def _compare(data: bytes, inputs: Tensors, expected: dict[str, Array]) -> None:
    import onnxruntime

    options, rows = onnxruntime.SessionOptions(), row_count(inputs)
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    for size in (rows, 1):
        runs = [session.run(list(expected), batch) for batch in batches(inputs, size)]
        for (name, wanted), *found in zip(expected.items(), *runs, strict=True):
            error = np.abs(np.concatenate(found) - wanted).reshape(rows, -1).max(axis=1)
            if (~(error <= _TOLERANCE)).sum() > math.floor(_MOST_DIFFERING * rows):
                raise NoOnnxFormError(
                    f"In batches of {size}, the ONNX model's {name} differs from the original's "
                    f"by up to {error.max():.3g}. A row's output must not depend on other rows."
                )
