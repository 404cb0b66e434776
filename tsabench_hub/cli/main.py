"""The `tsabench` command."""

import gc
import sys
from pathlib import Path
from typing import Any

import click

import tsabench_hub
from tsabench_hub.cli import boards, datasets, grids, models, versions
from tsabench_hub.cli.annotate import annotate
from tsabench_hub.cli.augment import augment
from tsabench_hub.cli.common import FILE
from tsabench_hub.cli.demo import demo
from tsabench_hub.cli.init import init
from tsabench_hub.cli.study import study
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.interruption import interruptible

_OBJECTS_A_COLLECTION = 50_000
_SECTIONS = {
    "Start here": [demo],
    "Datasets": datasets.COMMANDS,
    "Versions": versions.COMMANDS,
    "Models": models.COMMANDS,
    "The leaderboard": boards.COMMANDS,
    "Your own grid and data": [init, *grids.COMMANDS, annotate, augment],
    "The papers": [study],
}


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Imports make many objects and no garbage, and the system frees the memory at the end.
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        try:
            with interruptible():
                return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (TsabenchError, OSError) as error:
            shown = "".join(c if c.isprintable() or c == "\n" else "?" for c in str(error))
            click.echo(f"Error: {shown}", err=True)
            sys.exit(2)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Click keeps only the last of a repeated option, which would drop a trip unnoticed."""
        name, command, rest = super().resolve_command(ctx, args)
        given = [word.partition("=")[0] for word in rest if word.startswith("--")]
        for option in command.params if command else ():
            if not option.multiple and given.count(option.opts[0]) > 1:
                raise TsabenchError(f"{option.opts[0]} can be given only once.")
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:11}", c.get_short_help_str(66)) for c in commands])


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(tsabench_hub.__version__, prog_name="tsabench")
@click.option("--store", type=FILE, metavar="DIR", help="Where datasets are kept.")
def main(store: Path | None) -> None:
    """Datasets, a simulator and a leaderboard for learned power-system stability assessment."""
