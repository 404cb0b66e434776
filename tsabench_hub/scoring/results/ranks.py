"""Boards: results grouped by dataset, config and task, and ranked by paired comparisons."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsabench_hub.registry.locator import stored_version
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.references import board_digest, reference_manifest
from tsabench_hub.registry.store import store_folder, stored_versions
from tsabench_hub.scoring.bootstrap import times_beaten
from tsabench_hub.scoring.metrics import Metric, Wording
from tsabench_hub.scoring.results.result import Result, TaskResult
from tsabench_hub.scoring.tasks.task import task_classes
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

TRACKS = ("standard", "open")


@dataclass(frozen=True)
class Row:
    """An entry on a board. One that is not verified has no rank."""

    result: Result
    scores: TaskResult
    rank: int | None


@dataclass(frozen=True)
class Board:
    """One dataset's major version, one config and one task. Each track is best first."""

    dataset: str
    major: str
    config: str
    task: str
    wording: Wording
    tracks: dict[str, list[Row]]
    reference: Manifest | None

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.tracks.values() for row in rows]

    @property
    def slug(self) -> str:
        return f"{self.dataset}-v{self.major}-{self.config}-{self.task}"


@dataclass(frozen=True)
class Standing:
    """Where a result would stand among a board's verified entries, itself included."""

    rank: int
    entries: int
    leader: Result


def standing(result: Result, task: str, results: list[Result]) -> Standing | None:
    """None if its board and track have no verified entry."""

    def place(entry: Result) -> tuple[str, ...]:
        return entry.dataset, entry.config, entry.digest, entry.entrant.track

    wording = result.wording(task)
    rivals = [
        r for r in results if r.verified and place(r) == place(result) and _enters(r, task, wording)
    ]
    if not (wording and rivals):
        return None
    own, *theirs = _merit([result, *rivals], task, wording.metric)
    leader = _ranked(rivals, task, wording.metric)[0].result
    return Standing(1 + times_beaten(own, np.array(theirs)), len(rivals) + 1, leader)


def make_boards(results: Mapping[Path, Result], store: PathLike | None = None) -> list[Board]:
    """Every board, the one with most test rows first. A result with another digest is refused."""
    by_dataset: dict[tuple[str, str], dict[Path, Result]] = defaultdict(dict)
    for path, result in results.items():
        by_dataset[result.dataset, result.major][path] = result
    boards = []
    for version, entries in by_dataset.items():
        reference = reference_manifest(*version)
        check_entries(entries, reference, store_folder(store))
        configs = (
            list(reference.configs) if reference else sorted({r.config for r in entries.values()})
        )
        for config in configs:
            on_config = {path: r for path, r in entries.items() if r.config == config}
            entered = {task for result in on_config.values() for task in result.tasks}
            for task in dict.fromkeys([*task_classes(), *sorted(entered)]):
                if task in entered and (board := _board(on_config, task, reference)):
                    boards.append(board)

    def test_rows(board: Board) -> int:
        known = board.reference
        return sum(known.splits[split].rows for split in known.test_splits) if known else 0

    return sorted(boards, key=lambda board: (-test_rows(board), board.dataset, -int(board.major)))


def _board(results: Mapping[Path, Result], task: str, reference: Manifest | None) -> Board | None:
    """A task without a class here is read as its first result describes it."""
    entries = {path: result for path, result in results.items() if task in result.tasks}
    described = filter(None, (result.wording(task) for result in entries.values()))
    known = task_classes().get(task)
    wording = known.wording(reference) if known else next(described, None)
    kept = {path: r for path, r in entries.items() if _enters(r, task, wording)}
    if left_out := [path for path in entries if path not in kept]:
        cause = "is ranked by another metric there" if wording else "is not known to this release"
        say(f"The task {task} of {examples(left_out)} is left off the boards: it {cause}.")
    if not (wording and kept):
        return None
    by_track = {t: [r for r in kept.values() if r.entrant.track == t] for t in TRACKS}
    tracks = {t: _ranked(own, task, wording.metric) for t, own in by_track.items() if own}
    first = next(iter(kept.values()))
    return Board(first.dataset, first.major, first.config, task, wording, tracks, reference)


def _enters(result: Result, task: str, wording: Wording | None) -> bool:
    own = result.wording(task) if task in result.tasks else None
    return bool(own and wording and own.ranks_as(wording))


def check_entries(
    entries: Mapping[Path, Result], reference: Manifest | None, store: PathLike | None = None
) -> None:
    """Refuse results of one major version that cannot stand on its boards together."""
    _check_digests(entries, reference, store)
    names: dict[tuple[Path, str, str], Path] = {}
    for path, result in entries.items():
        if reference and not getattr(reference.configs.get(result.config), "ranked", False):
            raise TsabenchError(f"{path}: the config {result.config} has no board.")
        twin = names.setdefault((path.parent, result.config, result.entrant.name.casefold()), path)
        if twin != path:
            raise TsabenchError(
                f"{path}: the name '{result.entrant.name}' is taken by {twin.name}."
            )


def _check_digests(
    entries: Mapping[Path, Result], reference: Manifest | None, store: PathLike | None
) -> None:
    """The catalogue, or else the store if one is given, says which results are stale."""
    by_digest: dict[str, list[Path]] = defaultdict(list)
    for path, result in entries.items():
        by_digest[result.digest].append(path)
    first = next(iter(entries.values()))
    digest = reference.released_digest if reference else _stored_digest(first, store)
    if digest is None and len(by_digest) == 1:
        return
    if digest is None:
        raise TsabenchError(
            f"The results of {first.dataset} were scored on different test rows: "
            + "; ".join(f"{examples(paths)} on {key[:12]}" for key, paths in by_digest.items())
            + ". Give the --store that holds the dataset, to see which of them are stale."
        )
    if stale := [path for path, result in entries.items() if result.digest != digest]:
        raise TsabenchError(
            "\n".join(
                f"{path}: it was scored on other test rows (digest {entries[path].digest[:12]}) "
                f"than the board of {first.dataset} has now ({digest[:12]}). Score it again on the "
                "current build, or remove the file."
                for path in stale
            )
        )


def _stored_digest(result: Result, store: PathLike | None) -> str | None:
    versions = stored_versions(result.dataset, store) if store else []
    held = [v for v in versions if v.startswith(f"{result.major}.")]
    return board_digest(stored_version(result.dataset, held[-1], store).manifest) if held else None


def _merit(results: list[Result], task: str, metric: Metric) -> Floats:
    """[result, draw], with higher better."""
    return metric.sign * np.array([result.tasks[task].replicates for result in results])


def _ranked(results: list[Result], task: str, metric: Metric) -> list[Row]:
    entries = sorted(results, key=lambda result: -metric.sign * result.tasks[task].score)
    merit = _merit(entries, task, metric)
    rivals = merit[[result.verified for result in entries]]
    return [
        Row(result, result.tasks[task], 1 + times_beaten(own, rivals) if result.verified else None)
        for result, own in zip(entries, merit, strict=True)
    ]
