"""The command that augments a user's PMU records."""

import dataclasses
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tsabench_hub.cli.common import FILE, json_option, print_json
from tsabench_hub.support.errors import TsabenchError, examples, located
from tsabench_hub.support.files import check_outputs, write_text
from tsabench_hub.support.markup import printable
from tsabench_hub.support.ownership import check_own, marked

if TYPE_CHECKING:
    from tsabench_hub.signals.analysis import Analysis

_MOST_REASONS = 12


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
    help="An angle column, or a pattern such as 'Bus*'. Repeat it for more.",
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
    """Make VMD variants of PMU records, and find their modes.

    A record has a time column and one angle column for each channel.
    """
    from tsabench_hub.signals.analysis import LEAST_SIGNALS, analyse, compare_variants
    from tsabench_hub.userdata.pmu import read_pmu_record

    _check_folder(out, files)
    analyses = []
    for record in [read_pmu_record(file, **reading) for file in files]:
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


def _outputs(file: Path, out: Path) -> list[Path]:
    return [out / f"{file.stem}_vmd.{end}" for end in ("csv", "png", "json")]


def _check_folder(out: Path, files: tuple[Path, ...]) -> None:
    """Of what `out` holds, only an earlier run's outputs may be replaced."""

    def starts(*openings: bytes) -> Callable[[Path], bool]:
        def test(path: Path) -> bool:
            with path.open("rb") as file:
                return re.match(rb"\s*".join(openings), file.read(5000)) is not None

        return test

    if len({file.stem.casefold() for file in files}) < len(files):
        raise TsabenchError("Two records have the same file name, so their outputs would too.")
    from tsabench_hub.support.plotting import MARK

    summary = out / "summary.json"
    check_outputs([summary, *(path for file in files for path in _outputs(file, out))], files)
    opening = (rb"\{", rb'"file": ".*",', rb'"signals":')
    check_own(summary, starts(rb"\{", rb'"records": \[', *opening))
    for signals, plot, findings in (_outputs(file, out) for file in files):
        check_own(signals, starts(b'time_s,"?detrended:'))
        check_own(findings, starts(*opening))
        check_own(plot, marked(MARK))


def _write(analysis: "Analysis", out: Path) -> dict[str, Any]:
    import numpy as np

    from tsabench_hub.signals.plots import plot_analysis
    from tsabench_hub.userdata.writer import write_csv

    record = analysis.record
    columns = {"time_s": np.arange(record.angles.shape[1]) / record.rate_hz}
    for kind, signals in (("detrended", analysis.detrended), ("vmd", analysis.vmd)):
        columns |= {f"{kind}:{name}": x for name, x in zip(record.channels, signals, strict=True)}
    signals_path, plot_path, findings_path = _outputs(record.path, out)
    write_csv(signals_path, columns)
    plot_analysis(plot_path, analysis)
    modes = [dataclasses.asdict(mode) for mode in analysis.modes]
    findings = {
        "file": str(record.path),
        "signals": str(signals_path),
        "plot": str(plot_path),
        "channels": record.channels,
        "channels_chosen_by": record.chosen_by,
        "ignored_columns": list(record.left_out),
        "left_out": record.left_out,
        "time_columns": record.time_columns,
        "time_unit": record.time_unit,
        "repeated_rows": record.repeated_rows,
        "centred": analysis.centred,
        "frames": record.angles.shape[1],
        "rate_hz": record.rate_hz,
        "unit": record.unit,
        "filled": [dataclasses.asdict(gap) for gap in record.gaps],
        "correlation": analysis.correlation.tolist(),
        "dominant_mode": modes[0] if modes else None,
        "modes": modes,
    }
    write_text(findings_path, json.dumps(findings, indent=1) + "\n")
    return findings


def _describe(analysis: "Analysis") -> list[str]:
    record = analysis.record
    lines = [
        f"{record.path}: {record.angles.shape[1]:,} frames at {record.rate_hz:g} a second, "
        f"in {record.unit or 'the unit of the file'}",
        f"Time: {' and '.join(record.time_columns)}, as {record.time_unit}",
        f"Channels ({record.chosen_by}): {examples(record.channels, 8)}",
    ]
    for reason in list(dict.fromkeys(record.left_out.values()))[:_MOST_REASONS]:
        titles = [title for title, own in record.left_out.items() if own == reason]
        lines.append(f"Left out, since {reason}: {examples(titles, 8)}")
    if record.repeated_rows:
        lines.append(f"Rows dropped, since a later one has the same time: {record.repeated_rows:,}")
    if len(record.channels) > 1 and not analysis.centred:
        lines.append("The channels swing as one, so each loses its own line and not their mean")
    if record.gaps:
        gaps = [
            f"{gap.channel} at {gap.start_s:.2f} s ({gap.frames} frames)" for gap in record.gaps
        ]
        lines.append(f"Drop-outs filled: {len(gaps)}: {examples(gaps, 4)}")
    lines.append(f"Correlation with the VMD variant: at least {analysis.correlation.min():.3f}")
    for k, mode in enumerate(analysis.modes):
        damping = round(mode.damping_ratio, 3) + 0.0  # No negative zero.
        lines.append(
            f"{'Also' if k else 'Dominant mode'}: {mode.frequency_hz:.3f} Hz with {damping:.1%} "
            f"damping{' (sustained or growing)' if mode.undamped else ''}, amplitude "
            f"{mode.amplitude:.3g}, fitted from {mode.start_s:.1f} to {mode.end_s:.1f} s"
        )
    return lines if analysis.modes else [*lines, "Dominant mode: no clear oscillation was found"]
