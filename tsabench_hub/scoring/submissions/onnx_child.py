"""The child process that checks and runs a submitted ONNX model, for `sandbox.py`.

It reads its job from standard input, and writes its reply to standard output.
"""

import contextlib
import ctypes
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tsabench_hub.learning.adapters import InputMismatchError
from tsabench_hub.learning.outputs import Output, named_outputs, names_of
from tsabench_hub.learning.tensors import Shape, Tensors, batches, row_count, shapes_in_words
from tsabench_hub.support.errors import TsabenchError, examples, suggestion

_STANDARD_DOMAINS = ("", "ai.onnx.ml")
# In these, the runtime would run an operator of its own in the place of a model's function.
_RUNTIME_DOMAINS = ("ai.onnx", "com.microsoft", "com.ms.")
_BATCH, _TIMED_ROWS = 256, 100
_TOLERANCE, _MOST_DIFFERING = 0.01, 2
_PR_SET_PDEATHSIG = 1


def _parts(message: Any) -> Iterator[Any]:
    """A protobuf message and all messages within it: subgraphs, functions and attributes too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(inner)


def _check_contents(data: bytes) -> None:
    model = onnx.ModelProto()
    with contextlib.suppress(Exception):
        model = onnx.load_model_from_string(data)
    if not model.graph.node:
        raise TsabenchError("this is not an ONNX model. Write one with tsabench_hub.export_onnx.")
    own = {
        (function.domain, function.name)
        for function in model.functions
        if function.domain and not function.domain.startswith(_RUNTIME_DOMAINS)
    }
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


def _open(path: Path) -> Any:
    _check_contents(data := path.read_bytes())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")  # As it was checked.
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def _check_inputs(declared: list[Any], inputs: Tensors, shapes: Mapping[str, Shape]) -> None:
    """A model may leave out some of several inputs."""
    spelling = {"float32": "float", "float64": "double"}
    types = {n: f"tensor({spelling.get(v.dtype.name, v.dtype.name)})" for n, v in inputs.items()}
    if not declared or any(types.get(each.name) != each.type for each in declared):
        offered = ", ".join(f"'{name}' ({values.dtype})" for name, values in inputs.items())
        found = examples([f"'{each.name}' ({each.type})" for each in declared]) or "none"
        raise TsabenchError(f"it may have only the inputs {offered}, but it has {found}.")
    for each in (each for each in declared if each.shape):
        (batch, *own), shape = each.shape, shapes[each.name]
        if isinstance(batch, int):
            raise TsabenchError(f"its batch size is fixed at {batch}, and it must take any.")
        pairs = zip(own, shape, strict=False)
        if len(own) != len(shape) or any(isinstance(a, int) and a != b for a, b in pairs):
            raise InputMismatchError(
                f"it takes rows of the shape {shapes_in_words({each.name: tuple(own)})}, "
                f"but they have the shape {shapes_in_words({each.name: shape})}."
            )


def _run(
    path: Path, inputs: Tensors, shapes: Mapping[str, Shape], outputs: Sequence[Output]
) -> tuple[Tensors, float]:
    session = _open(path)
    _check_inputs(session.get_inputs(), inputs, shapes)
    inputs = {each.name: inputs[each.name] for each in session.get_inputs()}
    given, known = [each.name for each in session.get_outputs()], names_of(outputs)
    if not (names := [name for name in known if name in given]):
        raise TsabenchError(
            f"its output '{given[0]}' is none of {', '.join(known)}. {suggestion(given[0], known)}"
        )

    def predict(batch: Tensors) -> tuple[Tensors, float]:
        began = time.perf_counter()
        values = session.run(names, batch)
        seconds = time.perf_counter() - began
        returned = dict(zip(names, values, strict=True))
        return named_outputs(returned, row_count(batch), outputs), seconds

    runs = [predict(batch)[0] for batch in batches(inputs, _BATCH)]
    found = {name: np.concatenate([run[name] for run in runs]) for name in names}
    singles, seconds = zip(*map(predict, batches(inputs, 1, _TIMED_ROWS)), strict=True)
    differing = sum(
        not all(np.allclose(alone[n][0], found[n][k], _TOLERANCE, _TOLERANCE, True) for n in names)
        for k, alone in enumerate(singles)
    )
    if differing > _MOST_DIFFERING:
        raise TsabenchError("a row's output depends on the other rows in its batch, or on chance.")
    return found, 1000 * float(np.median(seconds))


def _end_with_the_parent() -> None:
    """The parent holds standard input open for as long as it lives."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    if sys.platform == "linux":  # This also works while the runtime holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=wait, daemon=True).start()


def main() -> None:
    job, reply = pickle.load(sys.stdin.buffer), sys.stdout.buffer
    _end_with_the_parent()
    try:
        found, latency_ms = _run(*job)
        np.savez(reply, *found.values(), names=list(found), latency_ms=latency_ms)
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        cause = error if isinstance(error, TsabenchError) else f"it cannot be run: {error}"
        is_mismatch = isinstance(error, InputMismatchError) or not isinstance(error, TsabenchError)
        np.savez(reply, refusal=str(cause)[:500], is_mismatch=is_mismatch)


if __name__ == "__main__":
    main()
