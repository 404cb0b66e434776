"""Scores a submission of any kind on a dataset's test splits."""

import hashlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np

import tsabench_hub
from tsabench_hub.learning.adapters import predictor
from tsabench_hub.learning.outputs import check_values
from tsabench_hub.registry.loader import open_version
from tsabench_hub.registry.locator import Version
from tsabench_hub.registry.release.references import board_digest
from tsabench_hub.scoring.answers import Answers, read_answers
from tsabench_hub.scoring.results.result import Entrant, Result, Submission
from tsabench_hub.scoring.scores import score_task, tasks_of
from tsabench_hub.scoring.submissions.predictions import read_predictions
from tsabench_hub.scoring.submissions.sandbox import Limits, run_onnx
from tsabench_hub.scoring.submissions.selection import is_selection, read_selection, train_on
from tsabench_hub.scoring.tasks.task import TASKS
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import PathLike, existing_file, sha256
from tsabench_hub.support.markup import printable
from tsabench_hub.userdata.reader import as_table

_CODE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".pt2", ".ts", ".ckpt", ".py")
_CODE_MARKS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"PK\x03\x04")
_BATCH, _TIMED_ROWS = 1024, 20
DEFAULT_LIMITS = Limits()


def score(
    model: Any,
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

    A model sees `x` alone, with the rows of all test splits shuffled together. It enters each task
    whose output it gives.
    """
    if isinstance(model, str | os.PathLike):
        file_kind(Path(model))  # Before a dataset is built for nothing.
    found = open_version(dataset, config, version=version, store=store)
    config = found.contents.config_name(config)
    return score_on(model, found, config, read_answers(found, config), limits)


def score_on(
    model: Any, found: Version, config: str, answers: Answers, limits: Limits = DEFAULT_LIMITS
) -> Result:
    """As `score`, on the given test rows."""
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    is_table = hasattr(model, "iloc") or hasattr(model, "column_names")
    kind: Any = file_kind(path) if path else "predictions" if is_table else "python"
    tasks = {TASKS[name].output: name for name in tasks_of(answers)}
    latency_ms = None
    if kind != "predictions":
        outputs, latency_ms = _run_model(path or model, answers, list(tasks), limits)
    elif not is_selection(table := as_table(model, ["id"]), answers):
        outputs = read_predictions(table, answers.columns["id"], list(tasks))
    else:
        kind = "selection"
    if kind == "selection":
        by_task = train_on(read_selection(table, found), found, config, answers.inputs())
    else:
        by_task = {task: outputs[output] for output, task in tasks.items() if output in outputs}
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
        tasks={task: score_task(task, values, answers) for task, values in by_task.items()},
    )


def _run_model(
    model: Any, answers: Answers, wanted: list[str], limits: Limits
) -> tuple[dict[str, Floats], float]:
    """The outputs, in the order of the answers, and the latency."""
    order = np.random.default_rng(0).permutation(len(answers.columns["id"]))
    x, is_file = answers.inputs()[order], isinstance(model, Path)
    shuffled, latency_ms = run_onnx(model, x, limits) if is_file else _run_python(model, x)
    outputs = {name: v[np.argsort(order)] for name, v in shuffled.items() if name in wanted}
    with located(model if is_file else ""):
        if not outputs:
            raise TsabenchError(f"{answers.name} needs the output {' or '.join(wanted)}.")
        for name, values in outputs.items():
            check_values(name, values, answers.columns["id"])
    return outputs, latency_ms


def file_kind(path: Path) -> str:
    """`onnx` or `predictions`. A file that could run as code is refused without being loaded."""
    with existing_file(path, DEFAULT_LIMITS.file_mb).open("rb") as file:
        start = file.read(4)
    suffix = path.suffix.lower()
    if suffix in _CODE_SUFFIXES or (start.startswith(_CODE_MARKS) and suffix != ".xlsx"):
        raise TsabenchError(
            f"{path}: pickles, TorchScript and other saved programs can run any code, so they are "
            "never loaded. Write the model with tsabench_hub.export_onnx(model, 'model.onnx', "
            "data['train'])."
        )
    return "onnx" if suffix == ".onnx" else "predictions"


def _run_python(model: Any, x: Array) -> tuple[dict[str, Floats], float]:
    predict = predictor(model)
    batches = [predict(rows.copy()) for rows in np.array_split(x, -(-len(x) // _BATCH))]
    seconds = []
    for k in range(min(_TIMED_ROWS, len(x))):
        began = time.perf_counter()
        predict(x[k : k + 1].copy())
        seconds.append(time.perf_counter() - began)
    outputs = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return outputs, 1000 * float(np.median(seconds))
