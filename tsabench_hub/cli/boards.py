"""Commands that record, check and show the leaderboard's results."""

import secrets
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import (
    FILE,
    dataset_options,
    device_option,
    json_option,
    print_json,
    print_table,
    store_option,
    workers_option,
)
from tsabench_hub.cli.models import results_option, track_option
from tsabench_hub.support.errors import unknown

if TYPE_CHECKING:
    from tsabench_hub.scoring.results.ranks import Board
    from tsabench_hub.scoring.results.rounds import Round

_writable_results = click.option(
    "--results",
    type=FILE,
    metavar="DIR",
    default="leaderboard",
    show_default=True,
    help="The folder of result files.",
)


@click.command()
@click.argument("file", type=FILE)
@dataset_options
@click.option("--name", required=True, help="The entry's name on the board.")
@click.option("--authors", required=True, help="The people or the group who made the model.")
@click.option("--url", help="An address from which anyone can download this same file.")
@track_option
@click.option("--description", default="", help="One line that describes the method.")
@click.option("--link", "links", multiple=True, metavar="URL", help="A paper or code. Up to five.")
@_writable_results
@json_option
def submit(file: Path, as_json: bool, **entry: Any) -> None:
    """Score a file, and record its result for a pull request."""
    path = tsa.submit(file, **entry)
    if as_json:
        print_json({"path": path})
        return
    from tsabench_hub.scoring.results.result import Result

    result, confirm = Result.read(path), ["tsabench", "check", str(path)]
    if not entry["url"] and not file.resolve().is_relative_to(Path.cwd().resolve()):
        confirm += ["--file", str(file)]
    click.echo(f"Scored: {result.in_words}")
    click.echo(f"Wrote {path}\nTo confirm it: {shlex.join(confirm)}")
    if entry["url"]:
        click.echo("Then open a pull request that adds that one file.")
    else:
        click.echo(
            "For a pull request, submit again with --url, so that others can fetch the file."
        )


@click.command()
@click.argument("files", metavar="RESULT.json...", nargs=-1, required=True, type=FILE)
@click.option("--file", type=FILE, metavar="FILE", help="A local copy of the submitted file.")
@store_option
@device_option
@json_option
def check(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Score results again, and fail if a score differs."""
    from tsabench_hub.scoring.results.check import check_result
    from tsabench_hub.scoring.results.folders import result_meant

    files, problems = tuple(map(result_meant, files)), []
    for path in files:
        try:
            check_result(path, **options)
        except tsa.TsabenchError as error:
            problems.append(str(error))
        else:
            if not as_json:
                click.echo(f"{path}: All scores were reproduced.")
    if problems:
        count = [f"{len(problems)} of {len(files)} results failed."] if len(files) > 1 else []
        raise tsa.TsabenchError("\n".join(count + problems))
    if as_json:
        print_json({"checked": files})


def print_boards(boards: "list[Board]", rounds: "dict[str, Round]", most: int = 10) -> None:
    """Print the top of each board."""
    from tsabench_hub.board.text import cells

    for board in boards:
        for track in board.tracks:
            title = f"{board.dataset} v{board.major}, {board.config}: {board.task} ({track} track)"
            print_table(cells(board, track, rounds)[: most + 1], title, text_columns=2)


@click.command()
@click.option(
    "--dataset", metavar="NAME", help="Print this dataset's boards. The site has them all."
)
@results_option
@click.option(
    "--out",
    type=FILE,
    metavar="DIR",
    default="site",
    show_default=True,
    help="Where to write the site.",
)
@click.option(
    "--publish", "space", metavar="OWNER/NAME", help="Also put it on a static Hugging Face Space."
)
@click.option("--public", is_flag=True, help="Make that Space public.")
@store_option
@json_option
def leaderboard(
    dataset: str | None,
    results: Path | None,
    out: Path,
    space: str | None,
    public: bool,
    store: Path | None,
    as_json: bool,
) -> None:
    """Render the results as a table and a static site."""
    from tsabench_hub.board.site import render_site, write_site
    from tsabench_hub.scoring.results.folders import read_results, results_folders
    from tsabench_hub.scoring.results.ranks import make_boards
    from tsabench_hub.scoring.results.rounds import latest_rounds

    folders = results_folders(results)
    boards, rounds = make_boards(read_results(*folders), store), latest_rounds(*folders)
    if not boards:
        raise tsa.TsabenchError(f"{folders[-1]} has no results. Add one with tsabench submit.")
    chosen = [board for board in boards if dataset in (None, board.dataset)]
    if dataset is not None and not chosen:
        raise unknown("leaderboard", dataset, dict.fromkeys(board.dataset for board in boards))
    files = render_site(boards, rounds)
    page, private = write_site(files, out), None
    if space:
        from tsabench_hub.board.space import publish_space

        private = publish_space(files, space, public)
    if as_json:
        listed = {
            board.slug: [
                {
                    "name": row.result.entrant.name,
                    "track": track,
                    "rank": row.rank,
                    "score": row.scores.score,
                }
                for track, rows in board.tracks.items()
                for row in rows
            ]
            for board in chosen
        }
        print_json({"path": page, "space": space, "private": private, "boards": listed})
        return
    print_boards(chosen if dataset else boards[:1], rounds)
    click.echo(f"All {len(boards)} boards: {page.as_uri()}")
    if space:
        click.echo(f"Published the {'private' if private else 'public'} Space {space}.")


@click.command("round")
@click.option("--dataset", required=True, metavar="NAME")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="[default: random]")
@_writable_results
@store_option
@workers_option
@device_option
@json_option
def fresh_round(
    dataset: str, seed: int | None, results: Path, as_json: bool, **options: Any
) -> None:
    """Score every verified model again, on fresh test rows."""
    from tsabench_hub.scoring.results.rounds import run_round
    from tsabench_hub.scoring.tasks.task import Task

    held, path = run_round(
        dataset, secrets.randbits(48) if seed is None else seed, results, **options
    )
    if as_json:
        print_json({"path": path, **held.model_dump()})
        return
    metrics = {name: task.metric for name, task in Task.known().items()}
    rows = [
        [entry.name, entry.config, name, *map(m.show, (public, fresh, m.drop(public, fresh)))]
        for entry in held.entries
        for name, public in entry.public.items()
        if name in metrics
        for m, fresh in [(metrics[name], entry.fresh.get(name))]
    ]
    title = f"Round {held.number} of {held.dataset}, seed {held.seed}"
    print_table(
        [["Entry", "Config", "Task", "Public", "Fresh", "Drop"], *rows], title, text_columns=3
    )
    for entry in held.entries:
        if entry.problem:
            click.echo(f"{entry.name} was not scored: {entry.problem}")
    click.echo(f"Wrote {path}")


@click.command()
@click.argument("names", metavar="[BASELINE]...", nargs=-1)
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME",
    help="Repeat it for several. [default: the catalogue]",
)
@click.option("--config", metavar="C", help="[default: every ranked one]")
@_writable_results
@store_option
@device_option
@json_option
def baselines(
    names: tuple[str, ...],
    datasets: tuple[str, ...],
    config: str | None,
    results: Path,
    store: Path | None,
    device: str,
    as_json: bool,
) -> None:
    """Train and score our baselines, and write their results."""
    from tsabench_hub.registry.catalogue import catalogue
    from tsabench_hub.scoring.results.regeneration import regenerate

    paths = [
        path
        for dataset in datasets or catalogue()
        for path in regenerate(names, dataset, config, results, store, device)
    ]
    if as_json:
        print_json(paths)
    else:
        click.echo(f"Wrote {len(paths)} results to {results}")


COMMANDS = [submit, check, leaderboard, fresh_round, baselines]
