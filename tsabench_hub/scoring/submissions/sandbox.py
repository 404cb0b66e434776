"""Runs an ONNX file in a child process, within limits of size, memory and time."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from tsabench_hub.learning.adapters import NO_TELEMETRY, InputMismatchError
from tsabench_hub.learning.outputs import Output
from tsabench_hub.learning.tensors import Shape, Tensors
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import existing_file
from tsabench_hub.support.markup import printable

_POLL_S = 0.02


@dataclass(frozen=True)
class Limits:
    """What a submitted model may take. Memory is on top of the test inputs themselves."""

    file_mb: int = 500
    memory_mb: float = 4000
    time_s: float = 600


def run_onnx(
    path: Path,
    inputs: Tensors,
    shapes: Mapping[str, Shape],
    outputs: Sequence[Output],
    limits: Limits,
) -> tuple[dict[str, Floats], float]:
    """The model's outputs, and its median latency on one row and one thread, in ms.

    The job goes through a pipe and the reply into a file without a name, so nothing is left on
    disk however this process ends. The reply holds only arrays, since the model is a stranger's.
    """
    existing_file(path, limits.file_mb)
    with tempfile.TemporaryFile() as reply:
        child = psutil.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.onnx_child"],
            env=os.environ | NO_TELEMETRY,
            stdin=subprocess.PIPE,
            stdout=reply,
            stderr=subprocess.DEVNULL,
        )
        try:
            with contextlib.suppress(OSError):  # The child has died, which is reported below.
                pickle.dump((path.absolute(), inputs, shapes, outputs), child.stdin, protocol=5)
                child.stdin.flush()
            _watch(child, path, limits, sum(values.nbytes for values in inputs.values()))
        finally:
            for process in _family(child):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            child.communicate()
        if child.returncode:
            raise TsabenchError(f"{path}: the model crashed its process ({child.returncode}).")
        reply.seek(0)
        with np.load(reply) as saved:
            found = dict(saved)
    if "refusal" in found:
        kind = InputMismatchError if found["is_mismatch"] else TsabenchError
        raise kind(f"{path}: {printable(str(found['refusal']))}")
    values = {str(name): found[f"arr_{k}"] for k, name in enumerate(found["names"])}
    return values, float(found["latency_ms"])


def _family(child: psutil.Popen) -> list[psutil.Process]:
    """On Windows, a virtual environment's Python is a launcher with the real one as its child."""
    try:
        return [*child.children(recursive=True), child]
    except psutil.NoSuchProcess:
        return []


def _watch(child: psutil.Popen, path: Path, limits: Limits, input_bytes: int) -> None:
    deadline = time.monotonic() + limits.time_s
    while child.poll() is None:
        if time.monotonic() > deadline:
            raise TsabenchError(f"{path}: stopped at the time limit of {limits.time_s:g} s.")
        with contextlib.suppress(psutil.NoSuchProcess):
            used = sum(process.memory_info().rss for process in _family(child))
            if used - input_bytes > limits.memory_mb * 1e6:
                raise TsabenchError(
                    f"{path}: stopped at the memory limit of {limits.memory_mb:g} MB."
                )
        time.sleep(_POLL_S)
