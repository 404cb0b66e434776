"""Loads a dataset's rows for the `datasets` library, and its graph as arrays."""

import json
from typing import TYPE_CHECKING, Any, Literal, cast, overload

import numpy as np

from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.graph import Graph
from tsabench_hub.registry.locator import Version, locate, split_reference
from tsabench_hub.registry.manifest import GRAPH
from tsabench_hub.registry.release.versions import committed_releases
from tsabench_hub.support.errors import TsabenchError, examples, unknown
from tsabench_hub.support.files import PathLike

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, IterableDataset, IterableDatasetDict


@overload
def load_dataset(
    name: PathLike,
    config: str | None = None,
    *,
    split: None = None,
    version: str | None = None,
    streaming: Literal[False] = False,
    augmented: bool = False,
    repo: str | None = None,
    store: PathLike | None = None,
) -> "DatasetDict": ...
@overload
def load_dataset(
    name: PathLike,
    config: str | None = None,
    *,
    split: str,
    version: str | None = None,
    streaming: Literal[False] = False,
    augmented: bool = False,
    repo: str | None = None,
    store: PathLike | None = None,
) -> "Dataset": ...
@overload
def load_dataset(
    name: PathLike,
    config: str | None = None,
    *,
    split: None = None,
    version: str | None = None,
    streaming: Literal[True],
    augmented: bool = False,
    repo: str | None = None,
    store: PathLike | None = None,
) -> "IterableDatasetDict": ...
@overload
def load_dataset(
    name: PathLike,
    config: str | None = None,
    *,
    split: str,
    version: str | None = None,
    streaming: Literal[True],
    augmented: bool = False,
    repo: str | None = None,
    store: PathLike | None = None,
) -> "IterableDataset": ...
@overload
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
) -> "DatasetDict | Dataset | IterableDatasetDict | IterableDataset": ...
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
) -> "DatasetDict | Dataset | IterableDatasetDict | IterableDataset":
    """A `datasets.DatasetDict`, or one split, from the store, the Hub or a fresh build.

    With `augmented`, `train` also holds each of its rows' VMD twins, under the same id and group.
    """
    found = open_version(name, config, split, version, repo, store, augmented)
    return load_version(found, found.contents.config_name(config), split, streaming, augmented)


def open_version(
    name: PathLike,
    config: str | None,
    split: str | None = None,
    version: str | None = None,
    repo: str | None = None,
    store: PathLike | None = None,
    augmented: bool = False,
) -> Version:
    """As `locate`, but a wrong config or split is refused before a long build, not after it."""

    def check(configs: list[str], splits: list[str]) -> None:
        if config in splits and config not in configs:
            raise TsabenchError(f"'{config}' is a split, not a config. Write split='{config}'.")
        several = isinstance(split, list | tuple) or any(mark in str(split) for mark in "[+")
        if several:
            raise TsabenchError(
                f"split takes one name, such as 'train', and not {split!r}. Leave it out for all "
                "splits, and take some rows with .select(range(100))."
            )
        for kind, wanted, valid in (("config", config, configs), ("split", split, splits)):
            if wanted is not None and wanted not in valid:
                raise unknown(kind, str(wanted), valid)
        if augmented:
            _require_twin(config or configs[0], configs)

    bare, version = split_reference(name, version)
    if bare in catalogue() and not repo:
        entry = find_entry(bare, store)
        if (version or entry.version) not in entry.stored_versions:
            if version in (None, entry.version):
                check(entry.configs, list(entry.splits))
            elif release := committed_releases(catalogue()[bare], bare).get(version):
                check(list(release.configs), list(release.splits))
    found = locate(bare, version, store, repo)
    check(list(found.manifest.configs), list(found.manifest.splits))
    return found


def _require_twin(config: str, configs: list[str]) -> None:
    twinned = [name.removesuffix("_vmd") for name in configs if name.endswith("_vmd")]
    if config.endswith("_vmd"):
        raise TsabenchError(
            f"The config '{config}' holds the VMD twins themselves. For the original rows and "
            f"their twins, load '{config.removesuffix('_vmd')}' with augmented=True."
        )
    if config not in twinned:
        raise TsabenchError(
            f"The config '{config}' has no VMD twin. These do: {', '.join(twinned) or 'none'}."
        )


def load_version(
    found: Version,
    config: str,
    split: str | None = None,
    streaming: bool = False,
    augmented: bool = False,
) -> "DatasetDict | Dataset | IterableDatasetDict | IterableDataset":
    """As `load_dataset`, for a version that has been found."""
    import datasets

    from tsabench_hub.registry.arrow_cache import cached_arrow
    from tsabench_hub.registry.features import features
    from tsabench_hub.registry.streaming import Stream, TypedTables, tables

    manifest, contents = found.manifest, found.contents
    schema = features(manifest.columns_of(config))

    def load(name: str) -> "Dataset | IterableDataset":
        configs = [config, f"{config}_vmd"] if augmented and name == "train" else [config]
        files = [file for each in configs for file in manifest.configs[each].files[name]]
        about = {"info": datasets.DatasetInfo(features=schema), "split": datasets.Split(name)}
        if streaming:
            return Stream(TypedTables(files, contents, schema), **about)
        rows = (table for _, table in tables(files, contents, schema.arrow_schema))
        sources = {contents.fetch(file): manifest.files[file].sha256 for file in files}
        path = cached_arrow(sources, schema.arrow_schema, rows)
        return datasets.Dataset.from_file(str(path), **about)

    if split:
        return load(str(split))
    whole = datasets.IterableDatasetDict if streaming else datasets.DatasetDict
    return whole({name: load(name) for name in manifest.splits})


def load_graph(
    name: PathLike,
    config: str | None = None,
    *,
    part: str | None = None,
    version: str | None = None,
    repo: str | None = None,
    store: PathLike | None = None,
) -> Graph:
    """A dataset's grid: `buses`, `branches`, `machines` and `features`, as dicts of arrays.

    `from_bus`, `to_bus`, `bus` and a feature's `index` are positions, ready for indexing. A
    dataset with several parts has a graph for each, and `part` names one.
    """
    found = open_version(name, config, None, version, repo, store)
    parts = list(found.manifest.parts)
    if part is None and len(parts) > 1:
        raise TsabenchError(
            f"{found.manifest.label} has a graph for each part. Give part= one of: "
            f"{examples(parts, 12)}."
        )
    if part is not None and part not in parts:
        no_parts = TsabenchError(f"{found.manifest.label} has no parts. Leave out part=.")
        raise unknown("part", str(part), parts) if parts else no_parts
    return cast(Graph, graph_of(found, found.contents.config_name(config), part))


def graph_of(found: Version, config: str, part: str | None = None) -> dict[str, Any]:
    """As `load_graph`, for a version that has been found. By default, of its first part."""
    parts = found.manifest.parts
    file = parts[part or next(iter(parts))].graph if parts else GRAPH
    graph = json.loads(found.contents.checked(file).read_text(encoding="utf-8"))
    graph["features"] = graph["features"][config]
    return {
        key: {name: np.array(v) for name, v in each.items()} if isinstance(each, dict) else each
        for key, each in graph.items()
    }
