"""Checks a version as it lies on disk: hashes, schema, digest, leakage and physics."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from tsabench_hub.generate.schema import POSITION, Column, input_column, row_id
from tsabench_hub.learning.tensors import fits
from tsabench_hub.registry.catalogue import recipe_path
from tsabench_hub.registry.damage import damaged_files, repair_advice
from tsabench_hub.registry.locator import Version, stored_version
from tsabench_hub.registry.manifest import Manifest, targets_of
from tsabench_hub.registry.release.identity import AGREEING_SHARE, as_bytes, digest, same_rows
from tsabench_hub.registry.release.leakage import check_leakage
from tsabench_hub.registry.release.references import is_impostor
from tsabench_hub.registry.store import Slot
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.threads import thread_pool


@dataclass(frozen=True)
class Check:
    """One check, with what it found or why it was skipped."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str


@dataclass(frozen=True)
class Verification:
    """All checks of a version. `seed` chose the rows that were run again."""

    dataset: str
    version: str
    ok: bool
    seed: int
    checks: list[Check]


class _CannotCheckError(Exception):
    pass


def verify(
    dataset: PathLike,
    *,
    version: str | None = None,
    rows: int = 200,
    seed: int | None = None,
    recipe: PathLike | None = None,
    store: PathLike | None = None,
) -> Verification:
    """Check a stored version, and run about `rows` random rows of it again.

    `recipe` leads to the grid's files, for a dataset that was built elsewhere from its own grid.
    """
    for name, value in {"rows": rows, "seed": seed or 0}.items():
        if not isinstance(value, Integral) or value < 0:
            raise TsabenchError(f"{name} must be a whole number, 0 or more, not {value!r}.")
    found = stored_version(dataset, version, store)
    assert found.folder
    manifest, folder = found.manifest, found.folder
    chosen = secrets.randbelow(10**6) if seed is None else seed
    checks = [_check("files", lambda: _files(manifest, folder))]
    steps = {
        "schema": lambda: _schema(found),
        "digest": lambda: _digest(found),
        "leakage": lambda: check_leakage(found),
        "physics": lambda: _physics(found, rows, chosen, recipe),
    }
    for name, step in steps.items():
        sound = checks[0].status == "passed" and (name == "schema" or checks[1].status == "passed")
        checks.append(
            _check(name, step) if sound else Check(name, "skipped", "the files are damaged")
        )
    ok = all(check.status != "failed" for check in checks)
    return Verification(manifest.name, manifest.version, ok, chosen, checks)


def _check(name: str, step: Callable[[], str]) -> Check:
    try:
        return Check(name, "passed", step())
    except _CannotCheckError as reason:
        return Check(name, "skipped", str(reason))
    except TsabenchError as error:
        return Check(name, "failed", str(error))


def _files(manifest: Manifest, folder: Path) -> str:
    if problems := damaged_files(manifest, folder):
        raise TsabenchError(f"{examples(problems, 20)}. {repair_advice(manifest, folder)}")
    return f"{len(manifest.files) + 1} files match their hashes"


def _schema(found: Version) -> str:
    from tsabench_hub.registry.features import features

    manifest = found.manifest
    for split, entry in manifest.splits.items():
        shared: set[bytes] = set()
        for config, about in manifest.configs.items():
            columns, place = manifest.columns_of(config), f"{config}/{split}"
            schema, count, unstable, summary = (
                features(columns).arrow_schema,
                0,
                0,
                hashlib.sha256(),
            )
            for table in found.contents.batches(split, config):
                if table.column_names != schema.names or any(
                    table[f.name].type != f.type for f in schema if not columns[f.name].shape
                ):
                    raise TsabenchError(f"{place} does not have the manifest's columns and types")
                for name, column in columns.items():
                    if column.shape or name in about.inputs:
                        _check_tensor(table[name], column, name in about.inputs, f"{place}: {name}")
                if table["id"].to_pylist() != [row_id(split, count + k) for k in range(len(table))]:
                    raise TsabenchError(f"{place}: the ids are out of order after row {count}")
                count += len(table)
                unstable += int(column_array(table["label"]).sum())
                for name in manifest.columns:
                    summary.update(as_bytes(column_array(table[name])))
            if (count, unstable) != (entry.rows, entry.unstable):
                raise TsabenchError(
                    f"{place} has {count} rows, {unstable} unstable, unlike the manifest"
                )
            shared.add(summary.digest())
        if len(shared) > 1:
            raise TsabenchError(f"in {split}, the configs differ in more than their inputs")
    return "every config has the manifest's rows, columns and shapes"


def _check_tensor(stored: pa.ChunkedArray, column: Column, is_input: bool, place: str) -> None:
    values = column_array(stored)
    for rows in [row[None] for row in values] if values.dtype == object else [values]:
        as_declared = fits(rows.shape[1:], column.shape) and rows.dtype == column.dtype
        if not as_declared or (is_input and not np.isfinite(rows).all()):
            raise TsabenchError(
                f"{place} is not {'finite ' * is_input}{column.dtype} of the shape "
                f"{list(column.shape)}"
            )


def _digest(found: Version) -> str:
    manifest = found.manifest
    if digest(found.contents, manifest.test_splits, manifest.columns) != manifest.digest:
        raise TsabenchError("the test splits do not give the manifest's digest")
    if is_impostor(manifest):
        raise TsabenchError(f"these are not the rows of the catalogue's {manifest.label}")
    return manifest.digest[:16]


def _physics(found: Version, rows: int, seed: int, recipe: PathLike | None) -> str:
    from tsabench_hub.generate.members import outside_classes
    from tsabench_hub.generate.rows import RowMaker
    from tsabench_hub.registry.build.plan import plan_of, recipe_of

    manifest = found.manifest
    assert found.folder
    if rows < 1:
        raise _CannotCheckError("no rows were asked for")
    if obstacle := manifest.why_not_simulated:
        raise _CannotCheckError(obstacle)
    stored_recipe = recipe_of(manifest)
    try:
        outside_classes(stored_recipe)
    except TsabenchError as error:
        raise _CannotCheckError(
            f"the recipe needs a class that is not registered ({error})"
        ) from None
    try:
        slot = Slot.holding(found.folder, manifest.name, manifest.version)
        known = recipe or (slot.notes.get("recipe") if slot else None)
        own_grid = not manifest.beside_recipe
        plan = plan_of(
            manifest, Path(known or ("" if own_grid else recipe_path(manifest.name, None)))
        )
    except TsabenchError as error:
        if recipe:
            raise
        raise _CannotCheckError(
            f"the grid's files are needed, so give --recipe ({error})"
        ) from None
    maker, random = RowMaker(plan.recipe, plan.grids), np.random.default_rng(seed)
    each, chosen = plan.recipe.rows_each, {}
    for split, entry in manifest.splits.items():
        groups = -(-entry.rows // each)
        count = min(groups, -(-rows // (each * len(manifest.splits))))
        chosen[split] = np.sort(random.choice(groups, count, replace=False)).tolist()

    def run_again(split: str) -> dict[str, bool]:
        again, _ = maker.rows(split, chosen[split])
        agree = np.ones(len(again), bool)
        for config, about in manifest.configs.items():
            stored = found.contents.take(split, config, again[POSITION].to_numpy())
            for name in [*about.inputs, *targets_of(manifest.columns)]:
                title = input_column(config, name) if name in about.inputs else name
                if title not in again.column_names:
                    raise TsabenchError(f"the recipe no longer gives the column {name}")
                pair = column_array(stored[name]), column_array(again[title])
                agree &= same_rows(*pair, manifest.columns_of(config)[name].tolerance)
        return dict(zip(again["id"].to_pylist(), agree.tolist(), strict=True))

    with threadpool_limits(1, "blas"), thread_pool(worker_count(None)) as pool:
        same = {row: agrees for part in pool.map(run_again, chosen) for row, agrees in part.items()}
    wrong, total = [row for row in same if not same[row]], len(same)
    if len(wrong) > (1 - AGREEING_SHARE) * total:
        raise TsabenchError(
            f"{len(wrong)} of {total} rows came out differently: {examples(wrong)}. "
            f"tsabench-hub {manifest.package_version} built them"
        )
    return f"{total - len(wrong)} of {total} rows came out the same when run again"
