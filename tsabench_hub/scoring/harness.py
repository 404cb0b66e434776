"""Scores a submission of any kind on a dataset's test splits."""

import hashlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np

import tsabench_hub
from tsabench_hub.learning.adapters import InputMismatchError, adapted
from tsabench_hub.learning.outputs import Output, names_of
from tsabench_hub.learning.tensors import (
    Tensors,
    batches,
    fits,
    rows_by_shape,
    shapes_in_words,
    stacked,
    take,
)
from tsabench_hub.registry.loader import open_version
from tsabench_hub.registry.locator import Version
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.references import board_digest
from tsabench_hub.scoring.answers import Answers, input_shapes, read_answers
from tsabench_hub.scoring.results.result import Entrant, Result, Submission, TaskResult
from tsabench_hub.scoring.scores import score_task
from tsabench_hub.scoring.submissions.predictions import read_predictions
from tsabench_hub.scoring.submissions.sandbox import Limits, run_onnx
from tsabench_hub.scoring.submissions.training_rows import is_selection, read_selection, train_on
from tsabench_hub.scoring.tasks.task import model_outputs
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import PathLike, existing_file, sha256
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say
from tsabench_hub.userdata.reader import as_table
from tsabench_hub.userdata.sheet import WORKBOOKS

_CODE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".pt2", ".ts", ".ckpt", ".py")
_CODE_MARKS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"PK\x03\x04")
_BATCH, _TIMED_ROWS = 1024, 20
DEFAULT_LIMITS = Limits()


def score(
    model: object,
    dataset: PathLike,
    config: str | None = None,
    *,
    version: str | None = None,
    store: PathLike | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Result:
    """Score a function, a torch module, a classifier, an ONNX file, or a table.

    A table is a file, a data frame or a `datasets.Dataset`. It holds predictions for the test
    rows, or the ids of a selection of training rows.

    A model sees its inputs alone, with the rows of all test splits shuffled together. It enters
    each task whose output it gives.
    """
    if isinstance(model, str | os.PathLike):
        file_kind(Path(model))  # Before a dataset is built for nothing.
    found = open_version(dataset, config, version=version, store=store)
    config = found.contents.config_name(config)
    return score_on(model, found, config, read_answers(found, config), limits)


def score_on(
    model: object, found: Version, config: str, answers: Answers, limits: Limits = DEFAULT_LIMITS
) -> Result:
    """As `score`, on the given test rows."""
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    is_table = hasattr(model, "iloc") or hasattr(model, "column_names")
    kind: Any = file_kind(path) if path else "predictions" if is_table else "python"
    latency_ms = None
    if kind != "predictions":
        outputs, latency_ms = _run_model(path or model, found.manifest, config, answers, limits)
        by_task = _entered(outputs, answers, path or "")
    elif is_selection(table := as_table(model, ["id"]), answers):
        kind = "selection"
        by_task = train_on(read_selection(table, found, answers), found, config, answers)
    else:
        by_task = _entered(read_predictions(table, answers), answers, table.path)
    numbers = [*by_task.values(), *(c for c in answers.columns.values() if c.dtype != object)]
    name = path.stem if path else getattr(model, "__name__", type(model).__name__)
    return Result(
        entrant=Entrant.called(name),
        submission=Submission(
            kind=kind,
            location=printable(path.name) if path else "",
            sha256=sha256(path) if path else None,
            latency_ms=latency_ms and float(f"{latency_ms:.3g}"),
            size_bytes=path.stat().st_size if path and kind == "onnx" else None,
        ),
        dataset=found.manifest.name,
        dataset_version=found.manifest.version,
        config=config,
        digest=board_digest(found.manifest),
        package_version=tsabench_hub.__version__,
        scored_sha256=hashlib.sha256(b"".join(array.tobytes() for array in numbers)).hexdigest(),
        tasks=_scored(by_task, answers),
    )


def _run_model(
    model: object, manifest: Manifest, config: str, answers: Answers, limits: Limits
) -> tuple[dict[str, Floats], float]:
    """The outputs, in the order of the answers, and the latency."""
    order = np.random.default_rng(0).permutation(len(answers.columns["id"]))
    inputs, outputs = take(answers.inputs(), order), model_outputs(answers.outputs)
    sets = rows_by_shape(inputs)
    shapes = {name: input_shapes(entry) for name, entry in manifest.configs.items()}
    try:
        runs = [
            run_onnx(model, alike, shapes[config], outputs, limits)
            if isinstance(model, Path)
            else _run_python(model, alike, outputs)
            for alike in (stacked(take(inputs, rows) if sets[1:] else inputs) for rows in sets)
        ]
    except InputMismatchError as error:
        others = [f"{c} ({shapes_in_words(s)})" for c, s in shapes.items() if s != shapes[config]]
        if not others:
            raise
        raise InputMismatchError(
            f"{error} It was scored on the config {config}. If it is for another, name that one "
            f"with config= or --config: {', '.join(others)}."
        ) from error.__cause__
    # An output whose shape follows a free axis enters no task.
    names = [n for n in runs[0][0] if len({run[n].shape[1:] for run, _ in runs}) == 1]
    shuffled = {name: np.concatenate([run[name] for run, _ in runs]) for name in names}
    latency_ms = float(np.median([latency_ms for _, latency_ms in runs]))
    return take(shuffled, np.argsort(order[np.concatenate(sets)])), latency_ms


def _entered(given: dict[str, Floats], answers: Answers, place: object) -> dict[str, Floats]:
    """The checked output for each task whose name and shape it has."""
    wanted, by_task = answers.outputs, {}
    with located(place):
        for task, output in wanted.items():
            if output.name in given and fits(given[output.name].shape[1:], output.shape):
                output.check(given[output.name], answers.columns["id"])
                by_task[task] = given[output.name]
        if not by_task:
            names = " or ".join(names_of(list(wanted.values())))
            raise TsabenchError(f"{answers.name} needs the output {names}.")
    return by_task


def _scored(by_task: dict[str, Floats], answers: Answers) -> dict[str, TaskResult]:
    found = {name: score_task(answers.tasks[name], v, answers) for name, v in by_task.items()}
    if empty := ", ".join(name for name, scores in found.items() if scores is None):
        message = f"No test row of {answers.name} counts for the task {empty}, so it is not scored."
        if not any(found.values()):
            raise TsabenchError(message)
        say(message)
    return {name: scores for name, scores in found.items() if scores}


def file_kind(path: Path) -> str:
    """`onnx` or `predictions`. A file that could run as code is refused without being loaded."""
    with existing_file(path, DEFAULT_LIMITS.file_mb).open("rb") as file:
        start = file.read(4)
    suffix = path.suffix.lower()
    if suffix in _CODE_SUFFIXES or (start.startswith(_CODE_MARKS) and suffix not in WORKBOOKS):
        raise TsabenchError(
            f"{path}: pickles, TorchScript and other saved programs can run any code, so they are "
            "never loaded. Write the model with tsabench_hub.export_onnx(model, 'model.onnx', "
            "data['train'])."
        )
    return "onnx" if suffix == ".onnx" else "predictions"


def _run_python(
    model: object, inputs: Tensors, outputs: list[Output]
) -> tuple[dict[str, Floats], float]:
    predict = adapted(model, outputs)
    runs = [predict(batch) for batch in batches(inputs, _BATCH)]
    seconds = []
    for row in batches(inputs, 1, _TIMED_ROWS):
        began = time.perf_counter()
        predict(row)
        seconds.append(time.perf_counter() - began)
    found = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    return found, 1000 * float(np.median(seconds))
