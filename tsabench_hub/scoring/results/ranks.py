"""Boards: results grouped by dataset, config and task, and ranked by paired comparisons."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.references import reference_manifest
from tsabench_hub.scoring.bootstrap import DRAWS, times_beaten
from tsabench_hub.scoring.results.result import Result, TaskResult
from tsabench_hub.scoring.tasks.task import TASKS, TaskName
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError

TRACKS = ("standard", "open")


@dataclass(frozen=True)
class Row:
    """An entry on a board. One that is not verified has no rank."""

    result: Result
    figures: TaskResult
    rank: int | None


@dataclass(frozen=True)
class Board:
    """One dataset's major version, one config and one task. Each track is best first."""

    dataset: str
    major: str
    config: str
    task: TaskName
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


def standing(result: Result, task: TaskName, results: list[Result]) -> Standing | None:
    """None if its board and track have no verified entry."""

    def place(entry: Result) -> tuple[str, ...]:
        return entry.dataset, entry.config, entry.digest, entry.entrant.track

    rivals = [r for r in results if r.verified and task in r.tasks and place(r) == place(result)]
    if not rivals:
        return None
    rank = 1 + times_beaten(_merit([result], task)[0], _merit(rivals, task))
    return Standing(rank, len(rivals) + 1, _ranked(rivals, task, result.entrant.track)[0].result)


def make_boards(results: Mapping[Path, Result]) -> list[Board]:
    """Every board, the one with most test rows first. A result with another digest is refused."""
    by_dataset: dict[tuple[str, str], dict[Path, Result]] = defaultdict(dict)
    for path, result in results.items():
        by_dataset[result.dataset, result.major][path] = result
    boards = []
    for (dataset, major), entries in by_dataset.items():
        reference = reference_manifest(dataset, major)
        check_entries(entries, reference)
        configs = (
            list(reference.configs) if reference else sorted({r.config for r in entries.values()})
        )
        for config in configs:
            on_config = [result for result in entries.values() if result.config == config]
            for task in dict.fromkeys(
                sorted((t for r in on_config for t in r.tasks), key=list(TASKS).index)
            ):
                tracks = {track: _ranked(on_config, task, track) for track in TRACKS}
                tracks = {track: rows for track, rows in tracks.items() if rows}
                boards.append(Board(dataset, major, config, task, tracks, reference))

    def test_rows(board: Board) -> int:
        known = board.reference
        return sum(known.splits[split].rows for split in known.test_splits) if known else 0

    return sorted(boards, key=lambda board: (-test_rows(board), board.dataset, -int(board.major)))


def check_entries(entries: Mapping[Path, Result], reference: Manifest | None) -> None:
    """Refuse results of one major version that cannot stand on its boards together."""
    digest = reference.released_digest if reference else next(iter(entries.values())).digest
    names: dict[tuple[str, str], Path] = {}
    for path, result in entries.items():
        if result.digest != digest:
            raise TsabenchError(
                f"{path}: it was scored on other test rows (digest {result.digest[:12]}) than the "
                f"board of {result.dataset} ({digest[:12]}). Build the dataset and score it again."
            )
        if reference and not getattr(reference.configs.get(result.config), "ranked", False):
            raise TsabenchError(f"{path}: the config {result.config} has no board.")
        if (
            twin := names.setdefault((result.config, result.entrant.name.casefold()), path)
        ) != path:
            raise TsabenchError(
                f"{path}: the name '{result.entrant.name}' is taken by {twin.name}."
            )


def _merit(results: list[Result], task: TaskName) -> Floats:
    """[result, draw], with higher better."""
    replicates = np.array([result.tasks[task].replicates for result in results]).reshape(-1, DRAWS)
    return replicates if TASKS[task].higher_is_better else -replicates


def _ranked(results: list[Result], task: TaskName, track: str) -> list[Row]:
    entries = [r for r in results if task in r.tasks and r.entrant.track == track]
    entries.sort(key=lambda r: r.tasks[task].score, reverse=TASKS[task].higher_is_better)
    merit = _merit(entries, task)
    rivals = merit[[result.verified for result in entries]]
    return [
        Row(result, result.tasks[task], 1 + times_beaten(own, rivals) if result.verified else None)
        for result, own in zip(entries, merit, strict=True)
    ]
