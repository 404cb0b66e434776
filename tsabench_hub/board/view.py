"""A board's entries as the numbers and words that the table and the site show."""

import shlex
from dataclasses import dataclass

from tsabench_hub.scoring.results.ranks import Board, Row
from tsabench_hub.scoring.results.result import WEB_ADDRESS
from tsabench_hub.scoring.results.rounds import Round
from tsabench_hub.scoring.tasks.task import SELECTIONS, TASKS

BOUNDARY = "test_boundary"
QUESTIONS = {
    ("tsa", "status"): "Will the grid keep synchronism after this fault?",
    ("sssa", "status"): "Is the inter-area mode poorly damped?",
    ("tsa", "margin"): "How much later could the fault have been cleared?",
    ("sssa", "damping"): "What is the inter-area mode's damping ratio?",
}


@dataclass(frozen=True)
class Line:
    """One entry. Figures are in the task's own unit, and None where there is none."""

    row: Row
    by_split: dict[str, float | None]
    aside: float | None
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
    return list(dict.fromkeys(split for row in board.rows for split in row.figures.splits))


def question(board: Board) -> str:
    """What a model on this board is asked."""
    if board.task in SELECTIONS:
        return (
            f"Which {SELECTIONS[board.task]:.0%} of the training rows teach a fixed MLP the most?"
        )
    small_signal = board.task == "damping" or bool(
        board.reference and board.reference.recipe["small_signal"]
    )
    if board.reference and board.reference.recipe["states"]:
        return "Will the machine keep synchronism from this state?"
    return QUESTIONS["sssa" if small_signal else "tsa", board.task]


def lines(board: Board, track: str, rounds: dict[str, Round]) -> list[Line]:
    """A track's entries, best first."""
    task, splits, found = TASKS[board.task], split_names(board), []
    for row in board.tracks[track]:
        held = rounds.get(row.result.digest)
        entry = held.entry_of(row.result) if held else None
        drop = task.drop(row.figures.score, entry.fresh.get(board.task) if entry else None)
        found.append(
            Line(
                row=row,
                by_split={s: row.figures.splits.get(s, {}).get(task.metric) for s in splits},
                aside=row.figures.mean(task.aside),
                drop=drop,
                drop_text="not scored" if entry and entry.problem else task.show(drop),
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
