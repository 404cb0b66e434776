"""Runs an ONNX file in a child process, within limits of size, memory and time."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from tsabench_hub.support.arrays import Array, Floats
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


def run_onnx(path: Path, x: Array, limits: Limits) -> tuple[dict[str, Floats], float]:
    """The model's outputs, and its median latency on one row and one thread, in ms."""
    existing_file(path, limits.file_mb)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", x)
        child = psutil.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.onnx_child", path.absolute(), folder],
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            _watch(child, path, limits, x.nbytes)
        finally:
            for process in _family(child):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            child.wait()
        if (refusal := folder / "refusal.txt").exists():
            raise TsabenchError(f"{path}: {printable(refusal.read_text(encoding='utf-8'))}")
        if child.returncode:
            raise TsabenchError(f"{path}: the model crashed its process ({child.returncode}).")
        with np.load(folder / "outputs.npz") as saved:
            outputs = dict(saved)
    return outputs, float(outputs.pop("latency_ms"))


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
