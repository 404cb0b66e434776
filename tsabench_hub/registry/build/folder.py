"""Turns a build's shards into a whole dataset folder: data, graph, card and manifest."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tsabench_hub
from tsabench_hub.generate import generator
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.topology import graph_of_part
from tsabench_hub.registry.build.assembly import assemble
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.registry.build.shards import Shard, read_tally
from tsabench_hub.registry.card.figures import draw_figures
from tsabench_hub.registry.card.measurements import measure, training_sample
from tsabench_hub.registry.card.page import render_card
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.manifest import (
    CARD,
    GRAPH,
    FileEntry,
    Manifest,
    PartEntry,
    SplitEntry,
    write_manifest,
)
from tsabench_hub.registry.release.identity import digest, fingerprint
from tsabench_hub.registry.release.references import board_digest
from tsabench_hub.registry.release.versions import released_digest
from tsabench_hub.registry.store import MANIFEST
from tsabench_hub.support.files import sha256, write_text


def finish(
    plan: Plan,
    maker: RowMaker,
    shards: list[Shard],
    releases: list[Manifest],
    work: Path,
    folder: Path,
    workers: int,
) -> None:
    """Write the dataset into `folder`, from the shards in `work`."""
    recipe, columns = plan.recipe, maker.labels
    configs = assemble(maker, shards, work, folder, workers)
    contents = Contents(configs, folder.joinpath)
    parts = {}
    for bench in maker.benches:
        file = f"graphs/{bench.part}.json" if bench.part else GRAPH
        write_text(folder / file, json.dumps(graph_of_part(bench)))
        parts[bench.part] = PartEntry(step_s=bench.physics.step_s, graph=file)
    rejected: dict[str, Counter[str]] = {split: Counter() for split in recipe.splits}
    for shard in shards:
        rejected[shard.split] += read_tally(work, shard).rejected
    sizes = {name: split.rows for name, split in recipe.splits.items()}
    tests = {name: rows for name, rows in sizes.items() if name.startswith("test")}
    training = {name: rows for name, rows in sizes.items() if name not in tests}
    sample = training_sample(contents, columns)
    with ThreadPoolExecutor(workers) as pool:
        statistics = pool.submit(measure, maker, contents, sample)
        captions = pool.submit(draw_figures, maker, contents, sample, folder)
        own_digest = pool.submit(digest, contents, list(tests), columns)
        marks = pool.submit(fingerprint, contents, tests, columns)
        training_marks = pool.submit(fingerprint, contents, training, columns)
        data_files = sorted((folder / "data").rglob("*.*"))
        entries = dict(zip(data_files, pool.map(_entry, data_files), strict=True))
    manifest = Manifest(
        name=recipe.name,
        version=recipe.version,
        generator=generator.current(),
        package_version=tsabench_hub.__version__,
        source_hash=plan.source_hash,
        recipe=plan.stored_recipe,
        grid_hashes=plan.grid_hashes,
        step_s=min(part.step_s for part in parts.values()),
        parts=parts if recipe.parts else {},
        columns=columns,
        configs=configs,
        splits={
            name: SplitEntry(
                rows=split.rows,
                unstable=int(contents.read(name, ["label"])["label"].sum()),
                rejected=dict(sorted(rejected[name].items())),
            )
            for name, split in recipe.splits.items()
        },
        statistics=statistics.result(),
        digest=own_digest.result(),
        released_digest=own_digest.result(),
        fingerprint=marks.result(),
        training_fingerprint=training_marks.result(),
        files={
            path.relative_to(folder).as_posix(): entries.get(path) or _entry(path)
            for path in sorted(folder.rglob("*.*"))
        },
    )
    manifest = manifest.model_copy(update={"released_digest": released_digest(manifest, releases)})
    # Results on a catalogue draft stay valid for a release that reproduces it.
    manifest = manifest.model_copy(update={"released_digest": board_digest(manifest)})
    write_text(folder / CARD, render_card(maker, manifest, captions.result()))
    manifest.files[CARD] = _entry(folder / CARD)
    write_manifest(folder / MANIFEST, manifest)


def _entry(path: Path) -> FileEntry:
    return FileEntry(sha256=sha256(path), bytes=path.stat().st_size)
