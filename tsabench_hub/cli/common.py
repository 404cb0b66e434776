"""Options and output that all commands share."""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from tsabench_hub.support.markup import printable

Command = Callable[..., Any]
FILE = click.Path(path_type=Path)
_MOST_ROWS_LAID_OUT = 200  # Rich takes nearly a millisecond a row.


def _remember_store(context: click.Context, _: click.Parameter, value: Path | None) -> Path | None:
    return value or context.find_root().params.get("store")


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
store_option = click.option(
    "--store",
    type=FILE,
    metavar="DIR",
    callback=_remember_store,
    help="Where datasets are kept. [default: $TSABENCH_STORE, or your data folder]",
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), metavar="N", help="Cores to use. [default: all]"
)
device_option = click.option(
    "--device",
    default="auto",
    show_default=True,
    help="Where to train: cpu, cuda or mps. auto takes a GPU if there is one.",
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N")


def stacked(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, in the order in which help lists them."""
    return lambda command: functools.reduce(lambda c, option: option(c), options[::-1], command)


def dataset_options(command: Command) -> Command:
    """--dataset, --config and --store."""
    dataset = click.option("--dataset", required=True, metavar="NAME", help="NAME or NAME@VERSION.")
    config = click.option("--config", metavar="C", help="[default: the dataset's first]")
    return dataset(config(store_option(command)))


def print_json(value: Any) -> None:
    """Print dataclasses, paths and plain data."""

    def plain(other: Any) -> Any:
        return dataclasses.asdict(other) if dataclasses.is_dataclass(other) else str(other)  # type: ignore[arg-type]

    click.echo(json.dumps(value, default=plain, allow_nan=False))


def print_table(rows: Sequence[Sequence[object]], title: str = "", text_columns: int = 1) -> None:
    """Print a table, header first. The first `text_columns` are set left, the others right."""
    if len(rows) > _MOST_ROWS_LAID_OUT:
        _print_plainly(rows, title, text_columns)
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for k, heading in enumerate(rows[0]):
        table.add_column(
            str(heading), justify="left" if k < text_columns else "right", overflow="fold"
        )
    for row in rows[1:]:
        table.add_row(*(printable(str(cell)) for cell in row))
    if title:
        console.print(printable(title), style="bold")
    console.print(table)
    console.print()


def _print_plainly(rows: Sequence[Sequence[object]], title: str, text_columns: int) -> None:
    columns = []
    for k, column in enumerate(zip(*rows, strict=True)):
        cells = list(map(functools.cache(printable), map(str, column)))
        align, width = str.ljust if k < text_columns else str.rjust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    lines = map("   ".join, zip(*columns, strict=True))
    click.echo("\n".join([printable(title)] * bool(title) + [*lines, ""]))
