"""Trains baselines: ours by name, and a user's by its path."""

import contextlib
import runpy
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsabench_hub.registry.loader import graph_of, load_version
from tsabench_hub.registry.locator import Version
from tsabench_hub.scoring.answers import Answers, read_answers
from tsabench_hub.scoring.harness import score_on
from tsabench_hub.scoring.results.result import Entrant, Result
from tsabench_hub.support.errors import TsabenchError, unknown
from tsabench_hub.support.files import existing_file, sha256
from tsabench_hub.support.interruption import temporary_folder

if TYPE_CHECKING:
    from tsabench_hub.learning.problem import Problem

_AUTHORS = "TSABench Hub baseline"


def shipped_baselines() -> dict[str, Path]:
    """Our baselines' files, by name."""
    folder = Path(str(resources.files("tsabench_baselines")))
    return {path.stem: path for path in sorted(folder.glob("[a-z]*.py"))}


def shipped_file(name: str) -> Path:
    """One of ours by name."""
    if (key := name.lower().replace("-", "_")) not in shipped_baselines():
        raise unknown("baseline", name, list(shipped_baselines()))
    return shipped_baselines()[key]


def baseline_file(name: str) -> Path:
    """One of ours by name, or a user's file."""
    return existing_file(name, 10) if name.lower().endswith(".py") else shipped_file(name)


def load_baseline(path: Path) -> tuple[Callable[[Any], Any], str]:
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
    return Problem(
        train=load_version(found, config, "train"),
        validation=load_version(found, config, "validation"),
        graph=graph_of(found, config),
        kind=recipe["configs"][config.removesuffix("_vmd")]["kind"],
        recipe=recipe,
        seed=seed,
        device=device,
        load_augmented=lambda: load_version(found, config, "train", augmented=True),
    )


def train(path: Path, found: Version, config: str, seed: int, device: str) -> tuple[Any, Any]:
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


def score_baseline(
    name: str, found: Version, config: str, seed: int, device: str, answers: Answers | None = None
) -> Result:
    """Train one of our baselines and score it, through its ONNX form if it has one."""
    from tsabench_hub.learning.export import NoOnnxFormError, export_onnx

    path = shipped_file(name)  # A result must never name a file to run.
    name = path.stem
    model, example = train(path, found, config, seed, device)
    with temporary_folder() as folder:
        with contextlib.suppress(NoOnnxFormError):
            model = (
                model
                if hasattr(model, "iloc")
                else export_onnx(model, folder / "model.onnx", example)
            )
        result = score_on(model, found, config, answers or read_answers(found, config))
    source = {"kind": "baseline", "location": name, "sha256": sha256(path), "seed": seed}
    return result.model_copy(
        update={
            "entrant": Entrant(name=name, authors=_AUTHORS, description=load_baseline(path)[1]),
            "submission": result.submission.model_copy(update=source),
        }
    )
