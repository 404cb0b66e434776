"""Says what changed between two versions: recipe keys, columns, rows and labels."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from tsabench_hub.generate.schema import input_column
from tsabench_hub.registry.locator import (
    Version,
    hub_repository,
    locate,
    split_reference,
    stored_version,
)
from tsabench_hub.registry.release.identity import same_rows
from tsabench_hub.registry.release.versions import PARTS, changed_keys, part_to_raise
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.files import PathLike


@dataclass(frozen=True)
class SplitChange:
    """A split's rows before and after, and how many of those in both changed, by column."""

    rows_before: int
    rows_after: int
    changed: dict[str, int]


@dataclass(frozen=True)
class Difference:
    """`part` is the part of the version that these changes call for, or None."""

    before: str
    after: str
    part: str | None
    recipe: dict[str, tuple[Any, Any]]
    added: list[str]
    removed: list[str]
    splits: dict[str, SplitChange]


def diff(first: PathLike, second: PathLike, *, store: PathLike | None = None) -> Difference:
    """Compare two versions, each NAME, NAME@VERSION or a folder."""
    old, new = (_open(reference, store) for reference in (first, second))
    a, b = old.manifest, new.manifest
    keys = changed_keys(a, b.recipe, b.grid_hashes)
    if a.generator != b.generator:
        keys["generator"] = a.generator, b.generator
    parts = [
        [f"column {c}" for c in m.columns] + [f"config {c}" for c in m.configs] for m in (a, b)
    ]
    splits = {
        split: SplitChange(
            a.splits[split].rows if split in a.splits else 0,
            b.splits[split].rows if split in b.splits else 0,
            _changed_cells(old, new, split) if split in a.splits and split in b.splits else {},
        )
        for split in a.splits | b.splits
    }
    needed = [part_to_raise(keys)] if keys else []
    for split, change in splits.items():
        if change.changed:
            answers = any(
                name not in a.columns or a.columns[name].is_target for name in change.changed
            )
            needed.append(0 if answers and split.startswith("test") else 1)
    return Difference(
        before=a.label,
        after=b.label,
        part=PARTS[min(needed)] if needed else None,
        recipe=keys,
        added=[name for name in parts[1] if name not in parts[0]],
        removed=[name for name in parts[0] if name not in parts[1]],
        splits=splits,
    )


def _open(reference: PathLike, store: PathLike | None) -> Version:
    name, version = split_reference(reference, None)
    return (locate if version and hub_repository(name, None) else stored_version)(
        name, version, store
    )


def _changed_cells(old: Version, new: Version, split: str) -> dict[str, int]:
    """Row i of a split has the same id and row group in every version, so rows pair up."""
    changed: Counter[str] = Counter()
    a, b = old.manifest, new.manifest
    for config in [None, *(config for config in a.configs if config in b.configs)]:
        before, after = (m.configs[config].inputs if config else m.columns for m in (a, b))
        names = [name for name in before if name in after]
        streams = (side.contents.batches(split, config, names) for side in (old, new))
        for tables in zip(*streams, strict=False):
            rows = min(map(len, tables))
            for name in names:
                first, second = (column_array(table[name])[:rows] for table in tables)
                same = same_rows(first, second, before[name].tolerance)
                changed[input_column(config, name) if config else name] += int((~same).sum())
    return dict(+changed)
