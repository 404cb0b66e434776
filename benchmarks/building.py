"""Builds and `init` beside release 1.0.0, and the demo from cold: `python -m benchmarks.building`.

Each is a whole command on two cores. The public grids need $TSABENCH_GRIDS.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq

from benchmarks.peers import first_release, public_case
from tsabench_hub.registry.catalogue import catalogue

BUILD_GOALS = {"tsa-ieee39": 4, "tsa-activsg500": 6, "tsa-wecc240": 6, "sssa-saudi225": 4}
INIT_GOAL, DEMO_GOAL_S, FORECAST_GOAL, CORES_GOAL = 5, 45, 0.3, 1.8
# How far the shaft equation, which has changed since 1.0.0, may move each column's mean.
_COMPARED = {"clearing_time_s": 0.01, "cct_s": 0.01, "damping_ratio": 0.01}
_MOST_STANDARD_ERRORS, _WARM_UP_ROWS = 4, {"train": 40, "validation": 4, "test": 4}


@dataclass(frozen=True)
class Timed:
    """A command's cost, what it printed, and how long it ran on after its forecast."""

    seconds: float
    peak_mb: float
    printed: Any
    forecast_s: float | None
    left_s: float | None

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mb:.0f} MB"


def run(*arguments: object, settings: Mapping[str, str] = {}, cores: int = 2) -> Timed:
    """Time a command on that many cores. Memory is that of all its processes."""
    words = [*map(str, arguments), "--workers", str(cores), "--json"]
    said: list[tuple[float, str]] = []
    with tempfile.TemporaryFile() as printed:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "tsabench_hub.cli", *words],
            env=os.environ | dict(settings),
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
        )
        if hasattr(process, "cpu_affinity"):
            process.cpu_affinity(process.cpu_affinity()[:cores])
        lines = ((time.perf_counter(), line) for line in process.stderr)
        (listener := threading.Thread(target=lambda: said.extend(lines))).start()
        while listener.is_alive():
            peak = max(peak, _memory(process))
            listener.join(0.2)
        if process.wait():
            raise SystemExit("".join(line for _, line in said))
        ended = time.perf_counter()
        printed.seek(0)
        value = json.load(printed)
    forecast_s = left_s = None
    for when, line in said:
        if found := re.match(r"Expect about ([\d.]+) (s|min) more", line):
            forecast_s, left_s = float(found[1]) * (60 if found[2] == "min" else 1), ended - when
    return Timed(ended - began, peak / 1e6, value, forecast_s, left_s)


def _memory(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def recipe_text(name: str, share: float | None) -> str:
    """A catalogue recipe that either release builds, with a share of its rows or just a few."""
    text = catalogue()[name].read_text(encoding="utf-8").replace(f'"{name}"', '"benchmark"')
    text = re.sub(r"(?m)^generator = \d+\n", "", text)

    def resized(split: re.Match[str]) -> str:
        rows = round(share * int(split[2])) if share else _WARM_UP_ROWS.get(split[1])
        return f"{split[1]} = {{ rows = {rows}{split[3]}" if rows else ""

    return re.sub(r"(?m)^(\w+) = \{ rows = (\d+)(.*)$", resized, text)


def build(text: str, **how: Any) -> tuple[Timed, dict[str, pd.DataFrame]]:
    """The build's cost, and the columns of each split that are compared."""
    with tempfile.TemporaryDirectory() as folder:
        (recipe := Path(folder, "recipe.toml")).write_text(text, encoding="utf-8")
        timed = run("build", recipe, "--store", folder, **how)
        config, splits = min(Path(timed.printed["path"], "data").iterdir()), {}
        for split in timed.printed["splits"]:
            files = sorted(config.glob(f"{split}-0*"))
            names = [
                name for name in ("group", *_COMPARED) if name in pq.read_schema(files[0]).names
            ]
            splits[split] = pq.read_table(files, columns=names).to_pandas()
    return timed, splits


def largest_difference(
    ours: dict[str, pd.DataFrame], theirs: dict[str, pd.DataFrame]
) -> tuple[float, str]:
    """Of any column's mean in any split, in standard errors beyond what the physics explains.

    The releases draw different scenarios from one seed, so only distributions can agree.
    """
    found = []
    for split in ours:
        assert len(ours[split]) == len(theirs[split])
        first, second = (each[split].groupby("group").mean() for each in (ours, theirs))
        unexplained = (first.mean() - second.mean()).abs() - pd.Series(_COMPARED)
        errors = unexplained.clip(lower=0) / np.hypot(first.sem(), second.sem())
        found += [(error, f"{name} of {split}") for name, error in errors.dropna().items()]
    return max(found)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_ratio(what: str, ours: Timed, theirs: Timed, goal: float | None) -> None:
    ratio = theirs.seconds / ours.seconds
    print(f"{what}: {ours}; 1.0.0 {theirs}")
    print(
        f"  {ratio:.2f}x"
        + (f", against a goal of {goal}x: {verdict(ratio >= goal)}" if goal else "")
    )


def print_forecast(timed: Timed) -> None:
    assert timed.forecast_s
    assert timed.left_s
    error = timed.forecast_s / timed.left_s - 1
    print(
        f"  After {timed.seconds - timed.left_s:.0f} s it expected {timed.forecast_s:.0f} s more, "
        f"and took {timed.left_s:.0f} s: {error:+.0%}, {verdict(abs(error) <= FORECAST_GOAL)}",
        flush=True,
    )


@click.group(invoke_without_command=True)
@click.pass_context
def main(context: click.Context) -> None:
    """Without a command: demo, builds and init."""
    if not context.invoked_subcommand:
        for command in (demo, builds, init):
            context.invoke(command)


@main.command()
@click.argument("names", nargs=-1, type=click.Choice(list(catalogue())))
@click.option("--share", default=1.0, help="The share of each split's rows to build.")
def builds(names: tuple[str, ...], share: float) -> None:
    """Build catalogue recipes with both releases, after a few rows that compile their code."""
    disagreeing = []
    with first_release() as peer:
        for name in names or BUILD_GOALS:
            for settings in ({}, peer):
                build(recipe_text(name, None), settings=settings)
            (ours, own_rows), (theirs, their_rows) = (
                build(recipe_text(name, share), settings=settings) for settings in ({}, peer)
            )
            print_ratio(f"{name} x {share:g}", ours, theirs, BUILD_GOALS.get(name))
            errors, where = largest_difference(own_rows, their_rows)
            print(f"  Unexplained differences reach {errors:.1f} standard errors, in {where}")
            print_forecast(ours)
            disagreeing += [name] * (errors > _MOST_STANDARD_ERRORS)
    assert not disagreeing, disagreeing


@main.command()
@click.argument("cases", nargs=-1)
def init(cases: tuple[str, ...]) -> None:
    """Run `init` on public grids with both releases, twice, since the first run compiles."""
    with first_release() as peer, tempfile.TemporaryDirectory() as folder:
        for case in cases or ("activsg500", "wecc240"):
            grid, found = public_case(case), list[Timed]()
            for settings in ({}, peer, {}, peer):
                out = Path(folder, f"{case}-{len(found)}.toml")
                found += [run("init", grid.raw, "--dyr", grid.dyr, "--out", out, settings=settings)]
            print_ratio(f"init {case}", found[2], found[3], INIT_GOAL)
            ours, modes = found[2].printed["modes"][0], found[3].printed["modes"]
            theirs = min(modes, key=lambda mode: abs(mode["frequency_hz"] - ours["frequency_hz"]))
            print(
                f"  The least damped mode has {ours['frequency_hz']:.3f} Hz and "
                f"{ours['damping_ratio']:.2%}; in 1.0.0, {theirs['frequency_hz']:.3f} Hz and "
                f"{theirs['damping_ratio']:.2%}",
                flush=True,
            )
            # The machines' equations have changed since 1.0.0, which moves the damping.
            assert abs(ours["frequency_hz"] / theirs["frequency_hz"] - 1) < 0.02


@main.command()
def demo() -> None:
    """Run the demo with an empty store and an empty cache of compiled code."""
    with tempfile.TemporaryDirectory() as folder:
        timed = run("demo", "--store", folder, settings={"TSABENCH_CACHE": f"{folder}/cache"})
    print(
        f"demo: {timed}, against a goal of {DEMO_GOAL_S} s:", verdict(timed.seconds <= DEMO_GOAL_S)
    )
    assert timed.printed["scores"]["mlp"] > 0.8


@main.command()
@click.argument("name", default="tsa-ieee39", type=click.Choice(list(catalogue())))
@click.option("--share", default=1.0, help="The larger build's share of the rows.")
def scaling(name: str, share: float) -> None:
    """Build a tenth of the rows and all of them, each on one core and on two."""
    build(recipe_text(name, None))
    found = {}
    for part, cores in ((10, 1), (10, 2), (1, 1), (1, 2)):
        found[part, cores], _ = build(recipe_text(name, share / part), cores=cores)
        print(f"{name} x {share / part:g} on {cores} cores: {found[part, cores]}")
        print_forecast(found[part, cores])
    whole, tenth = found[1, 2], found[10, 2]
    gain = found[1, 1].seconds / whole.seconds
    print(f"Two cores are {gain:.2f}x one, against a goal of {CORES_GOAL}x.")
    took, memory = whole.seconds / tenth.seconds, whole.peak_mb / tenth.peak_mb
    print(f"Ten times the rows: time x {took:.1f}, memory x {memory:.2f}.")


if __name__ == "__main__":
    main()
