"""Writes a dataset's card: the Hub's YAML header, then the page."""

import hashlib
from collections import Counter
from typing import Any

from datasets.info import DatasetInfo, DatasetInfosDict
from huggingface_hub import DatasetCardData

from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.dynamics.devices.choices import describe_choices
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.recipe import Config, Recipe, Split
from tsabench_hub.generate.schema import COLUMNS
from tsabench_hub.registry.build.assembly import PROBE_ROWS
from tsabench_hub.registry.features import features
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.support.markup import markdown_text
from tsabench_hub.support.templates import templates

# The Hub refuses a card whose licence is not on its list. Any other is named under `other`.
_HUB_LICENCES = (
    "apache-2.0 bsd-2-clause bsd-3-clause cc-by-4.0 cc-by-nc-4.0 cc-by-nc-sa-4.0 cc-by-sa-4.0 "
    "cc0-1.0 mit odbl odc-by"
).split()


def render_card(
    recipe: Recipe, manifest: Manifest, system: System, captions: dict[str, str]
) -> str:
    """The text of README.md. `manifest` lists the data files."""
    environment = templates(
        "tsabench_hub.registry.card",
        text=markdown_text,
        percent="{:.1%}".format,
        count="{:,}".format,
        span=lambda ends: f"{ends[0]:g} to {ends[1]:g}",
    )
    units = [site for site in system.sites if not isinstance(site.source, ZipLoad)]
    models = (model for site in units for model in (site.source, *site.controllers))
    return environment.get_template("card.md").render(
        header=_header(recipe, manifest),
        recipe=recipe,
        manifest=manifest,
        stats=manifest.statistics,
        grid=system.grid,
        models=Counter(type(model).__name__ for model in models),
        choices=describe_choices(system.grid),
        growth=growth_warning(system),
        captions=captions,
        meanings={name: COLUMNS[name] for name in manifest.columns},
        inputs={name: _describe_input(name, recipe.configs.get(name)) for name in manifest.configs},
        differences={name: _describe_split(recipe, split) for name, split in recipe.splits.items()},
        probe_rows=min(PROBE_ROWS, recipe.splits["train"].rows),
    )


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
        name: DatasetInfo(config_name=name, features=features(manifest.columns, config.shape))
        for name, config in manifest.configs.items()
    }
    DatasetInfosDict(infos).to_dataset_card_data(data)
    return str(data.to_yaml())


def _describe_input(name: str, config: Config | None) -> str:
    if config is None:
        return f"The VMD variant of `{name.removesuffix('_vmd')}`"
    phasors = "voltage magnitudes (pu) and angles (rad), then each branch's P and Q (pu, from end)"
    window = f"{config.frames} frames at 60 Hz from clearing"
    text = {
        "state": "Rotor angle from the infinite bus (rad) and speed deviation (pu)",
        "snapshot": f"Just after clearing: bus {phasors}",
        "series": f"One frame before the fault, then {window}: {phasors}",
        "angles": f"Detrended generator-bus angles (rad), {window}",
    }[config.kind]
    text += f", with {config.noise_deg:g}° of noise" if config.noise_deg else ""
    return text + (f", at buses {', '.join(map(str, config.buses))}" if config.buses else "")


def _describe_split(recipe: Recipe, split: Split) -> str:
    parts = []
    if split.within_cct_s:
        parts.append(
            f"cleared within {1000 * split.within_cct_s:g} ms of the CCT, half on each side"
        )
    if near := split.around_cct:
        parts.append(
            f"{near.rows} rows to a contingency, cleared on alternate sides of its CCT and "
            f"{1000 * near.spread_s:g} ms from it on average"
        )
    if split.held_out_faults:
        buses = ", ".join(map(str, recipe.faults.held_out_buses))
        parts.append(f"faults at buses {buses}, which no other split faults or opens a line of")
    if split.outage:
        parts.append("another line already out of service")
    if split.total_load:
        parts.append("total load x {:g} to {:g}".format(*split.total_load))
    if split.tie_flow_mw:
        parts.append("tie flow of {:g} to {:g} MW".format(*split.tie_flow_mw))
    if split.vector_error:
        parts.append(f"PMU noise of up to {100 * split.vector_error:g}% total vector error")
    return "; ".join(parts) or "nothing"
