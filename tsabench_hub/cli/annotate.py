"""The command that gives SSI for a user's own table."""

from pathlib import Path
from typing import Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import (
    FILE,
    json_option,
    print_json,
    print_table,
    seed_option,
    workers_option,
)
from tsabench_hub.support.files import check_outputs
from tsabench_hub.support.ownership import check_own

_SHOWN = 10


@click.command()
@click.argument("file", metavar="TABLE", type=FILE)
@click.option("--label", required=True, metavar="COLUMN", help="The column of the two classes.")
@click.option(
    "--unstable", metavar="VALUE", help="Its value for unstable rows, if that is unclear."
)
@click.option("--use", multiple=True, metavar="COLUMN", help="Use a column that would be left out.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out.")
@click.option("--network", type=click.Choice(["mlp", "cnn", "lstm"]), default="mlp")
@click.option("--out", type=FILE, metavar="FILE", help="CSV or Parquet. [default: TABLE_ssi]")
@click.option(
    "--keep",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    help="Also write a pruned copy with this share of the rows.",
)
@seed_option
@workers_option
@json_option
def annotate(
    file: Path, label: str, out: Path | None, keep: float | None, as_json: bool, **options: Any
) -> None:
    """Add SSI and stability scores to your own table.

    TABLE is CSV, a workbook or Parquet, with a row for each sample.
    The rows most likely mislabelled are listed.
    """
    import numpy as np

    from tsabench_hub.userdata import annotations
    from tsabench_hub.userdata.reader import read_table
    from tsabench_hub.userdata.table import column_key

    table = read_table(file, [column_key(label)], alike=True)
    path = out or file.with_name(f"{file.stem}_ssi.{'parquet' if table.lines is None else 'csv'}")
    pruned = path.with_stem(f"{path.stem}_pruned") if keep else None
    check_outputs([path, pruned], [file])
    for unnamed in filter(None, (None if out else path, pruned)):
        check_own(
            unnamed,
            lambda old: annotations.is_annotation_of(old, table, pruned=old == pruned),
            "give another name with --out. An output counts only if it is unedited, and holds "
            f"the cells that {file} has now",
        )
    annotations.check_writable(path, table)
    columns = annotations.annotations_for(table)
    found = tsa.sample_significance(table, label, **options)
    every, rows = np.arange(len(table)), annotations.source_rows(table)
    added = (
        rows,
        found.ssi,
        found.ssi_early,
        found.stability_score,
        np.isin(every, found.suspects),
    )
    marked = annotations.write_annotated(path, table, added, every)
    if pruned and keep:
        annotations.write_annotated(pruned, table, added, found.kept(keep, options["seed"]))
    labels = table.text(table.key(label))
    summary = {
        "path": path,
        "pruned": pruned,
        "rows": len(table),
        "unstable_value": found.unstable_value,
        "unstable_rows": int(found.labels.sum()),
        "inputs": found.used,
        "left_out": found.left_out,
        "outliers": rows[found.outliers].tolist(),
        "added_columns": columns.titles,
        "replaced_columns": columns.replaced,
        "formulas_marked": marked,
        "misjudged_rows": len(found.misjudged),
        "suspects": [
            {
                "source_row": int(rows[k]),
                "label": labels[k].as_py(),
                "ssi_early": found.ssi_early[k],
            }
            for k in found.suspects.tolist()
        ],
    }
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary, "Row" if table.lines is None else "Line")


def _print_summary(summary: dict[str, Any], place: str) -> None:
    if suspects := summary["suspects"]:
        worst = [[s["source_row"], s["label"], f"{s['ssi_early']:.3f}"] for s in suspects[:_SHOWN]]
        header = [place, "Label", "Early SSI"]
        print_table([header, *worst], "Most likely mislabelled", text_columns=2)
    click.echo(
        f"{len(suspects):,} of {summary['rows']:,} rows are wrongly labelled or lie at the "
        f"boundary. After training, the probes misjudge {summary['misjudged_rows']:,} rows."
    )
    paths = " and ".join(str(summary[key]) for key in ("path", "pruned") if summary[key])
    click.echo(f"Wrote {paths}, with the new columns {', '.join(summary['added_columns'])}.")
    if summary["replaced_columns"]:
        click.echo(f"They replace an earlier annotation: {', '.join(summary['replaced_columns'])}.")
    if marked := summary["formulas_marked"]:
        click.echo(f"{marked:,} cells now start with ', so that no spreadsheet runs them.")
