"""The figures that a card reports, measured on the rows as they were written."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.registry.contents import Contents
from tsabench_hub.signals.angles import correlation
from tsabench_hub.signals.mmd import mmd_test
from tsabench_hub.signals.ringdown import matrix_pencil, strongest_in
from tsabench_hub.support.arrays import Array, Floats

SAMPLE_ROWS = 24_000
PAIRS = 2000


def training_sample(contents: Contents, columns: list[str]) -> dict[str, Array]:
    """The first training rows, without `x`. Rows are drawn independently, so they are a sample."""
    return contents.read("train", [name for name in columns if name != "x"], most=SAMPLE_ROWS)


def measure(recipe: Recipe, contents: Contents, rows: dict[str, Array]) -> dict[str, Any]:
    """The manifest's `statistics`."""
    found: dict[str, Any] = {"rows": len(rows["label"])}
    if "cct_status" in rows:
        found["cct_status"] = {
            status: float(np.mean(rows["cct_status"] == status))
            for status in ("ok", "zero", "above_cap")
        }
    if "non_monotonic" in rows:
        found["non_monotonic"] = float(rows["non_monotonic"].mean())
        found["ssi_spearman"] = _spearman(rows["ssi"], np.abs(rows["margin_s"]))
    if rule := recipe.small_signal:
        found["ssi_spearman"] = _spearman(
            rows["ssi"], abs(rows["damping_ratio"] - rule.damping_limit)
        )
        found["prony_agreement"] = _agreement(rows["label_prony"], rows["label"])
    found["vmd"] = {
        name: _compare_variants(recipe, contents, name, rows["label"][:PAIRS])
        for name, config in recipe.configs.items()
        if config.kind == "angles" and len(rows["label"]) >= 4
    }
    return found


def _spearman(first: Floats, second: Floats) -> float | None:
    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else None


def _agreement(seen: Array, labels: Array) -> dict[str, float]:
    recalls = [np.mean(seen[labels == k] == k) for k in np.unique(labels)]
    return {"rows": float(np.mean(seen == labels)), "balanced": float(np.mean(recalls))}


def _compare_variants(
    recipe: Recipe, contents: Contents, name: str, labels: Array
) -> dict[str, Any]:
    original, variant = (
        contents.read("train", ["x"], config, PAIRS)["x"].astype(float)
        for config in (name, f"{name}_vmd")
    )
    low, middle = np.percentile(correlation(original, variant), [5, 50])
    channel = stream(recipe.seed, "card", name).integers(original.shape[1], size=len(original))
    first, second = (x[np.arange(len(x)), channel] for x in (original, variant))
    half = len(first) // 2
    tests = {
        "variants": mmd_test(first, second, paired=True, permutations=199),
        "halves": mmd_test(first[:half], first[half:], permutations=199),
    }
    if np.bincount(labels, minlength=2).min() >= 2:
        tests["classes"] = mmd_test(first[labels == 0], first[labels == 1], permutations=199)
    seen, seen_after = _apparent_classes(recipe, original, variant, labels)
    return {
        "pairs": len(first),
        "correlation": {"median": float(middle), "fifth_percentile": float(low)},
        "mmd": {between: asdict(test) for between, test in tests.items()},
        "class_changed": float(np.mean(seen != seen_after)),
        "apparent_agreement": [float(np.mean(s == labels)) for s in (seen, seen_after)],
    }


def _apparent_classes(
    recipe: Recipe, original: Floats, variant: Floats, labels: Array
) -> tuple[Array, ...]:
    """The class that each row shows to a simple reader, before and after VMD."""
    if rule := recipe.small_signal:

        def poorly_damped(signals: Floats) -> bool:
            mode = strongest_in(rule.band_hz, matrix_pencil(signals, FRAME_RATE_HZ))
            return bool(mode and mode.damping_ratio < rule.damping_limit)

        return tuple(np.array([poorly_damped(row) for row in x]) for x in (original, variant))
    swings = [np.ptp(x, axis=2).max(axis=1) for x in (original, variant)]
    threshold = np.quantile(swings[0], 1 - labels.mean())
    return tuple(swing > threshold for swing in swings)
