"""Writes a user's model as an ONNX submission."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tsabench_hub.learning.conversion import to_onnx
from tsabench_hub.learning.outputs import names_of
from tsabench_hub.learning.tensors import SOLE_INPUT, Shape, Tensors, fits, shapes_in_words
from tsabench_hub.scoring.tasks.task import model_outputs
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike, check_outputs, replacing

_CHECKED_ROWS = 256


def export_onnx(
    model: object,
    path: PathLike,
    example: object,
    *,
    output: str | None = None,
    shapes: Mapping[str, Shape] | None = None,
) -> Path:
    """Write `model` as a submission. `example` is a split, or an array of some rows of `x`.

    Scaling must be part of the model: a layer of the module, or a step of the pipeline. `output`
    names the values of a model that returns no dict, and is `p_unstable` by default.

    For a model with several inputs, `example` maps their names to arrays. `shapes` gives the shape
    of one row of each, with a name in the place of each axis that may have any length.
    """
    outputs = model_outputs()
    if output is not None and output not in names_of(outputs):
        raise unknown("output", output, names_of(outputs))
    check_outputs([path], [])
    inputs = _example_rows(example, shapes)
    own = {name: values.shape[1:] for name, values in inputs.items()}
    if shapes and not all(fits(own[name], shape) for name, shape in shapes.items()):
        raise TsabenchError(
            f"The example's rows have the shape {shapes_in_words(own)}, "
            f"but shapes says {shapes_in_words(shapes)}."
        )
    data = to_onnx(model, inputs, shapes or own, sorted(outputs, key=lambda o: o.name != output))
    with replacing(path) as side:
        side.write_bytes(data)
    return Path(path)


def _example_rows(example: Any, shapes: Mapping[str, Shape] | None) -> Tensors:
    try:
        if hasattr(example, "select"):
            table = example.with_format("arrow")[:_CHECKED_ROWS]
            example = {name: column_array(table[name]) for name in shapes or [SOLE_INPUT]}
        given = example if isinstance(example, Mapping) else {SOLE_INPUT: example}
        inputs = {}
        for name in shapes or ([SOLE_INPUT] if SOLE_INPUT in given else given):
            values = np.asarray(given[name][:_CHECKED_ROWS])
            is_index = name != SOLE_INPUT and values.dtype.kind in "iub"
            inputs[name] = np.array(values, None if is_index else np.float32)
        (rows,) = {len(values) for values in inputs.values()}
        if rows >= 3 and max(values.ndim for values in inputs.values()) >= 2:
            return inputs
    except (KeyError, TypeError, ValueError):
        pass
    raise TsabenchError(
        "example must be one split, such as data['train'], an array of at least 3 rows of x, or "
        "a dict with such an array for each input."
    )
