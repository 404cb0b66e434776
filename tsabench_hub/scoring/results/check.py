"""Scores a result's submission again, and refuses the result if a figure differs."""

import contextlib
import http.client
import string
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tsabench_hub.registry.locator import Version, locate
from tsabench_hub.registry.release.references import board_digest, reference_manifest
from tsabench_hub.registry.store import version_key
from tsabench_hub.scoring.answers import Answers, read_answers
from tsabench_hub.scoring.baselines import score_baseline
from tsabench_hub.scoring.harness import DEFAULT_LIMITS, score_on
from tsabench_hub.scoring.results.ranks import check_entries
from tsabench_hub.scoring.results.result import WEB_ADDRESS, Result, TaskResult
from tsabench_hub.scoring.tasks.task import TASKS
from tsabench_hub.support.errors import TsabenchError, located
from tsabench_hub.support.files import PathLike, existing_file, sha256
from tsabench_hub.support.interruption import temporary_folder

_SILENCE_S, _DOWNLOAD_S = 30, 900
_SLOWER_AT_MOST = 10
# On another CPU a few rows at the boundary can change sides, and training takes another path.
_ROWS_OF_SLACK, _TRAINING_SLACK = 3, 0.02
_RELATIVE_SLACK = {"baseline": 0.15, "onnx": 0.005, "predictions": 0.005}
_TRAINED = ("baseline", "selection")


def check_result(
    path: Path, *, file: PathLike | None = None, store: PathLike | None = None, device: str = "cpu"
) -> Result:
    """The result, if it holds. `file` stands in for the submission's own location."""
    claimed = Result.read(path)
    if path.name not in claimed.file_names:
        raise TsabenchError(f"{path}: this result's file must be named {claimed.file_name}.")
    check_entries({path: claimed}, reference_manifest(claimed.dataset, claimed.major))
    with located(path):
        found = version_of(claimed, store)
        config = found.contents.config_name(claimed.config)
        again = score_again(claimed, found, read_answers(found, config), device, file)
        _compare(
            claimed, again, [found.manifest.splits[s].rows for s in found.manifest.test_splits]
        )
    return claimed


def version_of(result: Result, store: PathLike | None) -> Version:
    """A version with the rows that the result was scored on, and any that it was trained on."""
    found = locate(result.dataset, None, store)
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
        parquet = urllib.parse.urlsplit(location).path.lower().endswith(".parquet")
        name = "model.onnx" if kind == "onnx" else f"predictions.{'parquet' if parquet else 'csv'}"
        local, deadline = folder / name, time.monotonic() + _DOWNLOAD_S
        address = urllib.parse.quote(location, safe=string.punctuation)
        try:
            with (
                urllib.request.urlopen(address, timeout=_SILENCE_S) as reply,
                local.open("wb") as out,
            ):
                while chunk := reply.read1(1 << 20):
                    out.write(chunk)
                    if out.tell() > limit_mb * 1e6 or time.monotonic() > deadline:
                        raise TsabenchError(f"{location} passes {limit_mb} MB or {_DOWNLOAD_S} s.")
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise TsabenchError(f"{location} cannot be fetched: {error}.") from None
        yield local


def _compare(claimed: Result, again: Result, split_rows: list[int]) -> None:
    said, found = claimed.submission, again.submission
    if said.kind != found.kind or set(claimed.tasks) != set(again.tasks):
        raise TsabenchError(f"the submission is {found.kind}, and enters {', '.join(again.tasks)}.")
    if said.kind == "baseline" and (claimed.entrant, said.sha256) != (again.entrant, found.sha256):
        raise TsabenchError("it is not that baseline as it is now. Run: tsabench baselines")
    if said.kind != "baseline" and said.size_bytes != found.size_bytes:
        raise TsabenchError(
            f"it says {said.size_bytes} bytes, but the model has {found.size_bytes}."
        )
    if (found.latency_ms or 0) > _SLOWER_AT_MOST * (said.latency_ms or 0):
        raise TsabenchError(
            f"it says {said.latency_ms} ms a row, but that takes {found.latency_ms} ms."
        )
    exact = claimed.scored_sha256 == again.scored_sha256
    for task, figures in claimed.tasks.items():
        ours, theirs = _figures(again.tasks[task]), _figures(figures)
        for name in ours | theirs:
            a, b = (np.array(each.get(name, np.inf), float) for each in (theirs, ours))
            rows = sum(split_rows) if name in ("score", "mean replicate") else min(split_rows)
            slack = _ROWS_OF_SLACK / rows + _TRAINING_SLACK * (said.kind in _TRAINED)
            if exact:
                allowed = 2e-5
            elif name.startswith("breakdowns") or name.endswith("99_recall"):
                allowed = 10 * slack  # These rest on a few rows, or on the probes.
            else:
                errors = not TASKS[task].higher_is_better and not name.endswith("rate")
                allowed = _RELATIVE_SLACK[said.kind] * np.abs(b).max() if errors else slack
            if not np.allclose(a, b, 0, allowed, equal_nan=True):
                shown = (
                    f" is {theirs.get(name)}, but comes out as {ours.get(name)}"
                    if a.size == 1
                    else " differ"
                )
                raise TsabenchError(f"scored again, {task}.{name}{shown}.")


def _figures(result: TaskResult) -> dict[str, object]:
    tables = {"splits": result.splits, "breakdowns": result.breakdowns}
    return {
        "score": result.score,
        **{
            f"{kind}.{row}.{name}": value
            for kind, table in tables.items()
            for row, values in table.items()
            for name, value in values.items()
        },
        "replicates": result.replicates,
        "mean replicate": float(np.mean(result.replicates)),
    }
