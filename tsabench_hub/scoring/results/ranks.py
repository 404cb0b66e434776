"""Boards: results grouped by dataset, config and task, and ranked by paired comparisons."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsabench_hub.registry.locator import stored_version
from tsabench_hub.registry.manifest import Manifest
from tsabench_hub.registry.release.references import board_digest, reference_manifest
from tsabench_hub.registry.store import stored_versions
from tsabench_hub.scoring.bootstrap import DRAWS, times_beaten
from tsabench_hub.scoring.results.result import Result, TaskResult
from tsabench_hub.scoring.tasks.task import TASKS, TaskName
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike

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


def make_boards(results: Mapping[Path, Result], store: PathLike | None = None) -> list[Board]:
    """Every board, the one with most test rows first. A result with another digest is refused."""
    by_dataset: dict[tuple[str, str], dict[Path, Result]] = defaultdict(dict)
    for path, result in results.items():
        by_dataset[result.dataset, result.major][path] = result
    boards = []
    for (dataset, major), entries in by_dataset.items():
        reference = reference_manifest(dataset, major)
        check_entries(entries, reference, store)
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
    """Where results disagree, the catalogue or else the store says which of them are stale."""
    by_digest: dict[str, list[Path]] = defaultdict(list)
    for path, result in entries.items():
        by_digest[result.digest].append(path)
    if not reference and len(by_digest) == 1:
        return
    first = next(iter(entries.values()))
    digest = reference.released_digest if reference else _stored_digest(first, store)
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
    held = [v for v in stored_versions(result.dataset, store) if v.startswith(f"{result.major}.")]
    return board_digest(stored_version(result.dataset, held[-1], store).manifest) if held else None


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
