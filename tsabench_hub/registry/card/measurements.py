"""The numbers that a card reports, measured on the rows as they were written."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.generate.schema import VMD_SUFFIX, Column
from tsabench_hub.registry.contents import Contents
from tsabench_hub.signals.angles import correlation
from tsabench_hub.signals.mmd import mmd_test
from tsabench_hub.support.arrays import Array

SAMPLE_ROWS = 24_000
PAIRS = 2000


def training_sample(contents: Contents, labels: Mapping[str, Column]) -> dict[str, Array]:
    """The first training rows, without arrays. Rows are drawn independently, so are a sample."""
    names = [name for name, column in labels.items() if not column.shape]
    return contents.read("train", names, most=SAMPLE_ROWS)


def configs_with_variants(contents: Contents) -> list[str]:
    """The configs that have a VMD twin."""
    return [name for name in contents.configs if name + VMD_SUFFIX in contents.configs]


def measure(maker: RowMaker, contents: Contents, rows: dict[str, Array]) -> dict[str, Any]:
    """The manifest's `statistics`."""
    found: dict[str, Any] = {"rows": len(rows["label"]), "shares": {}}
    for label in maker.benches[0].labels.values():
        found |= label.statistics(rows)
        found["shares"] |= label.shares(rows)
    found["vmd"] = {
        name: _compare_variants(maker, contents, name, rows["label"][:PAIRS])
        for name in configs_with_variants(contents)
        if len(rows["label"]) >= 4
    }
    return found


def _compare_variants(
    maker: RowMaker, contents: Contents, name: str, labels: Array
) -> dict[str, Any]:
    original, variant = (
        contents.read("train", ["x"], config, PAIRS)["x"].astype(float)
        for config in (name, name + VMD_SUFFIX)
    )
    low, middle = np.percentile(correlation(original, variant), [5, 50])
    channel = stream(maker.recipe.seed, "card", name).integers(
        original.shape[1], size=len(original)
    )
    first, second = (x[np.arange(len(x)), channel] for x in (original, variant))
    half = len(first) // 2
    tests = {
        "variants": mmd_test(first, second, paired=True, permutations=199),
        "halves": mmd_test(first[:half], first[half:], permutations=199),
    }
    if np.bincount(labels, minlength=2).min() >= 2:
        tests["classes"] = mmd_test(first[labels == 0], first[labels == 1], permutations=199)
    seen, seen_after = maker.kind.apparent_classes(labels, original, variant)
    return {
        "pairs": len(first),
        "correlation": {"median": float(middle), "fifth_percentile": float(low)},
        "mmd": {between: asdict(test) for between, test in tests.items()},
        "class_changed": float(np.mean(seen != seen_after)),
        "apparent_agreement": [float(np.mean(s == labels)) for s in (seen, seen_after)],
    }
