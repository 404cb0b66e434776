import ctypes
import functools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, edited

from tsabench_hub import simulate
from tsabench_hub.dynamics.engine.lanes import ALONE, DOUBLE, SINGLE, MachineCode, allocate
from tsabench_hub.dynamics.engine.tracer import Trace


@pytest.mark.parametrize("layout", [DOUBLE, SINGLE, ALONE])
@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: np.sin(a) + 2 * np.cos(b),
        lambda a, b: np.where((a > b) & (a >= 0) | ~(b > -9), np.sqrt(np.abs(a)), -b / a),
        lambda a, b: np.minimum(a, 3.0) - np.maximum(0.0, b) * 1 + 0 * a - (1 - a) / 4,
        lambda a, b: np.exp(a) * np.log(np.abs(b) * 1e-9),
        lambda a, b: np.arctan2(a, b) + np.arctan2(np.maximum(a, 0.0), np.maximum(b, 0.0)),
        lambda a, b: a**2 + np.abs(a) ** -1.5 + np.maximum(b, 0.0) ** 1.3 + b**0,
        lambda a, b: np.abs(a) ** (b / 9) + 2.0**b,
        lambda a, b: np.tanh(a * 30) + 3 * np.sign(np.maximum(b, 0.0)) + np.hypot(a, b),
    ],
)
def test_compiled_code_gives_what_numpy_gives(formula, layout):
    count, traces = 40, []
    for k in range(count):
        traces.append(trace := Trace())
        trace["out", k] = formula(trace["a", k], trace["b", k]) + k
    rows = {
        (name, k): n * count + k for n, name in enumerate(("a", "b", "out")) for k in range(count)
    }
    code, memory = MachineCode({"run": traces}, rows), allocate(len(rows), layout)
    memory[:] = np.random.default_rng(0).uniform(-12, 12, memory.shape)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code.addresses_for(layout)["run"])(memory.ctypes.data)
    a, b, out = memory.reshape(3, count, -1).astype(float)
    close = 50 * float(np.finfo(layout.dtype).eps)
    expected = formula(a, b) + np.arange(count)[:, None]
    assert out == pytest.approx(expected, rel=close, abs=close)


def test_a_signal_cannot_steer_a_branch():
    with pytest.raises(TypeError, match=r"np\.where"):
        bool(Trace()["a"] > 0)


PROGRAM = """
import tsabench_hub as tsa
from tsabench_hub.dynamics.engine.integrator import integrate
run = tsa.simulate("smib", fault_bus=1, clear_s=0.1)
print(round(run.max_angle_spread_deg, 6), sum(integrate.stats.cache_hits.values()))
"""


def run_in(folder, **settings):
    """Runs `PROGRAM` on the copy of the package there, and gives its spread and its cache hits."""
    environment = os.environ | {"TSABENCH_CACHE": str(folder / "cache"), **settings}
    command = [sys.executable, "-Bc", PROGRAM]
    return subprocess.check_output(command, cwd=folder, env=environment).split()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A folder with a copy of the package and its compiled code, and the run's spread."""
    folder, ignored = tmp_path_factory.mktemp("first"), shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "tsabench_hub", folder / "tsabench_hub", ignore=ignored)
    spread, hits = run_in(folder)
    assert hits == b"0"
    return folder, spread


@pytest.fixture
def run(first_run, tmp_path):
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    return functools.partial(run_in, tmp_path)


def test_compiled_code_is_cached_until_a_callee_is_edited(run, first_run, tmp_path):
    _, spread = first_run
    assert run() == [spread, b"1"]
    assert run(NUMBA_CPU_NAME="generic") == [spread, b"0"]
    callee = tmp_path / "tsabench_hub/dynamics/engine/pattern.py"
    callee.write_text(
        edited(callee.read_text(), ("matrix[pivot] = inverse", "matrix[pivot] = 0.99 * inverse"))
    )
    changed, hits = run()
    assert (changed != spread, hits) == (True, b"0")


def test_damaged_compiled_code_is_compiled_again(run, first_run, tmp_path):
    _, spread = first_run
    damages = [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + data[:98:-1]]
    for k, file in enumerate(sorted((tmp_path / "cache").rglob("*.*"))):
        file.write_bytes(damages[k % 3](file.read_bytes()))
    assert [run(), run()] == [[spread, b"0"], [spread, b"1"]]


def test_it_runs_where_no_folder_can_be_written(run, tmp_path):
    for folder in [tmp_path, *(path for path in tmp_path.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # Not even root can make a folder under a file.
    nowhere = str(tmp_path / "__pycache__" / "home")
    spread, _ = run(TSABENCH_CACHE="", HOME=nowhere, XDG_CACHE_HOME=nowhere)
    expected = simulate("smib", fault_bus=1, clear_s=0.1).max_angle_spread_deg
    assert float(spread) == pytest.approx(expected)
