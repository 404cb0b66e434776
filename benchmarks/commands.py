"""Each command and public function on a usual and a large input: `python -m benchmarks.commands`.

It needs `tsa-ieee39` and its mini version in the store, and $TSABENCH_GRIDS. The catalogue's
builds and the demo are in `benchmarks.building`.
"""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier

import tsabench_hub as tsa
from benchmarks.building import recipe_text
from benchmarks.peers import public_case, seconds
from tsabench_hub.cli.main import main as tsabench
from tsabench_hub.registry.locator import locate
from tsabench_hub.scoring.answers import read_answers

Work = dict[str, tuple[list[Any], Callable[[], object] | None]]
# Publishing waits for the Hub, and registering a class does no work.
_UNTIMED = {"demo", "publish", "register"}
_USUAL_ONLY = ("study", "round")  # On the flagship, either is a build's worth of work.


def work(large: bool) -> Work:
    """Each command's arguments and its function, with their input files written here."""
    scale, random = 10 if large else 1, np.random.default_rng(1)
    name = "tsa-ieee39" if large else "tsa-ieee39-mini"
    grid, bus = (public_case("activsg500"), 12) if large else (tsa.load_grid("ieee39"), 16)
    files, one = [grid.raw, "--dyr", grid.dyr], ["--workers", 1]
    ids = read_answers(locate(name), "snapshot").columns["id"]
    pd.DataFrame({"id": ids, "p_unstable": random.random(len(ids))}).to_csv("p.csv", index=False)
    faults = pd.DataFrame({"fault_bus": random.integers(1, 30, 200 * scale), "clear_s": 0.1})
    faults.to_csv("faults.csv", index=False)
    rows = locate(name).contents.read("train", ["x", "label"], most=400 * scale)
    table = pd.DataFrame(rows["x"]).add_prefix("x").assign(label=rows["label"])
    table.to_csv("table.csv", index=False)
    time_s = np.arange(3600 * scale) / 60
    angles = np.sin(4 * time_s + np.arange(8)[:, None]) * np.exp(-0.1 * (time_s % 60))
    record = pd.DataFrame(angles.T).add_prefix("angle_rad_").assign(time=time_s)
    record.to_csv("record.csv", index=False)
    on, said = ["--dataset", name], ["--name=Timed", "--authors=Benchmark"]
    Path("own.toml").write_text(recipe_text("tsa-smib", scale / 5), encoding="utf-8")
    stores = (f"store-{k}" for k in itertools.count())
    model = RidgeClassifier().fit(rows["x"], rows["label"])
    pairs, p_unstable = random.normal(size=(2, 200 * scale, 400)), random.random(10**5 * scale)
    return {
        "build": (
            ["build", "own.toml", "--store", "own", *one],
            lambda: tsa.build("own.toml", store=next(stores), workers=1),
        ),
        "release": (["release", "own.toml", "--store", "own"], None),
        "load_grid": ([], partial(tsa.load_grid, grid.raw, grid.dyr)),
        "list": (["list"], tsa.list_datasets),
        "show": (["show", name], None),
        "load_dataset": ([], partial(tsa.load_dataset, name)),
        "load_graph": ([], partial(tsa.load_graph, name)),
        "prune": ([], lambda: tsa.prune(tsa.load_dataset(name, split="train"))),
        "simulate": (
            ["simulate", *files, "--fault-bus", bus, "--clear", 0.1],
            partial(tsa.simulate, grid, fault_bus=bus, clear_s=0.1),
        ),
        "simulate a list": (
            ["simulate", "ieee39", "--contingencies", "faults.csv", *one],
            partial(tsa.simulate, "ieee39", contingencies="faults.csv", workers=1),
        ),
        "cct": (
            ["cct", *files, "--fault-bus", bus],
            partial(tsa.critical_clearing_time, grid, fault_bus=bus),
        ),
        "screen": (["screen", *files, *one], partial(tsa.screen, grid, workers=1)),
        "modes": (["modes", *files], partial(tsa.find_modes, grid)),
        "init": (["init", *files, *one], None),
        "annotate": (
            ["annotate", "table.csv", "--label", "label", *one],
            partial(tsa.sample_significance, "table.csv", "label", workers=1),
        ),
        "augment": (["augment", "record.csv"], partial(tsa.augment, angles, workers=1)),
        "vmd": ([], partial(tsa.vmd, angles, workers=1)),
        "mmd_test": ([], partial(tsa.mmd_test, *pairs)),
        "stability_score": ([], partial(tsa.stability_score, p_unstable)),
        "export_onnx": ([], partial(tsa.export_onnx, model, "linear.onnx", rows["x"])),
        "train majority": (["train", "majority", *on, "--out", "m.onnx"], None),
        "score a model": (["score", "m.onnx", *on], partial(tsa.score, "m.onnx", name)),
        "score predictions": (["score", "p.csv", *on], partial(tsa.score, "p.csv", name)),
        "submit": (
            ["submit", "p.csv", *on, *said],
            partial(tsa.submit, "p.csv", name, name="Called", authors="Benchmark"),
        ),
        "check": (["check", f"leaderboard/{name}--v2--snapshot--timed.json"], None),
        "verify": (["verify", name], partial(tsa.verify, name)),
        "diff": (["diff", name, "tsa-ieee39-mini"], None),
        "baselines logistic": (["baselines", "logistic", *on, "--config", "snapshot"], None),
        "leaderboard": (["leaderboard"], None),
        "round": (["round", *on, "--seed", 0, *one], None),
        "study ssi-margin": (["study", "ssi-margin", "--quick", *one], None),
    }


def untimed(timed: Work) -> set[str]:
    """The commands and public functions that `timed` leaves out for no stated reason."""
    public = {name for name in tsa.__all__ if name[0].islower()}
    called = {getattr(function, "func", function) for _, function in timed.values()}
    public = {name for name in public - set(timed) if getattr(tsa, name) not in called}
    commands = set(tsabench.commands) - {words[0] for words, _ in timed.values() if words}
    return (public | commands) - _UNTIMED


def command_s(arguments: list[Any]) -> float:
    words = [sys.executable, "-m", "tsabench_hub.cli", *map(str, arguments)]
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True))


def timings(large: bool) -> dict[str, list[float | None]]:
    """A command starts a new process. A function is called twice in this one."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        timed = work(large)
        assert not untimed(timed), untimed(timed)
        return {
            name: [command_s(arguments) if arguments else None]
            + [seconds(function) if function else None for _ in range(2)]
            for name, (arguments, function) in timed.items()
            if not (large and name.startswith(_USUAL_ONLY))
        }


def main() -> None:
    usual, large = timings(False), timings(True)
    print("| Seconds: usual; large | Command | Python, first call | Again |\n|---|--:|--:|--:|")
    for name in usual:
        pairs = itertools.zip_longest(usual[name], large.get(name, []))
        cells = ["; ".join(f"{s:.3g}" for s in pair if s is not None) for pair in pairs]
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"--help: {command_s(['--help']):.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TSABENCH_CACHE"] = cache
        print(f"The first compilation for ieee39: {command_s(['simulate', 'ieee39']):.1f} s")


if __name__ == "__main__":
    main()
