"""Writes a commented recipe from a survey of a grid."""

import json
import os
import re
import textwrap
import unicodedata
from pathlib import Path

import jinja2
import numpy as np

from tsabench_hub.generate.survey import Survey
from tsabench_hub.grid.network import Grid
from tsabench_hub.markup import printable

_MOST_PMUS = 16
_LARGEST_FULLY_MEASURED = 70


def draft_recipe(grid: Grid, found: Survey, path: Path) -> str:
    """The text of a recipe that is to be saved at `path`."""
    assert grid.dyr
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tsabench_hub.generate"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"toml": _toml, "comment": lambda text: printable(str(text))}
    branches, numbers = grid.branches, grid.buses.number
    ends = np.union1d(branches.from_bus[branches.is_line], branches.to_bus[branches.is_line])
    plain = unicodedata.normalize("NFKD", grid.name).encode("ascii", "ignore").decode()
    return environment.get_template("recipe.toml").render(
        name="tsa-" + (re.sub(r"[^a-z0-9]+", "-", plain.lower())[:50].strip("-") or "my-grid"),
        raw=_seen_from(path, grid.raw),
        dyr=_seen_from(path, grid.dyr),
        chosen=grid.modelling,
        found=found,
        held_out=list(found.faults.buses or numbers[ends].tolist())[2::5],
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
