"""The child process that checks and runs a submitted ONNX model: `python -m ... MODEL FOLDER`.

It reads FOLDER/x.npy and writes FOLDER/outputs.npz, or FOLDER/refusal.txt.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tsabench_hub.learning.outputs import OUTPUTS, named_outputs
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.errors import TsabenchError, examples, suggestion

_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_BATCH, _TIMED_ROWS = 256, 100
_TOLERANCE, _MOST_DIFFERING = 0.01, 2


def _parts(message: Any) -> Iterator[Any]:
    """A protobuf message and all messages within it: subgraphs, functions and attributes too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(inner)


def _open(path: Path, shape: list[int]) -> tuple[Any, list[str]]:
    data = path.read_bytes()
    try:
        model = onnx.load_model_from_string(data)
    except Exception:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise TsabenchError("this is not an ONNX model. Write one with tsabench_hub.export_onnx.")
    own = {(function.domain, function.name) for function in model.functions}
    custom = set()
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise TsabenchError("its weights are external data. Export with external_data=False.")
        if isinstance(part, onnx.NodeProto) and (part.domain, part.op_type) not in own:
            domain = "" if part.domain == "ai.onnx" else part.domain
            if domain not in _STANDARD_DOMAINS or not onnx.defs.has(part.op_type, domain):
                custom.add(f"{part.domain}::{part.op_type}")
    if custom:
        raise TsabenchError(f"custom operators are not allowed: {examples(sorted(custom))}.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    inputs, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
    if [(i.name, i.type) for i in inputs] != [("x", "tensor(float)")]:
        found = examples([f"'{i.name}' ({i.type})" for i in inputs]) or "none"
        raise TsabenchError(f"it must have one float32 input, named 'x', but it has {found}.")
    declared = inputs[0].shape
    if declared and isinstance(declared[0], int):
        raise TsabenchError(f"its batch size is fixed at {declared[0]}, and it must take any.")
    fits = all(a == b or not isinstance(a, int) for a, b in zip(declared[1:], shape, strict=False))
    if declared and not (fits and len(declared) == 1 + len(shape)):
        raise TsabenchError(
            f"it takes rows of the shape {declared[1:]}, but this config's are {shape}. "
            "Is it for another --config?"
        )
    if not (names := [name for name in OUTPUTS if name in outputs]):
        raise TsabenchError(
            f"its output '{outputs[0]}' is none of {', '.join(OUTPUTS)}. "
            + suggestion(outputs[0], OUTPUTS)
        )
    return session, names


def _run(path: Path, x: Array) -> dict[str, Any]:
    session, names = _open(path, list(x.shape[1:]))

    def predict(rows: Array) -> Array:
        found = dict(zip(names, session.run(names, {"x": rows}), strict=True))
        return np.array(list(named_outputs(found, len(rows)).values()))

    outputs = np.hstack([predict(x[k : k + _BATCH]) for k in range(0, len(x), _BATCH)])
    seconds, differing = [], 0
    for k, row in enumerate(np.array(x[:_TIMED_ROWS])[:, None]):
        began = time.perf_counter()
        alone = session.run(names, {"x": row})
        seconds.append(time.perf_counter() - began)
        alone = list(named_outputs(dict(zip(names, alone, strict=True)), 1).values())
        differing += not np.allclose(np.ravel(alone), outputs[:, k], _TOLERANCE, _TOLERANCE, True)
    if differing > _MOST_DIFFERING:
        raise TsabenchError("a row's output depends on the other rows in its batch, or on chance.")
    return dict(zip(names, outputs, strict=True)) | {"latency_ms": 1000 * np.median(seconds)}


def main(model: Path, folder: Path) -> None:
    try:
        np.savez(folder / "outputs.npz", **_run(model, np.load(folder / "x.npy", mmap_mode="r")))
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        cause = error if isinstance(error, TsabenchError) else f"it cannot be run: {error}"
        (folder / "refusal.txt").write_text(str(cause)[:500], encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
