"""Checks that no operating point, and no held-out bus or line, is in two splits."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tsabench_hub.registry.locator import Version
from tsabench_hub.support.errors import TsabenchError, examples

_FAULTED = ("fault_bus", "fault_branch", "tripped_branch")
_OPENED = ("backup_trip", "outaged_branch")


class _Seen(NamedTuple):
    """What a split holds. Equipment is named with its part."""

    groups: set[str]
    faulted: set[str]
    used: set[str]


def check_leakage(found: Version) -> str:
    """Says what was checked, or raises."""
    manifest = found.manifest
    seen = {split: _seen(found, split) for split in manifest.splits}
    times = Counter(group for each in seen.values() for group in each.groups)
    if shared := sorted(group for group, count in times.items() if count > 1):
        raise TsabenchError(f"{len(shared)} groups are in two splits: {examples(shared)}")
    held_out = [split for split in seen if manifest.recipe["splits"][split]["held_out_faults"]]
    for unseen, other in ((a, b) for a in held_out for b in seen if b not in held_out):
        if leaks := sorted(seen[unseen].faulted & seen[other].used):
            raise TsabenchError(f"{other} uses buses or lines of {unseen}: {examples(leaks)}")
    return "no group is in two splits" + (
        ", and held-out faults are in no other" if held_out else ""
    )


def _seen(found: Version, split: str) -> _Seen:
    names = [n for n in ("group", "part", *_FAULTED, *_OPENED) if n in found.manifest.columns]
    rows = found.contents.read(split, names)
    parts = rows.get("part", [""] * len(rows["group"]))

    def equipment(columns: Iterable[str], which: slice) -> set[str]:
        cells = {pair for n in columns if n in rows for pair in zip(parts, rows[n], strict=True)}
        return {
            f"{name} of {part}" if part else name
            for part, cell in cells
            for name in (str(cell).split("+")[which] if cell else ())
        }

    # The faulted line is the first that opens. Those near it need not be held out.
    everything = equipment((*_FAULTED, *_OPENED), slice(None))
    return _Seen(set(rows["group"]), equipment(_FAULTED, slice(1)), everything)
