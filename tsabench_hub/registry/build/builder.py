"""Builds a version into the store: under a lock, in a side folder, and resumably."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import replace as with_changes
from pathlib import Path

import filelock
from threadpoolctl import threadpool_limits

from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.generate import generator
from tsabench_hub.generate.recipe import RecipeError, read_recipe
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.sampling.sampler import FAILED_RUN
from tsabench_hub.registry.build.claims import check_claim
from tsabench_hub.registry.build.cluster import simulate_on_cluster
from tsabench_hub.registry.build.forecast import Forecast, interleaved
from tsabench_hub.registry.build.plan import Plan, build_key, plan_of
from tsabench_hub.registry.build.rehearsal import finishing_s, load_finishing
from tsabench_hub.registry.build.replacement import put_in_place
from tsabench_hub.registry.build.shards import (
    Shard,
    is_saved,
    plan_shards,
    read_tally,
    save_shard,
    simulate_here,
)
from tsabench_hub.registry.catalogue import catalogue, is_recipe_file, known_recipe, recipe_path
from tsabench_hub.registry.damage import damaged_files, stored_manifest
from tsabench_hub.registry.locator import not_stored, split_reference
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.identity import reproduces
from tsabench_hub.registry.release.references import is_impostor
from tsabench_hub.registry.release.versions import (
    changed_keys,
    known_releases,
    release_path,
    stored_manifests,
    version_to_build,
)
from tsabench_hub.registry.store import MANIFEST, Slot
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, examples, located
from tsabench_hub.support.files import PathLike, write_text
from tsabench_hub.support.progress import duration, progress, say

_MOST_FAILED_SHARE = 0.01


def build(
    dataset: PathLike,
    *,
    store: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    grids: PathLike | None = None,
) -> Path:
    """Build a catalogue dataset or a recipe file, unless the store has it. Returns its folder.

    A stored draft whose recipe, grid or source code has changed is replaced once the new one is
    whole, and so is a version with damaged files. NAME@VERSION builds a released or damaged version
    from its manifest. `scheduler` is the address of a Dask cluster. `grids` is a folder with the
    grid files that the recipe would download.
    """
    reference, version = split_reference(dataset, None)
    if version is None:
        plan = _plan_from_file(reference, store, grids)
    else:
        name = read_recipe(Path(reference)).name if is_recipe_file(reference) else reference
        slot = Slot.of(name, version, store)
        if slot.filled:
            stored = stored_manifest(slot.folder)
            if not (damaged_files(stored, slot.folder) or is_impostor(stored)):
                return slot.folder
        plan = plan_for_version(reference, version, store, grids)
    return ensure_built(plan, store, workers, scheduler, replace=True)


def _plan_from_file(dataset: str, store: PathLike | None, grids: PathLike | None) -> Plan:
    """The plan of a recipe as it is now, under the version that this generator gives it."""
    plan = Plan.read(recipe_path(dataset, store), grids)
    name, written = plan.recipe.name, plan.recipe.version
    if not is_recipe_file(dataset) and name != dataset:
        raise TsabenchError(f"{plan.path} is now the recipe of {name}, and not of {dataset}.")
    known = [*known_releases(plan.path, name, store), *stored_manifests(name, store)]
    if (version := version_to_build(plan.path, plan.recipe, known)) == written:
        return plan
    say(
        f"{name} {written} belongs to another generator, and stays as it is. This release has "
        f"generator {generator.current()}, which gives other rows, so it builds the recipe as "
        f'{version}. To record that, set version = "{version}" and '
        f"generator = {generator.current()} in {plan.path}."
    )
    return with_changes(plan, recipe=plan.recipe.model_copy(update={"version": version}))


def plan_for_version(
    dataset: str, version: str, store: PathLike | None, grids: PathLike | None = None
) -> Plan:
    """The plan of exactly that version: from its manifest, or from the recipe that states it."""
    is_file = is_recipe_file(dataset)
    name = read_recipe(Path(dataset)).name if is_file else dataset
    path = Path(dataset) if is_file else known_recipe(name, store)
    place = path or Slot.of(name, version, store).folder
    own = [stored for stored in stored_manifests(name, store) if not is_impostor(stored)]
    known = {m.version: m for m in [*own, *known_releases(place, name, store)]}
    if manifest := known.get(version):
        beside = recipe_path(dataset, store) if manifest.beside_recipe else place
        return plan_of(manifest, beside, grids)
    if path and path.is_file() and read_recipe(path).version == version:
        plan = _plan_from_file(dataset, store, grids)
        if plan.recipe.version == version:
            return plan
    raise not_stored(name, version, store)


def ensure_built(
    plan: Plan, store: PathLike | None, workers: int | None, scheduler: str | None, replace: bool
) -> Path:
    """As `build`. Without `replace`, whatever the store holds under that version stays."""
    recipe, workers = plan.recipe, worker_count(workers)
    slot = Slot.of(recipe.name, recipe.version, store)
    with located(plan.path):
        maker = RowMaker(recipe, plan.grids)
    with locked(slot):
        work = slot.side("partial")
        if (work / "replaced").exists() and not slot.folder.exists():
            (work / "replaced").rename(slot.folder)  # A build was killed between its two renames.
        releases = known_releases(plan.path, recipe.name, store)
        check_claim(plan, store, releases)
        if slot.folder.exists() and not slot.filled:
            raise TsabenchError(f"{slot.folder} is in the way: it has no {MANIFEST}. Move it.")
        if not slot.filled or (replace and _needs_rebuilding(slot, plan, releases)):
            with threadpool_limits(1, "blas"):
                _build(plan, maker, releases, work, workers, scheduler)
            put_in_place(work / "dataset", slot.folder, work / "replaced")
        shutil.rmtree(work, ignore_errors=True)
        if plan.path.is_file():
            slot.note(recipe=str(plan.path.absolute()), in_catalogue=recipe.name in catalogue())
    return slot.folder


def release(dataset: PathLike, *, store: PathLike | None = None) -> Path:
    """Build a recipe's version, freeze it, and write its manifest beside the recipe."""
    plan = _plan_from_file(str(dataset), store, None)
    slot = Slot(ensure_built(plan, store, None, None, replace=True))
    path = release_path(plan.path, plan.recipe.name, plan.recipe.version)
    with locked(slot):
        if not path.exists():
            write_text(path, (slot.folder / MANIFEST).read_text(encoding="utf-8"))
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


def _needs_rebuilding(slot: Slot, plan: Plan, releases: list[Manifest]) -> bool:
    stored = stored_manifest(slot.folder)
    if stored.why_not_simulated:  # Rows that this release cannot make again are never given up.
        raise TsabenchError(f"{slot.folder} is in the way. Move it. {stored.why_not_simulated}")
    if released := next((r for r in releases if r.version == stored.version), None):
        changes = changed_keys(stored, released.recipe, released.grid_hashes)
        outdated = bool(changes) or not reproduces(stored, released)
    else:
        outdated = build_key(stored.recipe, stored.grid_hashes, stored.source_hash) != plan.key
    if not outdated and (damage := damaged_files(stored, slot.folder)):
        say(f"Repairing {slot.folder}: {examples(damage)}.")
        return True
    return outdated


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
    for bench in maker.benches:
        if warning := growth_warning(bench.system):
            say(f"{bench.part}: {warning}" if bench.part else warning)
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
    missing = [shard for shard in interleaved(shards) if not is_saved(work, shard)]
    rows, done = sum(split.rows for split in recipe.splits.values()), len(shards) - len(missing)
    say(
        f"Building {recipe.name} {recipe.version}, {rows:,} rows"
        + (f", resuming after {done} shards" if done else "")
        + (f", on {scheduler}." if scheduler else ".")
    )
    failed = sum(read_tally(work, s).rejected[FAILED_RUN] for s in set(shards) - set(missing))
    forecast, imports_s, told = Forecast(missing, workers), None, bool(scheduler)
    results = (
        simulate_on_cluster(maker, missing, scheduler)
        if scheduler
        else simulate_here(maker, missing, workers, forecast.timer)
    )
    with (
        contextlib.closing(results),
        progress(
            "Simulating",
            len(shards),
            done,
            left_s=None if scheduler else forecast.simulation_left_s,
        ) as advance,
    ):
        for shard, data in results:
            save_shard(work, shard, data)
            failed += read_tally(work, shard).rejected[FAILED_RUN]
            if failed > _MOST_FAILED_SHARE * (rows + failed):
                break
            if imports_s is None:  # This is best done while the workers simulate.
                imports_s = load_finishing()
                forecast.warmed_up()
            if not told and forecast.is_ready:
                left_s = finishing_s(maker, shard, work, workers, imports_s)
                say(f"Expect about {duration(left_s + forecast.simulation_left_s())} more.")
                told = True
            advance()
    if failed > _MOST_FAILED_SHARE * (rows + failed):
        raise RecipeError(f"{failed} runs failed numerically, which is over 1% of the build.")
