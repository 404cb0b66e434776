"""Calls a function, a torch module or a scikit-learn model in one way."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tsabench_hub.learning.outputs import named_outputs
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.errors import TsabenchError

Predictor = Callable[[Array], dict[str, Floats]]


def is_torch_module(model: Any) -> bool:
    """Without importing torch for a model that is not one."""
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def predictor(model: Any, output: str = "p_unstable") -> Predictor:
    """A function from rows of `x` to named outputs. A single value a row is taken as `output`."""
    if is_torch_module(model):
        call = _torch_call(model)
    elif hasattr(model, "predict_proba") or hasattr(model, "predict"):
        call = _sklearn_call(model, output)
    elif callable(model):
        call = model
    else:
        raise TsabenchError(
            f"A {type(model).__name__} is not a model. Give a function, a torch module, a "
            "scikit-learn classifier, or the path of an ONNX or predictions file."
        )
    return lambda x: named_outputs(call(x), len(x), output)


def _torch_call(module: Any) -> Callable[[Array], Any]:
    import torch

    def call(x: Array) -> Any:
        modes = {part: part.training for part in module.modules()}
        like = next(module.parameters(), torch.zeros(()))
        try:
            with torch.no_grad():
                return module.eval()(torch.tensor(x).to(like))
        finally:
            for part, training in modes.items():
                part.training = training

    return call


def _sklearn_call(model: Any, output: str) -> Callable[[Array], Any]:
    if output == "p_unstable" and np.asarray(getattr(model, "classes_", [])).tolist() != [0, 1]:
        raise TsabenchError(
            "A classifier must be fitted, on the labels 0 (stable) and 1. "
            "Export a regressor with export_onnx(..., output='margin_s')."
        )
    if output == "p_unstable" and hasattr(model, "predict_proba"):
        return lambda x: model.predict_proba(x.reshape(len(x), -1))[:, 1]
    return lambda x: model.predict(x.reshape(len(x), -1))
