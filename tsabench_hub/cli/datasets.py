"""Commands that list, show and build datasets."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import (
    FILE,
    json_option,
    print_json,
    print_table,
    store_option,
    workers_option,
)


@click.command("list")
@store_option
@json_option
def list_datasets(store: Path | None, as_json: bool) -> None:
    """List the catalogue, and what the store holds."""
    entries = tsa.list_datasets(store=store)
    if as_json:
        print_json(entries)
        return
    rows = [
        [
            e.name,
            e.version,
            ", ".join(e.configs),
            ", ".join(e.stored_versions) or "-",
            f"{sum(e.splits.values()):,}",
        ]
        for e in entries
    ]
    print_table([["Dataset", "Version", "Configs", "Stored", "Rows"], *rows], text_columns=4)


@click.command()
@click.argument("name")
@click.option("--cite", is_flag=True, help="Print a BibTeX entry.")
@store_option
@json_option
def show(name: str, cite: bool, store: Path | None, as_json: bool) -> None:
    """Show a dataset's card, versions and size.

    NAME may be NAME@VERSION.
    """
    from tsabench_hub.registry.description import describe

    about = describe(name, store)
    if as_json:
        print_json({"bibtex": about.bibtex} if cite else dataclasses.asdict(about))
    elif cite:
        click.echo(about.bibtex)
    else:
        from rich.console import Console
        from rich.markdown import Markdown

        page = re.sub(r"(?s)\A---\n.*?\n---\n|## Figures\n.*?\n(?=## )", "", about.card)
        Console().print(Markdown(page))
        size = f", {about.bytes / 1e6:,.1f} MB" if about.bytes else ""
        state = "released" if about.released else "a draft"
        click.echo(f"\nVersion {about.version} is {state}{size}.")
        if about.card_version != about.version:
            click.echo(f"The card above is that of {about.card_version}.")
        click.echo(f"Released: {', '.join(about.released_versions) or 'none'}")
        click.echo(f"Stored: {', '.join(about.stored_versions) or 'none'}")
        if about.path:
            click.echo(f"Folder: {about.path}")
        else:
            click.echo(about.why_not_built or f"To build it: tsabench build {name}")


@click.command()
@click.argument("dataset", metavar="NAME[@VERSION]|RECIPE.toml")
@workers_option
@click.option("--scheduler", metavar="ADDRESS", help="Simulate on this Dask cluster.")
@click.option(
    "--grids",
    type=FILE,
    metavar="DIR",
    help="Take grid files from here, and do not download them. [default: $TSABENCH_GRIDS]",
)
@store_option
@json_option
def build(dataset: str, as_json: bool, **options: Any) -> None:
    """Generate a dataset into the store.

    A build that was stopped resumes when it is run again. A version with damaged files is built
    again.
    """
    from tsabench_hub.registry.locator import open_folder

    path = tsa.build(dataset, **options)
    manifest = open_folder(path).manifest
    if as_json:
        fields = {"name", "version", "digest", "step_s", "splits"}
        print_json({"path": path, **manifest.model_dump(include=fields)})
        return
    rows = [
        [
            name,
            f"{split.rows:,}",
            f"{split.unstable / split.rows:.1%}",
            sum(split.rejected.values()),
        ]
        for name, split in manifest.splits.items()
    ]
    print_table([["Split", "Rows", "Unstable", "Resampled"], *rows], manifest.label)
    click.echo(f"Stored in {path}")


COMMANDS = [list_datasets, show, build]
