"""Scores a result's submission again, and refuses the result if a score differs."""

import contextlib
import http.client
import string
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.locator import Version, locate
from tsabench_hub.registry.release.references import board_digest, reference_manifest
from tsabench_hub.registry.store import version_key
from tsabench_hub.scoring.answers import Answers, read_answers
from tsabench_hub.scoring.baselines import is_current, score_baseline
from tsabench_hub.scoring.harness import DEFAULT_LIMITS, score_on
from tsabench_hub.scoring.metrics import Tolerance
from tsabench_hub.scoring.results.ranks import check_entries
from tsabench_hub.scoring.results.result import WEB_ADDRESS, Result, TaskResult
from tsabench_hub.scoring.tasks.task import Task
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import PathLike, existing_file, sha256
from tsabench_hub.support.interruption import temporary_folder

_SILENCE_S, _DOWNLOAD_S = 30, 900
_SLOWER_AT_MOST = 10
_ROUNDING = 2e-5
# An address need not end as the file's name did, and tables are read by that ending.
_TABLE_ENDINGS = {b"PAR1": ".parquet", b"PK\x03\x04": ".xlsx", b"\xd0\xcf\x11\xe0": ".xls"}
_TRAINED = ("baseline", "selection")


def check_result(
    path: Path, *, file: PathLike | None = None, store: PathLike | None = None, device: str = "cpu"
) -> Result:
    """The result, if its scores are reproduced. `file` is a local copy of the submission."""
    claimed = Result.read(path)
    if path.name not in claimed.file_names:
        raise TsabenchError(f"{path}: this result's file must be named {claimed.file_name}.")
    check_entries({path: claimed}, reference_manifest(claimed.dataset, claimed.major))
    with located(path):
        if unknown := [name for name in claimed.tasks if name not in Task.known()]:
            raise TsabenchError(
                f"the task {', '.join(unknown)} is not known here, so it cannot be scored again."
            )
        found = version_of(claimed, store)
        config = found.contents.config_name(claimed.config)
        again = score_again(claimed, found, read_answers(found, config), device, file)
        _compare(
            claimed, again, [found.manifest.splits[s].rows for s in found.manifest.test_splits]
        )
    return claimed


def version_of(result: Result, store: PathLike | None) -> Version:
    """A version with the rows that the result was scored on, and any that it was trained on."""
    current = find_entry(result.dataset, store).version if result.dataset in catalogue() else ""
    # The catalogue's version of another major has other rows, and is not built for nothing.
    other_major = current and version_key(current)[0] != int(result.major)
    found = locate(result.dataset, result.dataset_version if other_major else None, store)
    now, then = (version_key(v)[:2] for v in (found.manifest.version, result.dataset_version))
    other_training_rows = result.submission.kind in _TRAINED and now != then
    if board_digest(found.manifest) != result.digest or other_training_rows:
        found = locate(result.dataset, result.dataset_version, store)
    if board_digest(found.manifest) != result.digest:
        raise TsabenchError(
            f"it was scored on other test rows than {found.manifest.label} has here. "
            "If the dataset was rebuilt since, submit the entry again."
        )
    return found


def score_again(
    result: Result, found: Version, answers: Answers, device: str, file: PathLike | None = None
) -> Result:
    """Fetch or train what a result names, and score it on `answers`."""
    submission = result.submission
    if submission.kind == "baseline":
        seed = submission.seed or 0
        return score_baseline(submission.location, found, result.config, seed, device, answers)
    if submission.kind == "python":
        raise TsabenchError("a Python object cannot be scored again. Submit its ONNX file.")
    with _fetched(str(file or submission.location), submission.kind) as local:
        if sha256(local) != submission.sha256:
            raise TsabenchError(
                f"{file or submission.location} is not the scored file: its SHA-256 differs."
            )
        return score_on(local, found, result.config, answers)


@contextlib.contextmanager
def _fetched(location: str, kind: str) -> Iterator[Path]:
    limit_mb = DEFAULT_LIMITS.file_mb
    if not WEB_ADDRESS.fullmatch(location):
        if not Path(location).is_file():
            raise TsabenchError(
                f"{location} is not here. Submit it with --url, or for check, give --file."
            )
        yield existing_file(location, limit_mb)
        return
    with temporary_folder() as folder:
        local, deadline = folder / "download", time.monotonic() + _DOWNLOAD_S
        address = urllib.parse.quote(location, safe=string.punctuation)
        try:
            with (
                urllib.request.urlopen(address, timeout=_SILENCE_S) as reply,
                local.open("wb") as out,
            ):
                while chunk := reply.read1(1 << 20):
                    out.write(chunk)
                    if out.tell() > limit_mb * 1e6 or time.monotonic() > deadline:
                        raise TsabenchError(
                            f"{location} exceeds the limit of {limit_mb} MB or {_DOWNLOAD_S} s."
                        )
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise TsabenchError(f"{location} cannot be fetched: {error}.") from None
        with local.open("rb") as file:
            ending = ".onnx" if kind == "onnx" else _TABLE_ENDINGS.get(file.read(4), ".csv")
        yield local.rename(local.with_suffix(ending))


def _compare(claimed: Result, again: Result, split_rows: list[int]) -> None:
    said, found = claimed.submission, again.submission
    built_in = {name for name in again.tasks if Task.named(name).is_built_in()}
    if said.kind != found.kind or not built_in <= set(claimed.tasks) <= set(again.tasks):
        raise TsabenchError(f"the submission is {found.kind}, and enters {', '.join(again.tasks)}.")
    if said.kind == "baseline" and not (claimed.entrant == again.entrant and is_current(claimed)):
        raise TsabenchError("the baseline's code has changed since. Run: tsabench baselines")
    if said.kind != "baseline" and said.size_bytes != found.size_bytes:
        raise TsabenchError(
            f"it says {said.size_bytes} bytes, but the model has {found.size_bytes}."
        )
    if (found.latency_ms or 0) > _SLOWER_AT_MOST * (said.latency_ms or 0):
        raise TsabenchError(
            f"it says {said.latency_ms} ms a row, but that takes {found.latency_ms} ms."
        )
    exact = claimed.scored_sha256 == again.scored_sha256
    for name, scores in claimed.tasks.items():
        if scores.wording != again.tasks[name].wording:
            raise TsabenchError(f"it describes the task {name} otherwise than its class does.")
        theirs, ours = (
            _numbers(r.tasks[name], Task.named(name), split_rows) for r in (claimed, again)
        )
        for key in sorted(ours.keys() ^ theirs.keys()):
            raise TsabenchError(f"scored again, {name}.{key} is in only one of the two results.")
        for key, (value, tolerance, rows) in ours.items():
            a, b = np.array(theirs[key].value, float), np.array(value, float)
            size = float(np.abs(np.nan_to_num(b)).max())
            allowed = 0 if exact else tolerance.allowed(size, rows, said.kind in _TRAINED)
            if not np.allclose(a, b, 0, max(allowed, _ROUNDING), equal_nan=True):
                shown = (
                    " differ" if a.ndim else f" is {theirs[key].value}, but comes out as {value}"
                )
                raise TsabenchError(f"scored again, {name}.{key}{shown}.")


class _Number(NamedTuple):
    value: float | list[float] | None
    tolerance: Tolerance
    rows: int


def _numbers(scores: TaskResult, task: type[Task], split_rows: list[int]) -> dict[str, _Number]:
    """Every number of a task's result. Only the task's class says how far each may move."""
    ranking, banded = task.metric.tolerance, task.wording().breakdown.tolerance
    every, fewest = sum(split_rows), min(split_rows)
    found = {"score": _Number(scores.score, ranking, every)}
    for split, values in scores.splits.items():
        for name, value in values.items():
            found[f"splits.{split}.{name}"] = _Number(value, task.tolerance(name), fewest)
    for title, bands in scores.breakdowns.items():
        for band, value in bands.items():
            found[f"breakdowns.{title}.{band}"] = _Number(value, banded, fewest)
    return found | {
        "replicates": _Number(scores.replicates, ranking, fewest),
        "mean replicate": _Number(float(np.mean(scores.replicates)), ranking, every),
    }
