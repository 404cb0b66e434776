"""Writes a dataset's card: the Hub's YAML header, then the page."""

import hashlib
from collections import Counter
from typing import Any

from datasets.info import DatasetInfo, DatasetInfosDict
from huggingface_hub import DatasetCardData

from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.dynamics.devices.choices import chosen_records, describe_choices
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record
from tsabench_hub.dynamics.devices.loads.placement import records_by_load
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.remarks import remarks_on
from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.sampling.wording import split_in_words
from tsabench_hub.learning.tensors import shapes_in_words
from tsabench_hub.registry.features import features
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.support.markup import markdown_text
from tsabench_hub.support.templates import templates

# The Hub refuses a card whose licence is not on its list. Any other is named under `other`.
_HUB_LICENCES = (
    "apache-2.0 bsd-2-clause bsd-3-clause cc-by-4.0 cc-by-nc-4.0 cc-by-nc-sa-4.0 cc-by-sa-4.0 "
    "cc0-1.0 mit odbl odc-by"
).split()
_MOST_GRIDS = 20


def render_card(maker: RowMaker, manifest: Manifest, captions: dict[str, str]) -> str:
    """The text of README.md. `manifest` lists the data files."""
    recipe, bench, statistics = maker.recipe, maker.benches[0], manifest.statistics
    environment = templates(
        "tsabench_hub.registry.card",
        text=markdown_text,
        percent="{:.1%}".format,
        count="{:,}".format,
    )
    paragraphs = {"Label": maker.kind.label_in_words(), **maker.kind.draws_in_words()}
    columns: dict[str, tuple[str, str]] = {}
    for label in bench.labels.values():
        remarks = label.remarks(statistics).items()
        paragraphs |= {_worded(label, title): _worded(label, text) for title, text in remarks}
    for config, each in bench.inputs.items():
        for name, column in manifest.columns_of(config).items():
            owner = bench.labels.get(name, each)
            shape = (
                f" [{', '.join(map(str, column.shape))}]"
                if column.shape and owner is not each
                else ""
            )
            columns.setdefault(name, (column.dtype + shape, _worded(owner, column.meaning)))
    return environment.get_template("card.md").render(
        header=_header(recipe, manifest),
        recipe=recipe,
        manifest=manifest,
        stats=statistics,
        grids=[_describe_grid(each) for each in maker.benches[:_MOST_GRIDS]],
        growth={each.part: text for each in maker.benches if (text := growth_warning(each.system))},
        paragraphs=paragraphs,
        reader=maker.kind.reader,
        captions=captions,
        columns=columns,
        shapes={
            name: shapes_in_words({n: tensor.shape for n, tensor in config.inputs.items()})
            for name, config in manifest.configs.items()
        },
        inputs={name: _worded(each, each.in_words()) for name, each in bench.inputs.items()},
        differences={name: split_in_words(recipe, split) for name, split in recipe.splits.items()},
    )


def _worded(author: object, text: str) -> str:
    """Our own classes write Markdown. The words of any other stay text."""
    return text if type(author).__module__.startswith("tsabench_hub.") else markdown_text(text)


def _describe_grid(bench: Bench) -> dict[str, Any]:
    units = [site for site in bench.system.sites if not isinstance(site.source, ZipLoad)]
    models = (model for site in units for model in (site.source, *site.controllers))
    grid = bench.system.grid
    loads = records_by_load(grid, filter(is_load_record, chosen_records(grid)[0])).values()
    return {
        "part": bench.part,
        "grid": grid,
        "models": Counter([*(type(m).__name__ for m in models), *(load.model for load in loads)]),
        "choices": describe_choices(grid),
        "remarks": remarks_on(grid, bench.system.sites),
        "rate_hz": round(1 / bench.physics.step_s),
    }


def _header(recipe: Recipe, manifest: Manifest) -> str:
    # The datasets cache goes by the config, so a description that follows the files keeps it fresh.
    hashes = "".join(entry.sha256 for entry in manifest.files.values())
    description = f"{manifest.label}, files {hashlib.sha256(hashes.encode()).hexdigest()[:16]}"
    terms: dict[str, Any] = {}
    if licence := (recipe.licence or "").lower():
        other = {"license": "other", "license_name": licence.replace("+", "-plus")}
        terms = {"license": licence} if licence in _HUB_LICENCES else other
    data = DatasetCardData(
        pretty_name=recipe.name,
        task_categories=["tabular-classification"],
        tags=["power-systems", "stability", "timeseries", "tsabench", recipe.task],
        configs=[
            {
                "config_name": name,
                "default": name == manifest.default_config,
                "description": description,
                "data_files": [
                    {"split": s, "path": list(files)} for s, files in config.files.items()
                ],
            }
            for name, config in manifest.configs.items()
        ],
        **terms,
    )
    infos = {
        name: DatasetInfo(config_name=name, features=features(manifest.columns_of(name)))
        for name in manifest.configs
    }
    DatasetInfosDict(infos).to_dataset_card_data(data)
    return str(data.to_yaml())
