"""A version's manifest: what it was made from, what it holds, and how to recognise it."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tsabench_hub.generate import generator
from tsabench_hub.generate.recipe import NAME_PATTERN, VERSION_PATTERN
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
    shape: list[int]
    ranked: bool
    files: dict[str, list[_InnerPath]]
    """By split."""


class SplitEntry(_Record):
    rows: int
    unstable: int
    rejected: dict[str, int]


class Fingerprint(_Record):
    """Some rows, as columns: enough to tell whether a rebuild is the same version."""

    id: list[str]
    label: list[int]
    cct_s: list[float]
    damping_ratio: list[float]
    x: list[list[float]]


class Manifest(_Record):
    """Format 2. It holds no absolute path and no time, so equal builds give equal manifests.

    Format 1 lacks `generator` and `training_fingerprint`.
    """

    format_version: int = 2
    name: str = Field(pattern=NAME_PATTERN)
    version: str = Field(pattern=VERSION_PATTERN)
    generator: int = Field(1, ge=1)
    package_version: str
    source_hash: Sha256
    recipe: dict[str, Any]
    grid_hashes: dict[str, Sha256]
    step_s: float
    columns: list[str]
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
    def why_not_simulated(self) -> str | None:
        """If another generator made the rows, sentences that say so and name its release."""
        if self.generator == generator.current():
            return None
        return (
            f"{self.label} was made by generator {self.generator}, and this release has generator "
            f"{generator.current()}, which gives other rows. "
            + generator.release_to_install(self.generator)
        )


def read_manifest(path: Path) -> Manifest:
    """A checked manifest."""
    return validate(Manifest, parse_file(path, _LIMIT_MB), path)


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Write a manifest. Its last line is the hash of the others, which no other file holds."""
    compact = {key: value for key, value in manifest if isinstance(value, Fingerprint)}
    body = manifest.model_dump_json(indent=1, exclude=set(compact)).removesuffix("\n}") + ",\n"
    body += "".join(f' "{key}": {value.model_dump_json()},\n' for key, value in compact.items())
    write_text(path, body + _seal(body.encode()).decode())


def is_intact(path: Path) -> bool:
    """Whether a manifest is still as it was written."""
    data, length = path.read_bytes(), len(_seal(b""))
    return data[-length:] == _seal(data[:-length])


def _seal(body: bytes) -> bytes:
    return f' "sha256": "{hashlib.sha256(body).hexdigest()}"}}\n'.encode()
