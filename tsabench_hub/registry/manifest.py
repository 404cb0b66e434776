"""A version's manifest: what it was made from, what it holds, and how to recognise it."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from tsabench_hub.generate import generator
from tsabench_hub.generate.grid_tables import GridSource
from tsabench_hub.generate.recipe import VERSION_PATTERN
from tsabench_hub.generate.schema import NAME_PATTERN, Column
from tsabench_hub.learning.tensors import SOLE_INPUT, Shape
from tsabench_hub.registry.format_one import with_descriptions
from tsabench_hub.support.files import write_text
from tsabench_hub.support.validation import Sha256, parse_file, validate

CARD, GRAPH = "README.md", "graph.json"
_LIMIT_MB = 20
# No dots but before the ending, no backslash and no drive: a path cannot leave its folder.
_InnerPath = Annotated[str, Field(pattern=r"^([A-Za-z0-9_-]+/){0,3}[A-Za-z0-9_-]+\.[a-z]+$")]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class FileEntry(_Record):
    sha256: Sha256
    bytes: int = Field(ge=0)


class ConfigEntry(_Record):
    inputs: dict[str, Column] = Field(min_length=1)
    """The tensors that a model is given."""
    ranked: bool
    files: dict[str, list[_InnerPath]]
    """By split."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def shape(self) -> Shape | None:
        """That of `x`, if the config has one."""
        return self.inputs[SOLE_INPUT].shape if SOLE_INPUT in self.inputs else None


class PartEntry(_Record):
    step_s: float
    graph: _InnerPath


class SplitEntry(_Record):
    rows: int
    unstable: int
    rejected: dict[str, int]


Fingerprint = dict[str, list[bool | int | float | str | list[float | None] | None]]
"""Some rows, as columns: enough to tell whether a rebuild is the same version."""


class Manifest(_Record):
    """Format 2. It holds no absolute path and no time, so equal builds give equal manifests.

    Format 1 lacks `generator`, `parts`, `training_fingerprint` and the columns' descriptions.
    """

    format_version: int = 2
    name: str = Field(pattern=NAME_PATTERN)
    version: str = Field(pattern=VERSION_PATTERN)
    generator: int = Field(1, ge=1)
    package_version: str
    source_hash: Sha256
    recipe: dict[str, Any]
    grid_hashes: dict[str, Sha256]
    """By `raw` and `dyr`, or with parts, by PART.raw and PART.dyr."""
    step_s: float
    """With parts, the shortest of theirs."""
    parts: dict[str, PartEntry] = Field(default_factory=dict)
    """Empty if the recipe has one [grid]."""
    columns: dict[str, Column]
    """The labels, which all configs share."""
    configs: dict[str, ConfigEntry] = Field(min_length=1)
    splits: dict[str, SplitEntry]
    statistics: dict[str, Any]
    digest: Sha256
    """Of the test splits' ids, inputs and targets in this copy."""
    released_digest: Sha256
    """The digest of the release or catalogue draft that this copy reproduces, or else its own."""
    fingerprint: Fingerprint
    """Of the test splits."""
    training_fingerprint: Fingerprint | None = None
    """Of the other splits."""
    files: dict[_InnerPath, FileEntry]

    @model_validator(mode="before")
    @classmethod
    def _up_to_date(cls, data: Any) -> Any:
        with contextlib.suppress(KeyError, TypeError, AttributeError):  # The fields will say why.
            if isinstance(data["columns"], list):
                return with_descriptions(data)
        return data

    @model_validator(mode="after")
    def _data_files_are_hashed(self) -> Self:
        for name, config in self.configs.items():
            if set(config.files) != set(self.splits):
                raise ValueError(f"the config {name} does not have every split")
            for file in {f for files in config.files.values() for f in files} - set(self.files):
                raise ValueError(f"{file} has no hash")
        return self

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def test_splits(self) -> list[str]:
        return [split for split in self.splits if split.startswith("test")]

    @property
    def default_config(self) -> str:
        return next(iter(self.configs))

    @property
    def beside_recipe(self) -> bool:
        """Whether a grid's file can be found only by way of the recipe's own folder."""
        grids = [part["grid"] for part in self.recipe.get("parts") or [self.recipe]]
        return any(GridSource.model_validate(grid).beside_recipe for grid in grids)

    def columns_of(self, config: str) -> dict[str, Column]:
        """All columns of a config's files, in order."""
        return with_inputs(self.columns, self.configs[config].inputs)

    @property
    def why_not_simulated(self) -> str | None:
        """If another generator made the rows, sentences that say so and name its release."""
        if self.generator == generator.current():
            return None
        return (
            f"{self.label} was made by generator {self.generator}, and this release has generator "
            f"{generator.current()}, which gives other rows. "
            + generator.release_to_install(self.generator)
        )


def with_inputs(labels: Mapping[str, Column], inputs: Mapping[str, Column]) -> dict[str, Column]:
    """A config's columns. Its tensors follow the id and the group."""
    return {
        **{name: labels[name] for name in ("id", "group") if name in labels},
        **inputs,
        **labels,
    }


def targets_of(columns: Mapping[str, Column]) -> list[str]:
    """The labels that identify a version."""
    return [name for name, column in columns.items() if column.is_target]


def read_manifest(path: Path) -> Manifest:
    """A checked manifest."""
    return validate(Manifest, parse_file(path, _LIMIT_MB), path)


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Write a manifest. Its last line is the hash of the others, which no other file holds."""
    compact = {key: value for key, value in manifest if key.endswith("fingerprint") and value}
    body = manifest.model_dump_json(indent=1, exclude=set(compact)).removesuffix("\n}") + ",\n"
    for key, value in compact.items():
        body += f' "{key}": {json.dumps(value, separators=(",", ":"))},\n'
    write_text(path, body + _seal(body.encode()).decode())


def is_intact(path: Path) -> bool:
    """Whether a manifest is still as it was written."""
    data, length = path.read_bytes(), len(_seal(b""))
    return data[-length:] == _seal(data[:-length])


def _seal(body: bytes) -> bytes:
    return f' "sha256": "{hashlib.sha256(body).hexdigest()}"}}\n'.encode()
