"""Trains and scores baselines wherever they apply, and records their results."""

import time
from collections.abc import Sequence
from pathlib import Path

from tsabench_hub.learning.problem import NotApplicableError
from tsabench_hub.learning.training import choose_device
from tsabench_hub.registry.loader import open_version
from tsabench_hub.scoring.baselines import score_baseline, shipped_baselines, shipped_file
from tsabench_hub.scoring.results.folders import add_result
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import duration, say

SEED = 0


def regenerate(
    names: Sequence[str],
    dataset: str,
    config: str | None,
    results: Path,
    store: PathLike | None,
    device: str,
) -> list[Path]:
    """Write the results of those baselines, or all, on that config, or every ranked one."""
    chosen = [shipped_file(name).stem for name in names] or list(shipped_baselines())
    choose_device(device)
    found, paths = open_version(dataset, config, store=store), []
    ranked = [name for name, entry in found.manifest.configs.items() if entry.ranked]
    for each in [config] if config else ranked:
        for name in chosen:
            began = time.perf_counter()
            try:
                result = score_baseline(name, found, each, SEED, device)
            except NotApplicableError as reason:
                say(f"Skipped: {reason}")
                continue
            paths.append(add_result(result, results))
            took = duration(time.perf_counter() - began)
            say(f"{name} on {each} of {result.dataset}: {result.in_words} ({took})")
    return paths
