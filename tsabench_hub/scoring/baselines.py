"""Trains baselines: ours by name, and a user's by its path."""

import contextlib
import runpy
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from tsabench_hub.registry.loader import graph_of, load_version
from tsabench_hub.registry.locator import Version
from tsabench_hub.scoring.answers import Answers, input_shapes, read_answers
from tsabench_hub.scoring.harness import score_on
from tsabench_hub.scoring.results.result import Entrant, Result
from tsabench_hub.scoring.tasks.task import tasks_of
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import existing_file, sha256
from tsabench_hub.support.interruption import temporary_folder
from tsabench_hub.support.sources import source_hash

if TYPE_CHECKING:
    from datasets import Dataset

    from tsabench_hub.learning.problem import Problem

_AUTHORS = "TSABench Hub baseline"
_PACKAGE = "tsabench_baselines"
_PLUMBING = ("support", "userdata")
# The hashes of two files in release 1.0.0 and now. Only the path of an import differs.
_SAME_CODE = {("7c483e043ee75499", "3db91bbb6550fc37"), ("af8eafd75b57538d", "8dbe7f6cd8fb9155")}


def shipped_baselines() -> dict[str, Path]:
    """Our baselines' files, by name."""
    folder = Path(str(resources.files(_PACKAGE)))
    return {path.stem: path for path in sorted(folder.glob("[a-z]*.py"))}


def shipped_file(name: str) -> Path:
    """One of ours by name."""
    if (key := name.lower().replace("-", "_")) not in shipped_baselines():
        raise unknown("baseline", name, list(shipped_baselines()))
    return shipped_baselines()[key]


def baseline_file(name: str) -> Path:
    """One of ours by name, or a user's file."""
    return existing_file(name, 10) if name.lower().endswith(".py") else shipped_file(name)


def source_pin(path: Path) -> str:
    """One hash of a baseline's file and of all our code that it imports, except the plumbing."""
    return source_hash(path, package=_PACKAGE, leave_out=_PLUMBING)


def is_current(result: Result) -> bool:
    """Whether a baseline's result pins its source as it is now. Release 1.0.0 pinned one file."""
    path, pinned = shipped_file(result.submission.location), result.submission.sha256 or ""
    own = sha256(path)
    return pinned in (source_pin(path), own) or (pinned[:16], own[:16]) in _SAME_CODE


def load_baseline(path: Path) -> tuple[Callable[["Problem"], object], str]:
    """The file's `fit` function, and the first line of its docstring."""
    names = runpy.run_path(str(path))
    if not callable(fit := names.get("fit")):
        raise TsabenchError(
            f"{path}: a baseline needs a function fit(problem) that returns a model."
        )
    return fit, (names["__doc__"] or "").strip().partition("\n")[0]


def problem_of(found: Version, config: str, seed: int, device: str) -> "Problem":
    """What a baseline is given."""
    from tsabench_hub.learning.problem import Problem

    recipe = found.manifest.recipe
    tasks = tasks_of(found.manifest, config, list(found.manifest.columns_of(config))).values()
    estimated = (t.target for t in tasks if t.is_built_in() and t.output.name == t.target)
    return Problem(
        train=load_version(found, config, "train"),
        validation=load_version(found, config, "validation"),
        graph=graph_of(found, config),
        kind=recipe["configs"][config.removesuffix("_vmd")]["kind"],
        target=next(estimated, None),
        recipe=recipe,
        seed=seed,
        device=device,
        load_augmented=lambda: load_version(found, config, "train", augmented=True),
    )


def train(
    path: Path, found: Version, config: str, seed: int, device: str
) -> tuple[object, "Dataset"]:
    """The fitted model, and the validation split."""
    import torch

    from tsabench_hub.learning.problem import NotApplicableError

    problem = problem_of(found, config, seed, device)
    fit, _ = load_baseline(path)
    torch.manual_seed(seed)
    try:
        return fit(problem), problem.validation
    except NotApplicableError as error:
        raise NotApplicableError(
            f"{path.stem} does not apply to {config} of {found.manifest.name}: {error}"
        ) from None


def export_model(
    model: object, path: Path, example: "Dataset", found: Version, config: str
) -> Path:
    """Write a fitted model as ONNX, with the config's inputs."""
    from tsabench_hub.scoring.submissions.export import export_onnx

    return export_onnx(model, path, example, shapes=input_shapes(found.manifest.configs[config]))


def score_baseline(
    name: str, found: Version, config: str, seed: int, device: str, answers: Answers | None = None
) -> Result:
    """Train one of our baselines and score it, through its ONNX form if it has one."""
    from tsabench_hub.learning.conversion import NoOnnxFormError

    path = shipped_file(name)  # A result must never name a file to run.
    name = path.stem
    model, example = train(path, found, config, seed, device)
    with temporary_folder() as folder:
        if not hasattr(model, "iloc"):
            with contextlib.suppress(NoOnnxFormError):
                model = export_model(model, folder / "model.onnx", example, found, config)
        result = score_on(model, found, config, answers or read_answers(found, config))
    source = {"kind": "baseline", "location": name, "sha256": source_pin(path), "seed": seed}
    return result.model_copy(
        update={
            "entrant": Entrant(name=name, authors=_AUTHORS, description=load_baseline(path)[1]),
            "submission": result.submission.model_copy(update=source),
        }
    )
