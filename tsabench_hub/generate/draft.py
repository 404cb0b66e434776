"""Writes a commented recipe from a survey of a grid."""

import itertools
import json
import os
import re
import textwrap
import unicodedata
from collections.abc import Collection
from pathlib import Path

import numpy as np

from tsabench_hub.dynamics.devices.obstacles import with_suggestions
from tsabench_hub.generate import generator
from tsabench_hub.generate.survey import Survey
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.markup import printable
from tsabench_hub.support.templates import templates

_MOST_PMUS = 16
_LARGEST_FULLY_MEASURED = 70


def dataset_name(grid: Grid, taken: Collection[str]) -> str:
    """A name after the grid's, which is none of `taken`."""
    plain = unicodedata.normalize("NFKD", grid.name).encode("ascii", "ignore").decode()
    stem = "tsa-" + (re.sub(r"[^a-z0-9]+", "-", plain.lower())[:50].strip("-") or "my-grid")
    names = itertools.chain([stem], (f"{stem}-{k}" for k in itertools.count(2)))
    return next(name for name in names if name not in taken)


def draft_recipe(grid: Grid, found: Survey, path: Path, name: str, accepted: bool) -> str:
    """The text of a recipe for `path`. Suggestions that are not `accepted` are comments."""
    assert grid.dyr
    environment = templates(
        "tsabench_hub.generate", toml=_toml, comment=lambda x: printable(str(x))
    )
    numbers = grid.buses.number
    return environment.get_template("recipe.toml").render(
        name=name,
        generator=generator.current(),
        raw=_seen_from(path, grid.raw),
        dyr=_seen_from(path, grid.dyr),
        chosen=grid.modelling,
        suggested=with_suggestions(grid, found.obstacles).modelling,
        accepted=accepted,
        found=found,
        held_out=list(found.faults.buses or numbers[grid.branches.line_ends].tolist())[2::5],
        pmus=_pmu_buses(grid) if len(numbers) > _LARGEST_FULLY_MEASURED else [],
    )


def _pmu_buses(grid: Grid) -> list[int]:
    """The buses with the most generation."""
    output = np.bincount(grid.generators.bus, grid.generators.p_pu)
    largest = np.argsort(-output, kind="stable")[:_MOST_PMUS]
    return sorted(grid.buses.number[largest[output[largest] > 0]].tolist())


def _seen_from(recipe: Path, file: Path) -> str:
    file, folder = file.resolve(), recipe.resolve().parent
    return (
        Path(os.path.relpath(file, folder)) if file.anchor == folder.anchor else file
    ).as_posix()


def _toml(value: object) -> str:
    """JSON's strings and arrays are TOML's too."""
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) or len(text) < 80:
        return text
    return "[\n" + textwrap.indent(textwrap.fill(text[1:-1] + ",", 96), "    ") + "\n]"
