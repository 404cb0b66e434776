"""A command that is told to stop ends at once, with its children and its temporary files."""

import os
import signal
import subprocess
import sys
import time

import onnx.parser
import psutil
import pytest
from support import COMMAND

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these are POSIX signals")
ENDLESS = """
<ir_version: 9, opset_import: ["" : 13]> model (float[N, 36] x) => (float[N] p_unstable) {
    mean = ReduceMean <axes = [1], keepdims = 0> (x)
    times = Constant <value = int64 {9000000000000000000}> ()
    p_unstable = Loop (times, , mean) <
    body = turn (int64 k, bool go, float[A] v) => (bool on, float[B] w) {
        on = Identity(go)
        w = Sigmoid(v)
    }>
}"""
BUSY = """
import threading
from tsabench_hub.support.interruption import interruptible, temporary_folder

with interruptible(), temporary_folder():
    try:
        print(flush=True)
        threading.Event().wait()
    finally:
        threading.Event().wait()  # As a pool waits for a thread that does not stop.
"""
WITHIN_S = 5  # It takes under 2 s, but a test machine may be busy.


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tmp").mkdir()
    started = []

    def start(*words):
        options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path / "tmp")}}
        # A test run in the background inherits an ignored SIGINT.
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(psutil.Popen(words, stdout=subprocess.PIPE, **options))
        signal.signal(signal.SIGINT, earlier)
        return started[-1]

    start.started = started
    yield start
    for process in filter(is_alive, started):
        process.kill()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, limit_s):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_a_stopped_score_leaves_no_process_and_no_file(tiny, tmp_path, start, name):
    onnx.save(onnx.parser.parse_model(ENDLESS), tmp_path / "m.onnx")
    command = start(*COMMAND, "score", "m.onnx", "--dataset", "tiny")
    (child,) = wait_until(lambda: [c for c in command.children() if c.cpu_times().user > 1], 120)
    start.started.append(child)
    command.send_signal(getattr(signal, name))
    wait_until(lambda: not (is_alive(command) or is_alive(child)), WITHIN_S)
    assert command.wait() != 0
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_command_that_cannot_unwind_is_ended_and_its_folder_removed(tmp_path, start):
    command = start(sys.executable, "-c", BUSY)
    command.stdout.readline()
    assert len(list((tmp_path / "tmp").iterdir())) == 1
    command.terminate()
    assert command.wait(WITHIN_S) == 128 + signal.SIGTERM
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize("from_terminal", [True, False])
def test_an_interrupted_demo_says_so_once(tmp_path, start, capfd, from_terminal):
    command = start(*COMMAND, "demo", "--workers", "2", "--store", "store")
    (child,) = wait_until(lambda: [c for c in command.children() if c.cpu_times().user > 0.5], 120)
    start.started.append(child)
    for process in (command, child) if from_terminal else (command,):
        process.send_signal(signal.SIGINT)
    wait_until(lambda: not (is_alive(command) or is_alive(child)), WITHIN_S)
    assert command.wait() == 128 + signal.SIGINT
    assert capfd.readouterr().err.count("Aborted!") <= 1  # None if it had to be ended by force.
