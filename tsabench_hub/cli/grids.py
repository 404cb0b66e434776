"""Commands that ask one question of one grid."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import FILE, json_option, print_json, print_table, workers_option
from tsabench_hub.cli.grid_options import (
    contingency_options,
    criteria_options,
    fault_options,
    grid_argument,
    list_options,
    plot_option,
    trip_options,
)
from tsabench_hub.support.errors import examples
from tsabench_hub.support.files import check_outputs
from tsabench_hub.support.markup import printable

_WORST_SHOWN = 10
_CCT_SENTENCES = {
    "ok": "The critical clearing time is {:.3f} s.",
    "zero": "The critical clearing time is zero: it is unstable however fast it is cleared.",
    "above_cap": "The critical clearing time is above the cap of 1 s.",
    "failed": "A run failed numerically, so the critical clearing time is not known.",
}


@click.command()
@grid_argument
@contingency_options
@click.option("--clear", "clear_s", type=float, metavar="S", help="When the fault is cleared.")
@list_options
@criteria_options
@click.option(
    "--out", type=FILE, metavar="FILE", help="A CSV of the trajectory, or of the list's outcomes."
)
@plot_option
@workers_option
@json_option
def simulate(grid: Any, plot: Path | None, out: Path | None, as_json: bool, **event: Any) -> None:
    """Simulate a contingency, or a list of them.

    GRID is a built-in name (ieee39, kundur, smib, wscc9), or a PSS/E .raw file with --dyr. A fault
    starts at t = 0. Trips and steps happen when it clears, or at once if there is no fault.
    """
    from tsabench_hub.dynamics.analysis import verdicts

    _check_files(grid, event["contingencies"], out, plot)
    found = tsa.simulate(grid, **event)
    if isinstance(found, list):
        _report_list(found, "status", out, as_json, _RUN_TITLES, _run_cells)
        return
    if plot:
        from tsabench_hub.dynamics.analysis.plots import plot_runs

        plot_runs(plot, [found], event["criteria"])
    if out:
        from tsabench_hub.userdata.writer import write_csv

        write_csv(out, found.trajectory)
    if as_json:
        _print_json(found)
        return
    lowest_pu = found.final_min_voltage_pu
    lines = [
        f"Rotor angles: {verdicts.angle_verdict(found)}",
        f"Frequency: {verdicts.frequency_verdict(found)}",
        f"Voltage: {verdicts.voltage_verdict(found)}",
        verdicts.ride_through_verdict(found),
        f"The lowest bus voltage in the last second is {lowest_pu:.3f} pu" if lowest_pu else "",
    ]
    click.echo("\n".join(f"{line}." for line in lines if line))
    _print_assumptions([found], found.cut_off)


@click.command()
@grid_argument
@contingency_options
@list_options
@click.option("--out", type=FILE, metavar="FILE", help="A CSV of the results.")
@plot_option
@workers_option
@json_option
def cct(grid: Any, plot: Path | None, out: Path | None, as_json: bool, **event: Any) -> None:
    """Find the critical clearing time of a fault, or of a list.

    GRID is a built-in name, or a PSS/E .raw file with --dyr. The plot shows a run on each side.
    """
    _check_files(grid, event["contingencies"], out, plot)
    found = tsa.critical_clearing_time(grid, **event)
    if isinstance(found, list):
        _report_list(found, "cct_status", out, as_json, ["Contingency", "CCT, s"], _cct_cells)
        return
    if plot:
        from tsabench_hub.dynamics.analysis.cct_search import bracket_s
        from tsabench_hub.dynamics.analysis.plots import plot_runs

        cct_s = found.cct_s or 0.0
        times = bracket_s(cct_s, grid.frequency_hz) if found.cct_status == "ok" else [cct_s]
        plot_runs(plot, [tsa.simulate(grid, clear_s=t, **event) for t in times], tsa.Criteria())
    if out:
        _write_table(out, [found])
    if as_json:
        _print_json(found)
        return
    click.echo(_CCT_SENTENCES[found.cct_status].format(found.cct_s))
    _print_assumptions([found], found.cut_off)


@click.command()
@grid_argument
@list_options
@click.option(
    "--clear",
    "clear_s",
    default=0.1,
    metavar="S",
    show_default=True,
    help="The clearing time at which the criteria are judged, for faults that give none.",
)
@fault_options
@criteria_options
@click.option(
    "--out",
    type=FILE,
    default="screening",
    metavar="DIR",
    show_default=True,
    help="Where to write the CSV file and the HTML report.",
)
@workers_option
@json_option
def screen(grid: Any, out: Path, as_json: bool, **options: Any) -> None:
    """Rank a grid's contingencies by CCT, and write a report.

    GRID is a built-in name, or a PSS/E .raw file with --dyr. Without a list, the contingencies are
    a fault at each end of every line with that line opened, and the loss of each unit.
    """
    from tsabench_hub.dynamics.analysis.report import PAGE, TABLE

    found = tsa.screen(grid, out=out, **options)
    if as_json:
        _print_json(found)
        return
    rows = [
        [_name(row.run), examples(row.critical_at_cct), _cct(row), *_verdict_cells(row.run)]
        for row in found[:_WORST_SHOWN]
    ]
    titles = [
        "Contingency",
        "Critical at the CCT",
        "CCT, s",
        "Rotor angles",
        "Frequency",
        "Voltage",
    ]
    print_table([titles, *rows], f"The worst {len(rows)} of {len(found):,}", text_columns=2)
    runs = [row.run for row in found]
    times = {run.contingency.clear_s for run in runs} - {None}
    cleared = f"after {times.pop():g} s" if len(times) == 1 else "at their own times"
    click.echo(f"With faults cleared {cleared}: {_counts([run.status for run in runs])}.")
    _print_assumptions(runs)
    click.echo(f"Wrote {out / TABLE} and {out / PAGE}")


@click.command()
@grid_argument
@trip_options
@click.option(
    "--stabiliser-gain", default=1.0, metavar="X", help="Multiply every stabiliser's gain."
)
@plot_option
@json_option
def modes(grid: Any, plot: Path | None, as_json: bool, **case: Any) -> None:
    """List the oscillation modes, before or after a trip.

    GRID is a built-in name, or a PSS/E .raw file with --dyr.
    """
    check_outputs([plot], [grid.raw, grid.dyr])
    found = tsa.find_modes(grid, **case)
    if plot:
        from tsabench_hub.dynamics.analysis.plots import plot_modes

        plot_modes(plot, found)
    if as_json:
        print_json(found)
        return
    if not found:
        click.echo("No mode grows, and none from 0.1 to 3 Hz has under 50% damping.")
        return
    rows = [
        [
            mode.swing,
            f"{mode.frequency_hz:.3f}",
            f"{100 * mode.damping_ratio + 1e-7:.2f}",
            f"{mode.rotor_share:.2f}",
        ]
        for mode in found
    ]
    print_table([["Machines", "Frequency, Hz", "Damping, %", "Rotor share"], *rows])


def _check_files(grid: Any, listed: Path | None, out: Path | None, plot: Path | None) -> None:
    if plot and listed:
        raise tsa.TsabenchError("--plot draws one run, so it cannot go with --contingencies.")
    if out and out.suffix.lower() != ".csv":
        raise tsa.TsabenchError(f"{out}: --out writes CSV, so its name must end in .csv.")
    check_outputs([out, plot], [grid.raw, grid.dyr, listed])


def _print_json(found: Any) -> None:
    from tsabench_hub.dynamics.analysis.records import summary

    print_json(list(map(summary, found)) if isinstance(found, list) else summary(found))


def _write_table(out: Path, found: list[Any]) -> None:
    from tsabench_hub.dynamics.analysis.records import table_of
    from tsabench_hub.userdata.writer import write_csv

    write_csv(out, table_of(found))


def _report_list(
    found: list[Any], status: str, out: Path | None, as_json: bool, titles: list[str], cells: Any
) -> None:
    """A list that is written to a file is only counted on the terminal."""
    if out:
        _write_table(out, found)
    if as_json:
        _print_json(found)
        return
    if not out:
        print_table([titles, *map(cells, found)])
    click.echo(f"Of {len(found):,}: {_counts([getattr(each, status) for each in found])}.")
    _print_assumptions(found)
    if out:
        click.echo(f"Wrote {out}")


def _print_assumptions(found: Sequence[Any], cut_off: str | None = None) -> None:
    if cut_off:
        click.echo(printable(cut_off))
    elif cutting := [each.cut_off for each in found if each.cut_off]:
        click.echo(
            f"{len(cutting):,} disconnect a part of the grid. The column cut_off says which."
        )
    if any(each.contingency.fault_type not in (None, "3PH") for each in found):
        click.echo(
            "Raw files hold no sequence data, so an unbalanced fault takes the Thevenin impedance "
            "at the fault as Z2, and --z0-ratio times that (1 by default) as Z0."
        )


def _counts(statuses: list[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).most_common())


def _name(found: Any) -> str:
    case = found.contingency
    return f"{case.name}: {case}" if case.name else str(case)


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _cct(found: Any) -> str:
    return f"{found.cct_s:.3f}" if found.cct_status == "ok" else found.cct_status


def _cct_cells(found: Any) -> list[str]:
    return [_name(found), _cct(found)]


def _verdict_cells(run: Any) -> list[str]:
    words = {True: "secure", False: "insecure", None: "-"}
    return [run.status, words[run.frequency_secure], words[run.voltage_secure]]


_RUN_TITLES = (
    "Contingency|Cleared, s|Rotor angles|Frequency|Voltage|Largest spread, deg|Critical machines"
).split("|")


def _run_cells(run: Any) -> list[str]:
    spread, critical = _shown(run.max_angle_spread_deg, ".1f"), examples(run.critical_machines)
    return [
        _name(run),
        _shown(run.contingency.clear_s, "g"),
        *_verdict_cells(run),
        spread,
        critical,
    ]


COMMANDS = [simulate, cct, screen, modes]
