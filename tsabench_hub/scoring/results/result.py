"""A result: one submission's scores on one config of a dataset, as a small JSON file."""

import json
import re
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from tsabench_hub.generate.recipe import NAME_PATTERN, VERSION_PATTERN
from tsabench_hub.scoring.bootstrap import DRAWS, interval
from tsabench_hub.scoring.tasks.task import TASKS, TaskName
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike, existing_file, write_text
from tsabench_hub.support.markup import printable
from tsabench_hub.support.validation import Sha256, parse_file, validate

DECIMALS = 5
LIMIT_BYTES = 50_000
WEB_ADDRESS = re.compile(r"https?://[^\s<>\"'`\\]+", re.IGNORECASE)


def _web_address(text: str) -> str:
    if not WEB_ADDRESS.fullmatch(text):
        raise ValueError("a link must be an http or https address")
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("this must be one line of text")
    return text.strip()


Line = Annotated[str, Field(max_length=300), AfterValidator(_one_line)]
Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TaskResult(Record):
    """One task's figures. `replicates` holds the ranking figure in each bootstrap draw."""

    score: float
    interval: tuple[float, float]
    splits: dict[Word, dict[Word, float | None]] = Field(min_length=1)
    breakdowns: dict[Line, dict[Line, float | None]]
    replicates: list[float] = Field(min_length=DRAWS, max_length=DRAWS, repr=False)

    def mean(self, metric: str) -> float | None:
        """A metric's mean over the splits that have it."""
        values = [v for found in self.splits.values() if (v := found.get(metric)) is not None]
        return float(np.mean(values)) if values else None


class Entrant(Record):
    """What submitters say of their entry."""

    name: Annotated[Line, Field(max_length=80, pattern=r"\S")]
    authors: Line = ""
    description: Line = ""
    links: list[Annotated[Line, AfterValidator(_web_address)]] = Field([], max_length=5)
    track: Literal["standard", "open"] = "standard"

    @classmethod
    def called(cls, name: str, **more: Any) -> Self:
        """An entrant named after a file or a function, cut to fit."""
        return cls(name=printable(name)[:80] or "model", **more)


class Submission(Record):
    """What was scored. A baseline's location is its name, and its hash that of its source."""

    kind: Literal["predictions", "onnx", "python", "baseline", "selection"]
    location: Line = ""
    sha256: Sha256 | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    latency_ms: float | None = Field(None, gt=0)
    size_bytes: int | None = Field(None, ge=0)


class Result(Record):
    """Format 1. `score`, `interval` and `splits` are those of the first task."""

    format_version: int = 1
    entrant: Entrant
    submission: Submission
    dataset: str = Field(pattern=NAME_PATTERN)
    dataset_version: str = Field(pattern=VERSION_PATTERN)
    config: Word
    digest: Sha256
    package_version: Line
    scored_sha256: Sha256
    """Of the outputs and answers. While it is the same, so is every figure, to the last digit."""
    tasks: dict[TaskName, TaskResult] = Field(min_length=1, repr=False)

    @model_validator(mode="after")
    def _figures_agree(self) -> Self:
        for name, task in self.tasks.items():
            derived = [task.mean(TASKS[name].metric), *interval(np.array(task.replicates))]
            if not np.allclose(np.array(derived, float), [task.score, *task.interval], 0, 1e-9):
                raise ValueError(
                    f"the {name} score and interval do not follow from the splits and replicates"
                )
        return self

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
        scores = ((TASKS[name], name, figures.score) for name, figures in self.tasks.items())
        return ", ".join(f"{name} {task.show(score)} {task.unit}" for task, name, score in scores)

    @property
    def file_name(self) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", self.entrant.name.lower()).strip("-")
        return (
            f"{self.dataset}--v{self.major}--{self.config}--{slug or self.scored_sha256[:8]}.json"
        )

    def named(self, name: str, **more: Any) -> "Result":
        """The same result under another name."""
        return self.model_copy(update={"entrant": Entrant.called(name, **more)})

    def __repr_args__(self) -> Any:
        scores = {name: round(task.score, DECIMALS) for name, task in self.tasks.items()}
        return [("dataset", self.dataset), ("config", self.config), *scores.items()]

    def save(self, path: PathLike) -> None:
        """Write the result, readable in a pull request, with each list of numbers on one line."""
        text = json.dumps(self.model_dump(mode="json"), indent=1, ensure_ascii=False)
        text = re.sub(r"\[\n[-+.\de,\s]+\]", lambda found: "".join(found[0].split()), text)
        write_text(path, text + "\n")


def read_result(path: PathLike) -> Result:
    """A checked result file."""
    if existing_file(path, 1).stat().st_size > LIMIT_BYTES:
        raise TsabenchError(f"{path}: a result must be under {LIMIT_BYTES // 1000} kB.")
    return validate(Result, parse_file(Path(path), 1), path)


def results_folders(folder: PathLike | None = None) -> list[Path]:
    """`folder`, or the package's own results with any in `leaderboard`, where `submit` writes."""
    if folder is not None:
        if not Path(folder).is_dir():
            raise TsabenchError(f"{folder}: no such folder.")
        return [Path(folder)]
    local = Path("leaderboard")
    in_a_clone = (local / "__init__.py").is_file()
    return [local] if in_a_clone else [package_results(), local]


def package_results() -> Path:
    return Path(str(resources.files("tsabench_leaderboard")))


def read_results(*folders: Path, dataset: str | None = None) -> dict[Path, Result]:
    """The results in the folders, or those of one dataset. A later folder's file wins."""
    pattern = f"{dataset}--*.json" if dataset else "*.json"
    paths = {path.name: path for folder in folders for path in sorted(folder.glob(pattern))}
    return {path: read_result(path) for path in paths.values()}
