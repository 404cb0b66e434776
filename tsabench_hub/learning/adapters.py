"""Calls a function, a torch module or a scikit-learn model in one way."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tsabench_hub.learning.outputs import Output, named_outputs
from tsabench_hub.learning.tensors import Tensors, as_argument, row_count, shapes_in_words
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.errors import TsabenchError

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
"""The environment in which ONNX Runtime must start."""
Predictor = Callable[[Array], dict[str, Floats]]
"""A model of a single-grid config, as a plain function of `x`."""


class InputMismatchError(TsabenchError):
    """A model fails on its inputs, as one does that was made for another config."""


def is_torch_module(model: object) -> bool:
    """Without importing torch for a model that is not one."""
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def adapted(model: object, outputs: Sequence[Output]) -> Callable[[Tensors], dict[str, Floats]]:
    """A function from named inputs to named outputs. Unnamed values are the first of `outputs`."""
    if is_torch_module(model):
        call = _torch_call(model)
    elif hasattr(model, "predict_proba") or hasattr(model, "predict"):
        call = _sklearn_call(model, outputs[0])
    elif callable(model):
        call = lambda inputs: model(as_argument(inputs))  # noqa: E731
    else:
        raise TsabenchError(
            f"A {type(model).__name__} is not a model. Give a function, a torch module, a "
            "scikit-learn classifier, or the path of an ONNX or predictions file."
        )

    def predict(inputs: Tensors) -> dict[str, Floats]:
        try:
            returned = call(inputs)
        except TsabenchError:
            raise
        except Exception as error:  # The model is the user's own code.
            shapes = shapes_in_words({name: v.shape[1:] for name, v in inputs.items()})
            raise InputMismatchError(
                f"The model fails on rows of the shape {shapes}: "
                f"{type(error).__name__}: {first_line(error)}."
            ) from error
        return named_outputs(returned, row_count(inputs), outputs)

    return predict


def first_line(error: BaseException) -> str:
    """The start of a library's message, which can run to pages."""
    return str(error).strip().partition("\n")[0][:300].rstrip(".")


def _torch_call(module: Any) -> Callable[[Tensors], object]:
    import torch

    attributes = (value for part in module.modules() for value in vars(part).values())
    weights = [*module.parameters(), *module.buffers()]
    device = next((t.device for t in (*weights, *attributes) if torch.is_tensor(t)), None)
    precision = next((t.dtype for t in weights if t.is_floating_point()), torch.float32)

    def call(inputs: Tensors) -> object:
        modes = {part: part.training for part in module.modules()}
        tensors = {
            name: torch.tensor(v, dtype=precision if v.dtype.kind == "f" else None, device=device)
            for name, v in inputs.items()
        }
        try:
            with torch.no_grad():
                return module.eval()(as_argument(tensors))
        finally:
            for part, training in modes.items():
                part.training = training

    return call


def _sklearn_call(model: Any, output: Output) -> Callable[[Tensors], object]:
    if output.is_binary and np.asarray(getattr(model, "classes_", [])).tolist() != [0, 1]:
        raise TsabenchError(
            "A classifier must be fitted, on the labels 0 (stable) and 1. "
            "Export a regressor with export_onnx(..., output='margin_s')."
        )

    def call(inputs: Tensors) -> object:
        if len(inputs) > 1:
            raise TsabenchError(
                f"A scikit-learn model takes one tensor, but there are {', '.join(inputs)}. "
                "Use a function or a torch module."
            )
        (values,) = inputs.values()
        flat = values.reshape(len(values), -1)
        probable = output.is_binary and hasattr(model, "predict_proba")
        return model.predict_proba(flat)[:, 1] if probable else model.predict(flat)

    return call
