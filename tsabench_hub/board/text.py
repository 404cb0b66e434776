"""Boards as Markdown and CSV, and one result as a LaTeX table."""

import csv
import io
import re

from tsabench_hub.board.view import BOUNDARY, lines, question, split_names
from tsabench_hub.scoring.results.ranks import Board, Standing
from tsabench_hub.scoring.results.result import Result
from tsabench_hub.scoring.results.rounds import Round
from tsabench_hub.scoring.tasks.task import TASKS, TaskName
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


def percent(value: float | None) -> str:
    """A rate in percent, without its sign."""
    return "-" if value is None else f"{100 * value:.1f}"


def cells(board: Board, track: str, rounds: dict[str, Round]) -> list[list[str]]:
    """A track's table as plain text, header first."""
    task, entries = TASKS[board.task], lines(board, track, rounds)
    table = [["Rank", "Entry", f"{task.title}, {task.unit}", "95% interval", "Boundary"]]
    table[0] += [f"{task.aside_title}, %", "Latency, ms", "Drop"]
    for line in entries:
        row, latency = line.row, line.row.result.submission.latency_ms
        table.append(
            [
                str(row.rank or "self-reported"),
                row.result.entrant.name,
                task.show(row.figures.score),
                " to ".join(map(task.show, row.figures.interval)),
                task.show(line.boundary),
                percent(line.aside),
                "-" if latency is None else f"{latency:.2g}",
                line.drop_text,
            ]
        )
    hidden = {4: BOUNDARY not in split_names(board), 7: {e.drop_text for e in entries} == {"-"}}
    return [[cell for k, cell in enumerate(row) if not hidden.get(k)] for row in table]


def markdown_table(table: list[list[str]]) -> str:
    """`cells` as a Markdown table."""
    header, *rows = table
    rule = ["---" if title == "Entry" else "--:" for title in header]
    body = [[rank, markdown_text(name), *rest] for rank, name, *rest in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


def markdown(boards: list[Board], rounds: dict[str, Round]) -> str:
    """Every board on one page."""
    parts = [f"# Leaderboard\n\n{NOTICE} {RANK_RULE}\n"]
    for board in boards:
        parts.append(
            f"## `{board.dataset}` v{board.major}, `{board.config}`: {board.task}\n\n"
            f"{question(board)}\n"
        )
        for track in board.tracks:
            parts += [f"{track.capitalize()} track:\n", markdown_table(cells(board, track, rounds))]
    return "\n".join(parts)


def csv_text(board: Board, rounds: dict[str, Round]) -> str:
    """Both tracks of a board, with full precision."""
    task, out = TASKS[board.task], io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    figures = [
        task.metric,
        "low",
        "high",
        *split_names(board),
        task.aside,
        "latency_ms",
        "round_drop",
    ]
    writer.writerow([*CSV_TITLES, *figures])
    for track in board.tracks:
        for line in lines(board, track, rounds):
            row, result = line.row, line.row.result
            words = [
                spreadsheet_text(text) for text in (result.entrant.name, result.entrant.authors)
            ]
            numbers = [
                row.figures.score,
                *row.figures.interval,
                *line.by_split.values(),
                line.aside,
            ]
            numbers += [result.submission.latency_ms, line.drop]
            rounded = [None if number is None else round(number, 6) for number in numbers]
            writer.writerow([track, row.rank, *words, result.verified, *rounded])
    return out.getvalue()


def result_cells(result: Result, name: TaskName) -> list[list[str]]:
    """One task of a result by split, as plain text, header first and mean last."""
    task, figures = TASKS[name], result.tasks[name]
    rates = {task.aside: task.aside_title}
    if name == "status":
        rates |= {"false_alarm_rate": "False alarms", "auroc": "AUROC"}
    table = [
        [
            "Split",
            f"{task.title}, {task.unit}",
            "95% interval",
            *(f"{t}, %" for t in rates.values()),
        ]
    ]
    mean = {key: figures.mean(key) for key in (task.metric, *rates)}
    mean["low"], mean["high"] = figures.interval
    for split, found in (figures.splits | {"mean": mean}).items():
        ends = " to ".join(task.show(found[end]) for end in ("low", "high"))
        table.append(
            [split, task.show(found[task.metric]), ends, *(percent(found[k]) for k in rates)]
        )
    return table


def verdict(result: Result, name: TaskName, place: Standing | None) -> list[str]:
    """Where a result would rank, and where it is weak."""
    task, figures = TASKS[name], result.tasks[name]
    own = {split: found[task.metric] or 0.0 for split, found in figures.splits.items()}
    said = ["There is no verified entry on this board and track to compare it with."]
    if place:
        leader = place.leader.tasks[name]
        said = [
            f"It would rank {place.rank} of {place.entries} on the {result.entrant.track} track. "
            f"{place.leader.entrant.name} leads, with {task.show(leader.score)} {task.unit}."
        ]
        gaps = {s: task.drop(leader.splits[s][task.metric] or 0.0, own[s]) or 0.0 for s in own}
        if len(gaps) > 1 and max(gaps.values()) > 0:
            split = max(gaps, key=lambda s: gaps[s])
            said.append(
                f"It is furthest behind that entry on {split}, by {task.show(gaps[split])}."
            )
    if (figures.mean("auroc") or 0.5) < 0.4:
        said.append("It is worse than chance. Is p_unstable the probability of the wrong class?")
    if len(own) > 1:
        weakest = (min if task.higher_is_better else max)(own, key=lambda split: own[split])
        said.append(f"Weakest split: {weakest}, at {task.show(own[weakest])} {task.unit}.")
    for title, bands in figures.breakdowns.items():
        if known := {band: value for band, value in bands.items() if value is not None}:
            band = min(known, key=lambda key: known[key])
            said.append(f"Weakest by {title}: {band}, with {percent(known[band])}% of rows right.")
    return said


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
