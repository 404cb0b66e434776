"""Builds a version into the store: under a lock, in a side folder, and resumably."""

import contextlib
import importlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import filelock
import numpy as np
from threadpoolctl import threadpool_limits

from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.dynamics.engine.batch import Events, run_batch
from tsabench_hub.dynamics.engine.lanes import LANES
from tsabench_hub.generate.recipe import RecipeError
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.trials import FAILED_RUN
from tsabench_hub.registry.build.cluster import simulate_on_cluster
from tsabench_hub.registry.build.plan import Plan, build_key
from tsabench_hub.registry.build.shards import (
    Shard,
    plan_shards,
    read_tally,
    save_shard,
    simulate_here,
)
from tsabench_hub.registry.catalogue import recipe_path
from tsabench_hub.registry.manifest import Manifest, read_manifest, write_manifest
from tsabench_hub.registry.release.identity import AGREEING_SHARE, agreement
from tsabench_hub.registry.release.versions import (
    changed_keys,
    check_version,
    known_releases,
    release_path,
)
from tsabench_hub.registry.store import MANIFEST, Slot
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import PathLike, write_text
from tsabench_hub.support.progress import duration, progress, say

_MOST_FAILED_SHARE = 0.01
_RUNS_A_ROW = 40  # What a row costs, with its CCT and its share of the rest, in whole runs.
_RUNS_A_RINGDOWN = 80  # Its eigenvalues cost about as much again.
_FINISHING_S = 15


def build(
    dataset: PathLike,
    *,
    store: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    grids: PathLike | None = None,
) -> Path:
    """Build a catalogue dataset or a recipe file, unless the store has it. Returns its folder.

    A stored draft whose recipe, grid or generator has changed is replaced once the new one is
    whole. A released version never is. `scheduler` is the address of a Dask cluster. `grids` is a
    folder with the grid files that the recipe would download.
    """
    plan = Plan.read(recipe_path(dataset, store), grids)
    return ensure_built(plan, store, workers, scheduler, replace=True)


def ensure_built(
    plan: Plan, store: PathLike | None, workers: int | None, scheduler: str | None, replace: bool
) -> Path:
    """As `build`. Without `replace`, whatever the store holds under that version stays."""
    recipe, workers = plan.recipe, worker_count(workers)
    slot = Slot.of(recipe.name, recipe.version, store)
    with located(plan.path):
        maker = RowMaker(recipe, plan.grid)
    with locked(slot):
        work = slot.side("partial")
        if (work / "replaced").exists() and not slot.folder.exists():
            (work / "replaced").rename(slot.folder)  # A build was killed between its two renames.
        releases = known_releases(plan.path, recipe.name, store)
        check_version(plan.path, plan.stored_recipe, plan.grid_hashes, releases)
        if slot.folder.exists() and not slot.filled:
            raise TsabenchError(f"{slot.folder} is in the way: it has no {MANIFEST}. Move it.")
        if not slot.filled or (replace and _outdated(slot, plan, releases)):
            with threadpool_limits(1, "blas"):
                _build(plan, maker, releases, work, workers, scheduler)
            if slot.folder.exists():
                slot.folder.rename(work / "replaced")
            (work / "dataset").rename(slot.folder)
        shutil.rmtree(work, ignore_errors=True)
        slot.note(recipe=str(plan.path.absolute()))
    return slot.folder


def release(dataset: PathLike, *, store: PathLike | None = None) -> Path:
    """Build a recipe's version, freeze it, and write its manifest beside the recipe."""
    plan = Plan.read(recipe_path(dataset, store))
    slot = Slot(ensure_built(plan, store, None, None, replace=True))
    path = release_path(plan.path, plan.recipe.name, plan.recipe.version)
    with locked(slot):
        if not path.exists():
            write_manifest(path, read_manifest(slot.folder / MANIFEST))
        slot.note(released=True)
    return path


@contextlib.contextmanager
def locked(slot: Slot) -> Iterator[None]:
    """Hold a version's lock. The system frees it if the process dies."""
    lock = filelock.FileLock(slot.side("lock"))
    try:
        slot.folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            say(f"Waiting for another process that is working on {slot.folder}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise TsabenchError(
            f"{slot.folder.parent}: cannot write to the store: {error.strerror or error}. "
            "Finished shards are kept: run the command again to resume."
        ) from None


def _outdated(slot: Slot, plan: Plan, releases: list[Manifest]) -> bool:
    stored = read_manifest(slot.folder / MANIFEST)
    for released in releases:
        if released.version == stored.version:
            return bool(changed_keys(stored, released.recipe, released.grid_hashes)) or (
                agreement(stored.fingerprint, released.fingerprint) < AGREEING_SHARE
            )
    return build_key(stored.recipe, stored.grid_hashes, stored.source_hash) != plan.key


def _build(
    plan: Plan,
    maker: RowMaker,
    releases: list[Manifest],
    work: Path,
    workers: int,
    scheduler: str | None,
) -> None:
    if not (work / plan.key).exists():
        shutil.rmtree(work, ignore_errors=True)
        write_text(work / plan.key, "The shards here belong to the build of this key.\n")
    for leftover in ("dataset", "replaced"):
        shutil.rmtree(work / leftover, ignore_errors=True)
    if warning := growth_warning(maker.bench.system):
        say(warning)
    shards = plan_shards(plan.recipe)
    try:
        _simulate(maker, shards, work, workers, scheduler)
        from tsabench_hub.registry.build.folder import finish

        finish(plan, maker, shards, releases, work, work / "dataset", workers)
    except RecipeError as error:  # Resuming would end the same way.
        shutil.rmtree(work)
        raise TsabenchError(f"{plan.path}: {error}") from None


def _simulate(
    maker: RowMaker, shards: list[Shard], work: Path, workers: int, scheduler: str | None
) -> None:
    recipe = maker.recipe
    missing = [shard for shard in shards if not shard.path(work).exists()]
    rows = sum(split.rows for split in recipe.splits.values())
    seconds = _row_seconds(maker) * rows * len(missing) / len(shards) / workers + _FINISHING_S
    say(
        f"Building {recipe.name} {recipe.version}, {rows:,} rows"
        + (f", resuming after {len(shards) - len(missing)} shards" if missing != shards else "")
        + (f", on {scheduler}." if scheduler else f": expect about {duration(seconds)}.")
    )
    failed = sum(read_tally(work, s).rejected[FAILED_RUN] for s in set(shards) - set(missing))
    results = (
        simulate_on_cluster(maker, missing, scheduler)
        if scheduler
        else simulate_here(maker, missing, workers)
    )
    with (
        contextlib.closing(results),
        progress("Simulating", len(shards), len(shards) - len(missing)) as advance,
    ):
        for shard, data in results:
            save_shard(work, shard, data)
            failed += read_tally(work, shard).rejected[FAILED_RUN]
            if failed > _MOST_FAILED_SHARE * (rows + failed):
                break
            advance()
            # Torch takes seconds to import, which is best spent while other cores simulate.
            importlib.import_module("tsabench_hub.registry.build.folder")
    if failed > _MOST_FAILED_SHARE * (rows + failed):
        raise RecipeError(f"{failed} runs failed numerically, which is over 1% of the build.")


def _row_seconds(maker: RowMaker) -> float:
    """A rough cost of one row on this machine, from timing a few undisturbed runs."""
    system, events = maker.bench.system, Events.of(point=np.zeros(LANES))
    timings = []
    for _ in range(2):  # The first may compile.
        began = time.perf_counter()
        run_batch(system, system.base_start, events, maker.bench.physics)
        timings.append(time.perf_counter() - began)
    runs = _RUNS_A_RINGDOWN if maker.recipe.small_signal else _RUNS_A_ROW
    return min(timings) / LANES * runs
