"""Commands that check, compare, release and publish versions."""

import sys
from pathlib import Path
from typing import Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import FILE, json_option, print_json, print_table, store_option


@click.command()
@click.argument("dataset", metavar="NAME[@VERSION]|FOLDER")
@click.option(
    "--rows",
    type=click.IntRange(0),
    metavar="N",
    default=200,
    show_default=True,
    help="Rows to run again.",
)
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Chooses those rows. [default: random]"
)
@click.option(
    "--recipe", type=FILE, metavar="FILE", help="Leads to the grid, for a dataset built elsewhere."
)
@store_option
@json_option
def verify(dataset: str, as_json: bool, **options: Any) -> None:
    """Check a stored version's files and physics.

    Exits with 1 if a check fails.
    """
    report = tsa.verify(dataset, **options)
    if as_json:
        print_json(report)
    else:
        click.echo(f"{report.dataset} {report.version} (seed {report.seed})")
        for check in report.checks:
            click.echo(f"  {check.name:8} {check.status:8} {check.detail}")
    sys.exit(0 if report.ok else 1)


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@store_option
@json_option
def diff(first: str, second: str, store: Path | None, as_json: bool) -> None:
    """Say what changed between two versions.

    Each is NAME, NAME@VERSION or a folder.
    """
    from tsabench_hub.registry.release import difference

    found = difference.diff(first, second, store=store)
    if as_json:
        print_json(found)
        return
    verdict = f"a {found.part} change" if found.part else "no change"
    click.echo(f"{found.before} to {found.after}: {verdict}\n")
    if found.recipe:
        keys = [
            [key, *("-" if v is None else v for v in values)]
            for key, values in found.recipe.items()
        ]
        print_table([["Recipe key", "Before", "After"], *keys], text_columns=3)
    rows = [
        [
            split,
            f"{c.rows_before:,}",
            f"{c.rows_after:,}",
            ", ".join(f"{n} ({k:,})" for n, k in c.changed.items()) or "-",
        ]
        for split, c in found.splits.items()
    ]
    print_table(
        [["Split", "Rows before", "Rows after", "Changed in rows that both have"], *rows],
        text_columns=4,
    )
    for word, names in (("Added", found.added), ("Removed", found.removed)):
        if names:
            click.echo(f"{word}: {', '.join(names)}")


@click.command()
@click.argument("dataset", metavar="NAME|RECIPE.toml")
@store_option
@json_option
def release(dataset: str, store: Path | None, as_json: bool) -> None:
    """Freeze a draft, and write its manifest beside its recipe."""
    from tsabench_hub.registry.build import builder

    path = builder.release(dataset, store=store)
    if as_json:
        print_json({"manifest": path})
    else:
        click.echo(f"Released. Commit {path} with the recipe: this version can no longer change.")


@click.command()
@click.argument("dataset", metavar="NAME[@VERSION]")
@click.option("--repo", metavar="OWNER/NAME", help="[default: $TSABENCH_NAMESPACE/NAME]")
@click.option("--public", is_flag=True, help="Let anyone read it. The recipe needs a licence.")
@click.option("--dry-run", is_flag=True, help="Check and report, but change nothing.")
@store_option
@json_option
def publish(dataset: str, as_json: bool, **options: Any) -> None:
    """Push a stored version to the Hugging Face Hub."""
    done = tsa.publish(dataset, **options)
    if as_json:
        print_json(done)
        return
    access = "private" if done.private else "public"
    click.echo(
        f"{done.status.capitalize()}: {done.repo} at {done.tag} ({access}), "
        f"{done.files} files, {done.bytes / 1e6:,.1f} MB."
    )
    if done.private and options["public"]:
        click.echo("The repository was private and stays so. Open it in its settings on the Hub.")


COMMANDS = [verify, diff, release, publish]
