"""A result: one submission's scores on one config of a dataset, as a small JSON file."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from tsabench_hub.generate.recipe import VERSION_PATTERN
from tsabench_hub.generate.schema import NAME_PATTERN
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.scoring.bootstrap import DRAWS, interval
from tsabench_hub.scoring.metrics import MetricValues, Wording
from tsabench_hub.scoring.storage import Document, ExactLine, Line, Strict, Word
from tsabench_hub.scoring.tasks.task import Task
from tsabench_hub.support.markup import printable
from tsabench_hub.support.validation import Sha256

DECIMALS = 5
WEB_ADDRESS = re.compile(r"https?://[^\s<>\"'`\\]+", re.IGNORECASE)


def _web_address(text: str) -> str:
    if not WEB_ADDRESS.fullmatch(text):
        raise ValueError("a link must be an http or https address")
    return text


def _not_blank(text: str) -> str:
    if not printable(text):
        raise ValueError("this cannot be blank")
    return text


class TaskResult(Strict):
    """One task's scores. `replicates` holds the ranking metric in each bootstrap draw."""

    score: float
    interval: tuple[float, float]
    splits: dict[Word, dict[Word, float | None]] = Field(min_length=1)
    breakdowns: dict[Line, dict[Line, float | None]]
    replicates: list[float] = Field(min_length=DRAWS, max_length=DRAWS, repr=False)
    wording: Wording | None = Field(None, repr=False)
    """Only for a task from outside the package, so that a board can show it without its code."""

    @model_serializer(mode="wrap")
    def _without_absent_wording(self, dump: SerializerFunctionWrapHandler) -> dict[str, object]:
        return {key: value for key, value in dump(self).items() if value is not None}

    @property
    def means(self) -> MetricValues:
        """Each metric's `mean`."""
        return {name: self.mean(name) for found in self.splits.values() for name in found}

    def mean(self, metric: str) -> float | None:
        """A metric's mean over the splits that have it."""
        values = [v for found in self.splits.values() if (v := found.get(metric)) is not None]
        return float(np.mean(values)) if values else None


class Entrant(Strict):
    """What submitters say of their entry."""

    name: Annotated[Line, Field(max_length=80), AfterValidator(_not_blank)]
    authors: Line = ""
    description: Line = ""
    links: list[Annotated[Line, AfterValidator(_web_address)]] = Field([], max_length=5)
    track: Literal["standard", "open"] = "standard"

    @classmethod
    def called(cls, name: str, **more: Any) -> Self:
        """An entrant named after a file or a function, cut to fit."""
        return cls(name=printable(name)[:80] or "model", **more)

    @property
    def key(self) -> str:
        """The name, without the differences that a reader would not notice."""
        return printable(unicodedata.normalize("NFKC", self.name)).casefold()


class Submission(Strict):
    """What was scored. A baseline's location is its name, and its hash pins its source."""

    kind: Literal["predictions", "onnx", "python", "baseline", "selection"]
    location: ExactLine = ""
    sha256: Sha256 | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    latency_ms: float | None = Field(None, gt=0)
    size_bytes: int | None = Field(None, ge=0)


class Result(Document):
    """Format 1. `score`, `interval` and `splits` are those of the first task."""

    limit_mb: ClassVar[int] = 1
    format_version: int = 1
    entrant: Entrant
    submission: Submission
    dataset: str = Field(pattern=NAME_PATTERN)
    dataset_version: str = Field(pattern=VERSION_PATTERN)
    config: Word
    digest: Sha256
    package_version: Line
    scored_sha256: Sha256
    """Of the outputs and answers. While it is the same, so is every score, to the last digit."""
    tasks: dict[Word, TaskResult] = Field(min_length=1, repr=False)

    @model_validator(mode="after")
    def _scores_agree(self) -> Self:
        for name, task in self.tasks.items():
            wording = self.wording(name)
            mean = task.mean(wording.metric.name) if wording else task.score
            derived = [mean, *interval(np.array(task.replicates))]
            if not np.allclose(np.array(derived, float), [task.score, *task.interval], 0, 1e-9):
                raise ValueError(
                    f"the {name} score and interval do not follow from the splits and replicates"
                )
        return self

    def wording(self, task: str, manifest: Manifest | None = None) -> Wording | None:
        """How a task's scores read. None if it is built into a later release only."""
        known = Task.known().get(task)
        built_in = known.wording(manifest) if known and known.is_built_in() else None
        return self.tasks[task].wording or built_in

    @property
    def score(self) -> float:
        return next(iter(self.tasks.values())).score

    @property
    def interval(self) -> tuple[float, float]:
        return next(iter(self.tasks.values())).interval

    @property
    def splits(self) -> dict[str, dict[str, float | None]]:
        return next(iter(self.tasks.values())).splits

    @property
    def verified(self) -> bool:
        """Whether the harness ran the model itself, and can again."""
        return self.submission.kind in ("onnx", "baseline", "selection")

    @property
    def major(self) -> str:
        return self.dataset_version.split(".")[0]

    @property
    def in_words(self) -> str:
        """Each task's score, with its unit."""
        return ", ".join(
            f"{name} {wording.metric.in_words(task.score) if wording else task.score}"
            for name, task in self.tasks.items()
            for wording in [self.wording(name)]
        )

    @property
    def entry(self) -> tuple[object, ...]:
        """What a later result must share with this one to take its place."""
        board = self.dataset, self.major, self.config
        return *board, self.entrant.name, self.entrant.authors, self.submission.kind == "baseline"

    @property
    def file_name(self) -> str:
        return self.file_names[0]

    @property
    def file_names(self) -> list[str]:
        """The name of its file, and then the one that release 1.0.0 gave it.

        A file's name is ASCII, so a hash stands for the other letters of the entry's name.
        """
        slug = re.sub(r"[^a-z0-9]+", "-", self.entrant.name.lower()).strip("-")
        mark = hashlib.sha256(self.entrant.key.encode()).hexdigest()[:8]
        own = slug if slug and self.entrant.name.isascii() else f"{slug}-{mark}".lstrip("-")
        return [
            f"{self.dataset}--v{self.major}--{self.config}--{ending}.json"
            for ending in (own, slug or self.scored_sha256[:8])
        ]

    def named(self, name: str, **more: Any) -> "Result":
        """The same result under another name."""
        return self.model_copy(update={"entrant": Entrant.called(name, **more)})

    def __repr_args__(self) -> Iterable[tuple[str, object]]:
        scores = {name: round(task.score, DECIMALS) for name, task in self.tasks.items()}
        return [("dataset", self.dataset), ("config", self.config), *scores.items()]
