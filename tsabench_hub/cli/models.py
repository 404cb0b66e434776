"""Commands that train and score models."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import (
    FILE,
    dataset_options,
    device_option,
    json_option,
    print_json,
    print_table,
    seed_option,
)
from tsabench_hub.support.files import check_outputs

if TYPE_CHECKING:
    from tsabench_hub.scoring.results.result import Result

results_option = click.option(
    "--results",
    type=FILE,
    metavar="DIR",
    help="The folder of result files. [default: the project's, and ./leaderboard]",
)
track_option = click.option(
    "--track",
    type=click.Choice(["standard", "open"], case_sensitive=False),
    default="standard",
    show_default=True,
    help="Choose open if the model saw anything but the train and validation splits.",
)


@click.command()
@click.argument("baseline", metavar="BASELINE|FILE.py")
@dataset_options
@click.option(
    "--out", type=FILE, metavar="FILE", help="Write the model as ONNX. Without it, score the model."
)
@seed_option
@device_option
@json_option
def train(
    baseline: str,
    dataset: str,
    config: str | None,
    store: Path | None,
    out: Path | None,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    """Fit one of our baselines, or your own.

    A baseline is a Python file with a function fit(problem). Try mlp, logistic or trees.
    """
    from tsabench_hub.registry.loader import open_version
    from tsabench_hub.scoring import baselines
    from tsabench_hub.scoring.answers import read_answers
    from tsabench_hub.scoring.harness import score_on

    path = baselines.baseline_file(baseline)
    if out and out.suffix.lower() not in (".onnx", ".csv"):
        raise tsa.TsabenchError(
            f"{out}: the model's file must end in .onnx, or a selection's .csv."
        )
    check_outputs([out], [path])
    from tsabench_hub.learning.training import choose_device

    choose_device(device)
    found = open_version(dataset, config, store=store)
    config = found.contents.config_name(config)
    model, example = baselines.train(path, found, config, seed, device)
    if out is None:
        result = score_on(model, found, config, read_answers(found, config)).named(path.stem)
        _report(result, None, "json" if as_json else "table")
        return
    if hasattr(model, "iloc") != (out.suffix.lower() == ".csv"):
        raise tsa.TsabenchError(f"{out}: a model's file must end in .onnx, and a selection's .csv.")
    if hasattr(model, "to_dict") and hasattr(model, "iloc"):
        from tsabench_hub.userdata.writer import write_csv

        write_csv(out, model.to_dict("list"))
    else:
        baselines.export_model(model, out, example, found, config)
    if as_json:
        print_json({"path": out, "dataset": found.manifest.name, "config": config, "seed": seed})
    else:
        click.echo(f"Wrote {out}. Next: tsabench score {out} --dataset {dataset} --config {config}")


@click.command()
@click.argument("file", type=FILE)
@dataset_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "latex"]),
    default="table",
    help="[default: table]",
)
@track_option
@results_option
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    default=600,
    show_default=True,
    help="How long an ONNX model may run.",
)
@click.option(
    "--memory-limit",
    type=click.FloatRange(1),
    metavar="MB",
    default=4000,
    show_default=True,
    help="How much memory an ONNX model may use.",
)
@json_option
def score(
    file: Path,
    dataset: str,
    config: str | None,
    store: Path | None,
    form: str,
    track: str,
    results: Path | None,
    time_limit: float,
    memory_limit: float,
    as_json: bool,
) -> None:
    """Score predictions or an ONNX model, and show its rank.

    A predictions file is a CSV, Excel or Parquet table, with id and p_unstable for every test row.
    A file with the ids of 10%, 30% or 50% of the training rows enters the selection task.
    """
    from tsabench_hub.scoring.submissions.sandbox import Limits

    limits = Limits(memory_mb=memory_limit, time_s=time_limit)
    result = tsa.score(file, dataset, config, store=store, limits=limits)
    _report(result.named(result.entrant.name, track=track), results, "json" if as_json else form)


def _report(result: "Result", folder: Path | None, form: str) -> None:
    from tsabench_hub.board import text
    from tsabench_hub.scoring.results.folders import read_results, results_folders
    from tsabench_hub.scoring.results.ranks import standing

    if form == "latex":
        click.echo(text.latex(result))
        return
    board = list(read_results(*results_folders(folder), dataset=result.dataset).values())
    standings = {task: standing(result, task, board) for task in result.tasks}
    if form == "json":
        record = result.model_dump(mode="json", exclude={"tasks": {"__all__": {"replicates"}}})
        for task, place in standings.items():
            record["tasks"][task] |= {
                "rank": place and place.rank,
                "entries": place and place.entries,
            }
        print_json(next(iter(record["tasks"].values())) | record)
        return
    for task, place in standings.items():
        where = f"{result.dataset} {result.dataset_version} ({result.config})"
        print_table(text.result_cells(result, task), f"{result.entrant.name} on {where}: {task}")
        for line in text.verdict(result, task, place):
            click.echo(line)
        click.echo()


COMMANDS = [train, score]
