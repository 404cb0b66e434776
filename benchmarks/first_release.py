"""Plain runs beside release 1.0.0, taken from git: `python -m benchmarks.first_release`."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.peers import ONE_THREAD, public_case
from tsabench_hub.generate.generator import LAST_RELEASES

_ROOT = Path(__file__).parents[1]
_ROUNDS = 3


def timings(package_folder: Path, job: Any) -> dict[str, float]:
    printed = subprocess.check_output(
        [sys.executable, "-P", _ROOT / "benchmarks" / "peer_release.py"],
        input=json.dumps(job),
        env=os.environ | ONE_THREAD | {"PYTHONPATH": str(package_folder)},
        text=True,
    )
    return json.loads(printed)


def main() -> None:
    release, commit = LAST_RELEASES[1]
    jobs = {"ieee39": (["ieee39"], 16, 2000)}
    for name, bus in (("activsg500", 12), ("wecc240", 1002)):
        grid = public_case(name)
        jobs[name] = ([str(grid.raw), str(grid.dyr)], bus, 96)
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "tsabench_hub"], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for name, job in jobs.items():
            rounds = [[timings(at, job) for at in (_ROOT, Path(folder))] for _ in range(_ROUNDS)]
            for work in rounds[0][0]:
                ours, theirs = (min(pair[k][work] for pair in rounds) for k in (0, 1))
                print(
                    f"{name}, {work}: {1000 * ours:.3g} ms, and {1000 * theirs:.3g} ms in "
                    f"{release}: {theirs / ours:.2f} times as fast"
                )


if __name__ == "__main__":
    main()
