"""The command that gives SSI for a user's own table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from tsabench_hub.learning.significance import Significance
    from tsabench_hub.userdata.table import Table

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

    TABLE is CSV or Parquet, a row a sample. The rows most likely mislabelled are listed.
    """
    from tsabench_hub.userdata.reader import read_table
    from tsabench_hub.userdata.table import column_key
    from tsabench_hub.userdata.writer import check_writable, write_table

    table = read_table(file, [column_key(label)])
    out = out or file.with_name(f"{file.stem}_ssi.{'parquet' if table.lines is None else 'csv'}")
    pruned = out.with_stem(f"{out.stem}_pruned") if keep else None
    if file.resolve() in (out.resolve(), pruned and pruned.resolve()):
        raise tsa.TsabenchError(f"{out}: --out would write over the table itself.")
    check_writable(out, table)
    found = tsa.sample_significance(table, label, **options)
    annotated = _annotated(table, found)
    write_table(out, annotated)
    if pruned and keep:
        write_table(pruned, annotated.take(found.kept(keep, options["seed"])))
    labels, rows = table.text(column_key(label)), annotated["source_row"]
    suspects = [
        {"source_row": rows[k].as_py(), "label": labels[k].as_py(), "ssi_early": found.ssi_early[k]}
        for k in found.suspects.tolist()
    ]
    if as_json:
        paths = {"path": out, "pruned": pruned}
        print_json({**paths, "rows": len(table), "left_out": found.left_out, "suspects": suspects})
        return
    if suspects:
        worst = [[s["source_row"], s["label"], f"{s['ssi_early']:.3f}"] for s in suspects[:_SHOWN]]
        header = ["Row" if table.lines is None else "Line", "Label", "Early SSI"]
        print_table([header, *worst], "Most likely mislabelled", text_columns=2)
    click.echo(
        f"The probes misjudge {len(suspects):,} of {len(table):,} rows: those are wrongly "
        "labelled, or lie at the boundary."
    )
    click.echo(f"Wrote {out}" + (f" and {pruned}" if pruned else ""))


def _annotated(table: "Table", found: "Significance") -> Any:
    import numpy as np
    import pyarrow as pa

    from tsabench_hub.learning.labelled import ANNOTATIONS

    positions = np.arange(len(table))
    rows = positions + 1 if table.lines is None else table.lines
    doubted = np.isin(positions, found.suspects)
    added = (rows, found.ssi, found.ssi_early, found.stability_score, doubted)
    own = {table.titles[key]: table.typed(key) for key in table.columns if key not in ANNOTATIONS}
    index = {} if table.sheet.titles[0].strip() else {"": table.sheet.columns[0]}
    return pa.table(
        index | own | dict(zip(ANNOTATIONS, added, strict=True)), metadata=table.sheet.metadata
    )
