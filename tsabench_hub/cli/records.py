"""Commands for a user's own measurements."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tsabench_hub.cli.common import FILE, json_option, print_json
from tsabench_hub.support.errors import TsabenchError, examples, located
from tsabench_hub.support.files import write_text
from tsabench_hub.support.markup import printable

if TYPE_CHECKING:
    from tsabench_hub.signals.analysis import Analysis


def _numbers(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    float_of: Any = click.FLOAT.convert
    return text and [float_of(part, parameter, context) for part in text.split(",")]


@click.command()
@click.argument("files", metavar="RECORDS.csv...", nargs=-1, required=True, type=FILE)
@click.option(
    "--out",
    type=FILE,
    metavar="DIR",
    default="augmented",
    show_default=True,
    help="Where to write.",
)
@click.option(
    "--unit",
    type=click.Choice(["degrees", "radians"], case_sensitive=False),
    help="[default: from the file]",
)
@click.option(
    "--channel",
    "channels",
    multiple=True,
    metavar="COLUMN",
    help="An angle column. Repeat it for each.",
)
@click.option("--time-column", metavar="COLUMN", help="[default: the one called time, or similar]")
@click.option(
    "--inertias",
    metavar="H,H,...",
    callback=_numbers,
    help="H x MVA of each channel. [default: equal]",
)
@json_option
def augment(
    files: tuple[Path, ...], out: Path, inertias: list[float] | None, as_json: bool, **reading: Any
) -> None:
    """Make VMD variants of PMU records, and find their mode.

    A record has a time column and one angle column for each channel.
    """
    from tsabench_hub.signals.analysis import LEAST_SIGNALS, analyse, compare_variants
    from tsabench_hub.signals.records import read_record

    if len({file.stem.casefold() for file in files}) < len(files):
        raise TsabenchError("Two records have the same file name, so their outputs would too.")
    analyses = []
    for record in [read_record(file, **reading) for file in files]:
        with located(record.path):
            analyses.append(analyse(record, inertias))
    test, signals = compare_variants(analyses)
    summary = {
        "records": [_write(analysis, out) for analysis in analyses],
        "mmd_signals": signals,
        "mmd": test and dataclasses.asdict(test),
    }
    write_text(out / "summary.json", json.dumps(summary, indent=1) + "\n")
    if as_json:
        print_json(summary)
        return
    for analysis in analyses:
        click.echo("\n  ".join(map(printable, _describe(analysis))))
    if test:
        verdicts = (
            f"{name} {'rejects' if no else 'does not reject'}" for name, no in test.rejected.items()
        )
        click.echo(f"MMD between {signals} signals and their variants: {test.mmd:.3f}.")
        click.echo(f"  One distribution? {'; '.join(verdicts)} (p = {test.p_value:.3f}).")
    else:
        click.echo(
            f"No MMD test: it needs {LEAST_SIGNALS} signals of 6.7 s, and there are {signals}."
        )
    click.echo(f"Wrote the signals, plots and summary.json to {out}")


def _write(analysis: "Analysis", out: Path) -> dict[str, Any]:
    import numpy as np

    from tsabench_hub.signals.plots import plot_analysis
    from tsabench_hub.userdata.writer import write_csv

    record = analysis.record
    columns = {"time_s": np.arange(record.angles.shape[1]) / record.rate_hz}
    for kind, signals in (("detrended", analysis.detrended), ("vmd", analysis.vmd)):
        columns |= {f"{kind}:{name}": x for name, x in zip(record.channels, signals, strict=True)}
    signals_path, plot_path = (out / f"{record.path.stem}_vmd.{end}" for end in ("csv", "png"))
    write_csv(signals_path, columns)
    plot_analysis(plot_path, analysis)
    findings = {
        "file": str(record.path),
        "signals": str(signals_path),
        "plot": str(plot_path),
        "channels": record.channels,
        "ignored_columns": record.ignored,
        "frames": record.angles.shape[1],
        "rate_hz": record.rate_hz,
        "unit": record.unit,
        "filled": [dataclasses.asdict(gap) for gap in record.gaps],
        "correlation": analysis.correlation.tolist(),
        "dominant_mode": analysis.mode and dataclasses.asdict(analysis.mode),
    }
    write_text(signals_path.with_suffix(".json"), json.dumps(findings, indent=1) + "\n")
    return findings


def _describe(analysis: "Analysis") -> list[str]:
    record, mode = analysis.record, analysis.mode
    lines = [
        f"{record.path}: {record.angles.shape[1]:,} frames at {record.rate_hz:g} a second, "
        f"in {record.unit or 'the unit of the file'}",
        f"Channels: {examples(record.channels, 8)}",
    ]
    if record.ignored:
        lines.append(f"Not taken as angles (see --channel): {examples(record.ignored, 8)}")
    if record.gaps:
        gaps = [
            f"{gap.channel} at {gap.start_s:.2f} s ({gap.frames} frames)" for gap in record.gaps
        ]
        lines.append(f"Drop-outs filled: {len(gaps)}: {examples(gaps, 4)}")
    lines.append(f"Correlation with the VMD variant: at least {analysis.correlation.min():.3f}")
    if mode is None:
        return [*lines, "Dominant mode: no clear ringdown was found"]
    return [
        *lines,
        f"Dominant mode: {mode.frequency_hz:.3f} Hz with {mode.damping_ratio:.1%} damping, "
        f"fitted from {mode.start_s:.1f} to {mode.end_s:.1f} s",
    ]


COMMANDS = [augment]
