"""Runs peers in an environment of their own. ANDES is GPL, and so is never a dependency."""

import io
import json
import os
import platform
import subprocess
import tarfile
import tempfile
import time
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tsabench_hub import load_grid
from tsabench_hub.generate.generator import LAST_RELEASES
from tsabench_hub.grid.network import Grid

_HERE = Path(__file__).parent
_ENVIRONMENT = _HERE.parent / ".venv-peers"
_PACKAGES = ["andes==2.0.0", "dpsim==1.4.0", "fast-vmdpy[accelerate]==0.1.0"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_peer(script: str, job: Any) -> Any:
    """Give a script of this folder one JSON value, and return the last line that it prints."""
    python = _ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
    installed = _ENVIRONMENT / "installed.json"
    if not installed.exists() or json.loads(installed.read_text()) != _PACKAGES:
        venv.create(_ENVIRONMENT, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *_PACKAGES], check=True)
        installed.write_text(json.dumps(_PACKAGES))
    printed = subprocess.check_output(
        [python, "-P", _HERE / script],
        input=json.dumps(job),
        text=True,
        env=os.environ | ONE_THREAD,
    )
    return json.loads(printed.splitlines()[-1])


@contextmanager
def first_release() -> Iterator[dict[str, str]]:
    """Takes release 1.0.0 from git. With these environment variables, Python imports that one."""
    packages = {"tsabench_hub": "hub", "dataset_cards": "cards", "baselines": "baselines"}
    packages |= {"leaderboard": "leaderboard"}
    command = ["git", "archive", LAST_RELEASES[1][1], *packages]
    archive = subprocess.check_output(command, cwd=_HERE.parent)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for source, name in packages.items():
            Path(folder, source).rename(Path(folder, f"tsabench_{name}"))
        yield {"PYTHONPATH": folder}


def seconds(work: Callable[[], object]) -> float:
    """How long one call takes."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def report(what: str, ours_s: float, peer: str, theirs_s: float, goal: float) -> None:
    """Print a ratio beside its goal."""
    ratio = theirs_s / ours_s
    print(f"{what}, on one core of {platform.machine()}")
    print(f"  TSABench Hub {1000 * ours_s:.4g} ms, {peer} {1000 * theirs_s:.4g} ms")
    verdict, decimals = "met" if ratio >= goal else "MISSED", 2 if ratio < 10 else 0
    print(f"  {ratio:,.{decimals}f}x, against a goal of {goal:,}x: {verdict}")


def public_case(name: str) -> Grid:
    """The files in the folder `name` of $TSABENCH_GRIDS, with any suggestions accepted."""
    if "TSABENCH_GRIDS" not in os.environ:
        raise SystemExit("Set TSABENCH_GRIDS to a folder with a subfolder for each public case.")
    files = {
        path.suffix.lower(): path for path in Path(os.environ["TSABENCH_GRIDS"], name).iterdir()
    }
    return load_grid(files[".raw"], files[".dyr"], accept_suggestions=True)
