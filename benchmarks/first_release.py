"""CCTs and plain runs beside release 1.0.0: `python -m benchmarks.first_release [GRID ...]`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cct_check import CHECKS, recipe_and_grid
from benchmarks.peers import ONE_THREAD, first_release, report
from tsabench_hub.generate.recipe import Split
from tsabench_hub.generate.sampling.faults import NONE, FaultDraws

_ROOT = Path(__file__).parents[1]
_ROUNDS, _CCTS = 2, "A CCT of a list"
SIZES = {"ieee39": (96, 2000), "activsg500": (64, 96), "wecc240": (64, 96)}
"""How many CCTs and how many plain runs are timed."""
# The releases' shafts differ, which moves CCTs by a few percent.
_MOST_MEDIAN_CHANGE = 0.05


def job_of(name: str) -> dict[str, Any]:
    """Distinct contingencies as the grid's dataset draws them, on its stored case."""
    (recipe, grid), (searches, runs) = recipe_and_grid(CHECKS[name]), SIZES[name]
    draws, random = FaultDraws(grid, recipe.faults), np.random.default_rng(1)
    drawn = [draws.draw(Split(rows=1), NONE, lambda _: random)[0] for _ in range(20 * searches)]
    distinct = list(dict.fromkeys((each.fault_bus, each.trip) for each in drawn))[:searches]
    listed = [{"fault_bus": bus, "trip": trip} for bus, trip in distinct]
    return {"files": [str(grid.raw), str(grid.dyr)], "contingencies": listed, "runs": runs}


def timings(environment: dict[str, str], job: dict[str, Any]) -> Any:
    printed = subprocess.check_output(
        [sys.executable, "-P", _ROOT / "benchmarks" / "peer_release.py"],
        input=json.dumps(job),
        env=os.environ | ONE_THREAD | environment,
        text=True,
    )
    return json.loads(printed)


def main(names: list[str]) -> None:
    with first_release() as older:
        for name in names or SIZES:
            job, releases = job_of(name), ({"PYTHONPATH": str(_ROOT)}, older)
            rounds = [[timings(each, job) for each in releases] for _ in range(_ROUNDS)]
            for work in rounds[0][0]["seconds"]:
                ours, theirs = (min(pair[k]["seconds"][work] for pair in rounds) for k in (0, 1))
                report(f"{name}: {work}", ours, "1.0.0", theirs, 10 if work == _CCTS else 1)
            new, old = (np.array(each["cct_s"]) for each in rounds[0])
            change = np.median(np.abs(new - old) / np.maximum(old, 0.001))
            print(f"{name}: the {len(new)} CCTs differ by a median of {change:.1%}.")
            assert change < _MOST_MEDIAN_CHANGE


if __name__ == "__main__":
    main(sys.argv[1:])
