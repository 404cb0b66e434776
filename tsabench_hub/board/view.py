"""A board's entries as the numbers and words that the table and the site show."""

import shlex
from dataclasses import dataclass

from tsabench_hub.scoring.metrics import Metric
from tsabench_hub.scoring.results.ranks import Board, Row
from tsabench_hub.scoring.results.result import WEB_ADDRESS
from tsabench_hub.scoring.results.rounds import Round

BOUNDARY = "test_boundary"


@dataclass(frozen=True)
class Line:
    """One entry. Scores are in the task's own unit, and None where there is none."""

    row: Row
    by_split: dict[str, float | None]
    beside: list[tuple[Metric, float | None]]
    """The metric that its task shows beside the score, if there is one."""
    drop: float | None
    """How much worse it scored in the latest fresh round."""
    drop_text: str
    """Also says if that round could not score it, so that removing a file hides no drop."""
    command: str

    @property
    def boundary(self) -> float | None:
        return self.by_split.get(BOUNDARY)


def split_names(board: Board) -> list[str]:
    """The board's test splits."""
    return list(dict.fromkeys(split for row in board.rows for split in row.scores.splits))


def lines(board: Board, track: str, rounds: dict[str, Round]) -> list[Line]:
    """A track's entries, best first."""
    metric, splits, found = board.wording.metric, split_names(board), []
    for row in board.tracks[track]:
        held = rounds.get(row.result.digest)
        entry = held.entry_of(row.result) if held else None
        drop = metric.drop(row.scores.score, entry.fresh.get(board.task) if entry else None)
        found.append(
            Line(
                row=row,
                by_split={s: row.scores.splits.get(s, {}).get(metric.name) for s in splits},
                beside=[(m, row.scores.mean(m.name)) for m in board.wording.shown[:1]],
                drop=drop,
                drop_text="not scored" if entry and entry.problem else metric.show(drop),
                command=_command(row),
            )
        )
    return found


def _command(row: Row) -> str:
    result, submission = row.result, row.result.submission
    if submission.kind == "baseline":
        words = [
            "train",
            submission.location,
            "--dataset",
            result.dataset,
            "--config",
            result.config,
        ]
        return shlex.join(["tsabench", *words, "--seed", str(submission.seed)])
    words = ["tsabench", "check", f"leaderboard/{result.file_name}"]
    if not WEB_ADDRESS.fullmatch(submission.location):
        words.append(f"--file={submission.location}")
    return shlex.join(words)
