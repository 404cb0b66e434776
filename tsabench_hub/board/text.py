"""Boards as Markdown and CSV, and one result as a LaTeX table."""

import csv
import io
import re

from tsabench_hub.board.view import BOUNDARY, lines, split_names
from tsabench_hub.scoring.metrics import Wording
from tsabench_hub.scoring.results.ranks import Board, Standing
from tsabench_hub.scoring.results.result import Result
from tsabench_hub.scoring.results.rounds import Round
from tsabench_hub.scoring.tasks.task import Task
from tsabench_hub.support.markup import markdown_text, printable, spreadsheet_text

NOTICE = "`tsabench leaderboard` writes this page."
CSV_TITLES = ("track", "rank", "name", "authors", "verified")
RANK_RULE = (
    "An entry's rank is one more than the number of verified entries that beat it in at least "
    "97.5% of 1,000 shared bootstrap draws, so entries that cannot be told apart share a rank. "
    "Intervals cover test sampling, not training seeds."
)
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def cells(board: Board, track: str, rounds: dict[str, Round]) -> list[list[str]]:
    """A track's table as plain text, header first."""
    metric, entries = board.wording.metric, lines(board, track, rounds)
    table = [["Rank", "Entry", metric.heading, "95% interval", "Boundary"]]
    table[0] += [*(other.heading for other, _ in entries[0].beside), "Latency, ms", "Drop"]
    for line in entries:
        row, latency = line.row, line.row.result.submission.latency_ms
        table.append(
            [
                str(row.rank or "self-reported"),
                row.result.entrant.name,
                metric.show(row.scores.score),
                " to ".join(map(metric.show, row.scores.interval)),
                metric.show(line.boundary),
                *(other.show(value) for other, value in line.beside),
                "-" if latency is None else f"{latency:.2g}",
                line.drop_text,
            ]
        )
    hidden = {
        4: BOUNDARY not in split_names(board),
        len(table[0]) - 1: {line.drop_text for line in entries} == {"-"},
    }
    return [[cell for k, cell in enumerate(row) if not hidden.get(k)] for row in table]


def markdown_table(table: list[list[str]]) -> str:
    """`cells` as a Markdown table."""
    header, *rows = table
    rule = ["---" if title == "Entry" else "--:" for title in header]
    body = [[rank, markdown_text(name), *rest] for rank, name, *rest in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in (map(markdown_text, header), rule, *body))


def markdown(boards: list[Board], rounds: dict[str, Round]) -> str:
    """Every board on one page."""
    parts = [f"# Leaderboard\n\n{NOTICE} {RANK_RULE}\n"]
    for board in boards:
        parts.append(
            f"## `{board.dataset}` v{board.major}, `{board.config}`: {board.task}\n\n"
            f"{markdown_text(board.wording.question)}\n"
        )
        for track in board.tracks:
            parts += [f"{track.capitalize()} track:\n", markdown_table(cells(board, track, rounds))]
    return "\n".join(parts)


def csv_text(board: Board, rounds: dict[str, Round]) -> str:
    """Both tracks of a board, with full precision."""
    out, wording = io.StringIO(), board.wording
    writer = csv.writer(out, lineterminator="\n")
    titles = [wording.metric.name, "low", "high", *split_names(board)]
    titles += [*(other.name for other in wording.shown[:1]), "latency_ms", "round_drop"]
    writer.writerow([*CSV_TITLES, *titles])
    for track in board.tracks:
        for line in lines(board, track, rounds):
            row, result = line.row, line.row.result
            words = [
                spreadsheet_text(text) for text in (result.entrant.name, result.entrant.authors)
            ]
            numbers = [
                row.scores.score,
                *row.scores.interval,
                *line.by_split.values(),
                *(value for _, value in line.beside),
            ]
            numbers += [result.submission.latency_ms, line.drop]
            rounded = [None if number is None else round(number, 6) for number in numbers]
            writer.writerow([track, row.rank, *words, result.verified, *rounded])
    return out.getvalue()


def result_cells(result: Result, name: str) -> list[list[str]]:
    """One task of a result by split, as plain text, header first and mean last."""
    wording, scores = _wording(result, name), result.tasks[name]
    metric = wording.metric
    table = [["Split", metric.heading, "95% interval", *(m.heading for m in wording.shown)]]
    mean = scores.means | dict(zip(("low", "high"), scores.interval, strict=True))
    for split, found in (scores.splits | {"mean": mean}).items():
        ends = " to ".join(metric.show(found[end]) for end in ("low", "high"))
        others = (other.show(found.get(other.name)) for other in wording.shown)
        table.append([split, metric.show(found[metric.name]), ends, *others])
    return table


def verdict(result: Result, name: str, place: Standing | None) -> list[str]:
    """Where a result would rank, and where it is weak."""
    wording, scores = _wording(result, name), result.tasks[name]
    metric, banded = wording.metric, wording.breakdown
    own = {split: found[metric.name] or 0.0 for split, found in scores.splits.items()}
    said = ["There is no verified entry on this board and track to compare it with."]
    if place:
        leader = place.leader.tasks[name]
        said = [
            f"It would rank {place.rank} of {place.entries} on the {result.entrant.track} track. "
            f"{place.leader.entrant.name} leads, with {metric.in_words(leader.score)}."
        ]
        theirs = {s: found.get(metric.name) or 0.0 for s, found in leader.splits.items()}
        gaps = {s: metric.drop(theirs[s], own[s]) or 0.0 for s in own if s in theirs}
        if len(gaps) > 1 and max(gaps.values()) > 0:
            split = max(gaps, key=lambda s: gaps[s])
            said.append(
                f"It is furthest behind that entry on {split}, by {metric.show(gaps[split])}."
            )
    said += Task.named(name).advice(scores.means)
    if len(own) > 1:
        weakest = min(own, key=lambda split: metric.sign * own[split])
        said.append(f"Weakest split: {weakest}, at {metric.in_words(own[weakest])}.")
    for title, bands in scores.breakdowns.items():
        if known := {band: value for band, value in bands.items() if value is not None}:
            band = min(known, key=lambda key: banded.sign * known[key])
            said.append(
                f"{banded.title} by {title} is weakest for {band}, "
                f"at {banded.in_words(known[band])}."
            )
    return said


def _wording(result: Result, name: str) -> Wording:
    return result.wording(name) or Task.named(name).wording()


def latex(result: Result) -> str:
    """A table for each task, for a paper that loads booktabs."""
    tables = []
    for name in result.tasks:
        header, *rows, mean = (
            " & ".join(map(_latex_text, row)) + r" \\" for row in result_cells(result, name)
        )
        caption = _latex_text(
            f"{result.entrant.name} on {result.dataset} {result.dataset_version} "
            f"({result.config}), {name} task. Intervals are from a bootstrap over operating points."
        )
        tables += [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        tables += [rf"\begin{{tabular}}{{l{'r' * header.count(' & ')}}}", r"\toprule", header]
        tables += [
            r"\midrule",
            *rows,
            r"\midrule",
            mean,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(tables)


def _latex_text(text: str) -> str:
    return re.sub(r"[\\~^<>|&%$#_{}]", lambda c: _LATEX.get(c[0], "\\" + c[0]), printable(text))
