"""Loads a dataset's rows for the `datasets` library, and its graph as arrays."""

import glob
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.locator import Version, locate, split_reference
from tsabench_hub.registry.manifest import GRAPH
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import PathLike


def load_dataset(
    name: PathLike,
    config: str | None = None,
    *,
    split: str | None = None,
    version: str | None = None,
    streaming: bool = False,
    augmented: bool = False,
    repo: str | None = None,
    store: PathLike | None = None,
) -> Any:
    """A `datasets.DatasetDict`, or one split, from the store, the Hub or a fresh build.

    With `augmented`, `train` also holds each of its rows' VMD twins, under the same id and group.
    """
    found = open_version(name, config, split, version, repo, store)
    config = found.contents.config_name(config)
    if augmented and f"{config}_vmd" not in found.manifest.configs:
        twinned = [c.removesuffix("_vmd") for c in found.manifest.configs if c.endswith("_vmd")]
        raise TsabenchError(
            f"The config '{config}' has no VMD twin. These do: {', '.join(twinned) or 'none'}."
        )
    return load_version(found, config, split, streaming, augmented)


def open_version(
    name: PathLike,
    config: str | None,
    split: str | None = None,
    version: str | None = None,
    repo: str | None = None,
    store: PathLike | None = None,
) -> Version:
    """As `locate`, but a wrong config or split is refused before a long build, not after it."""

    def check(configs: list[str], splits: list[str]) -> None:
        if config in splits and config not in configs:
            raise TsabenchError(f"'{config}' is a split, not a config. Write split='{config}'.")
        for kind, wanted, valid in (("config", config, configs), ("split", split, splits)):
            if wanted is not None and wanted not in valid:
                raise unknown(kind, str(wanted), valid)

    bare, version = split_reference(name, version)
    if bare in catalogue():
        entry = find_entry(bare, store)
        if version in (None, entry.version) and entry.version not in entry.stored_versions:
            check(entry.configs, list(entry.splits))
    found = locate(bare, version, store, repo)
    check(list(found.manifest.configs), list(found.manifest.splits))
    return found


def load_version(
    found: Version,
    config: str,
    split: str | None = None,
    streaming: bool = False,
    augmented: bool = False,
) -> Any:
    """As `load_dataset`, for a version that has been found."""
    import datasets

    from tsabench_hub.registry.features import features

    manifest, contents = found.manifest, found.contents
    schema = features(manifest.columns, manifest.configs[config].shape)

    def load(name: str) -> Any:
        configs = [config, f"{config}_vmd"] if augmented and name == "train" else [config]
        files = [file for each in configs for file in manifest.configs[each].files[name]]
        if streaming:
            options = {"files": files, "contents": contents}
            return datasets.IterableDataset.from_generator(
                _rows, schema, options, datasets.Split(name)
            )
        paths = [glob.escape(str(contents.fetch(file))) for file in files]
        bars_were_on = datasets.is_progress_bar_enabled()
        datasets.disable_progress_bars()  # One for each split would flash by and stay.
        try:
            return datasets.Dataset.from_parquet(
                paths,
                split=datasets.Split(name),
                features=schema,
                # The library's cache goes by these options, and must not outlive the files.
                description=" ".join(manifest.files[file].sha256 for file in files),
            )
        except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
            raise TsabenchError(
                f"{manifest.label}: {name} cannot be loaded: {error.__cause__ or error}. "
                "`tsabench verify` finds damaged files."
            ) from None
        finally:
            if bars_were_on:
                datasets.enable_progress_bars()

    if split:
        return load(split)
    whole = datasets.IterableDatasetDict if streaming else datasets.DatasetDict
    return whole({name: load(name) for name in manifest.splits})


def _rows(files: list[str], contents: Contents) -> Iterator[dict[str, Any]]:
    for file in files:
        for table in contents.file_batches(file):
            others = table.drop_columns("x").to_pylist()
            for row, x in zip(others, column_array(table["x"]), strict=True):
                yield row | {"x": x.tolist()}


def load_graph(
    name: PathLike,
    config: str | None = None,
    *,
    version: str | None = None,
    repo: str | None = None,
    store: PathLike | None = None,
) -> dict[str, Any]:
    """A dataset's grid: `buses`, `branches`, `machines` and `features`, as dicts of arrays.

    `from_bus`, `to_bus`, `bus` and a feature's `index` are positions, ready for indexing.
    """
    found = open_version(name, config, None, version, repo, store)
    return graph_of(found, found.contents.config_name(config))


def graph_of(found: Version, config: str) -> dict[str, Any]:
    """As `load_graph`, for a version that has been found."""
    graph = json.loads(found.contents.fetch(GRAPH).read_text(encoding="utf-8"))
    graph["features"] = graph["features"][config]
    return {
        key: {name: np.array(v) for name, v in part.items()} if isinstance(part, dict) else part
        for key, part in graph.items()
    }
