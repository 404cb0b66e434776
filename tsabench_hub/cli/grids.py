"""Commands that ask one question of one grid."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import (
    FILE,
    Command,
    json_option,
    print_json,
    print_table,
    stacked,
    workers_option,
)

_MODELLING = ("dyr", "omit", "as_load", "stabiliser", "constant_current", "constant_power")


def grid_argument(command: Command) -> Command:
    """GRID and how it is modelled, which reach the command as one loaded `grid`."""

    @functools.wraps(command)
    def loading(grid: str, **options: Any) -> None:
        command(tsa.load_grid(grid, **{key: options.pop(key) for key in _MODELLING}), **options)

    return stacked(
        click.argument("grid"),
        click.option("--dyr", type=FILE, metavar="FILE", help="The dynamic models of a .raw GRID."),
        click.option("--omit", multiple=True, metavar="MODEL", help="Leave a controller out."),
        click.option(
            "--as-load",
            multiple=True,
            metavar="MODEL|BUS:ID|NONE",
            help="Treat generators as negative load.",
        ),
        click.option("--stabiliser", metavar="'MODEL VALUES'", help="Add it where there is none."),
        click.option("--constant-current", default=0.0, metavar="SHARE", help="Of each load."),
        click.option("--constant-power", default=0.0, metavar="SHARE", help="Of each load."),
    )(loading)


_question_options = stacked(
    click.option("--trip", metavar="FROM-TO[-CKT]", help="The branch that opens."),
    click.option(
        "--plot",
        type=FILE,
        metavar="FILE",
        is_flag=False,
        flag_value="plot.png",
        help="Draw a picture.",
    ),
    json_option,
)
_fault_options = stacked(
    click.option("--trip-generator", metavar="BUS[:ID]", help="The generator that trips."),
    click.option(
        "--fault-x",
        "fault_x_pu",
        default=0.001,
        metavar="PU",
        show_default=True,
        help="The fault's reactance.",
    ),
    click.option(
        "--horizon",
        "horizon_s",
        default=10.0,
        metavar="S",
        show_default=True,
        help="How long to simulate.",
    ),
)


def _summary(run: Any) -> dict[str, Any]:
    fields = {
        f.name: getattr(run, f.name) for f in dataclasses.fields(run) if f.name != "trajectory"
    }
    return fields | vars(fields.pop("contingency"))


@click.command()
@grid_argument
@_question_options
@click.option("--fault-bus", type=int, metavar="N", help="The bus of a three-phase fault.")
@click.option("--clear", "clear_s", type=float, metavar="S", help="When the fault is cleared.")
@_fault_options
@click.option(
    "--contingencies", type=FILE, metavar="FILE", help="A table: fault_bus, clear_s, trip."
)
@click.option(
    "--out", type=FILE, metavar="FILE", help="A CSV of the trajectory, or of the list's outcomes."
)
@workers_option
def simulate(grid: Any, plot: Path | None, out: Path | None, as_json: bool, **event: Any) -> None:
    """Simulate a contingency, or a list of them.

    GRID is a built-in name (ieee39, kundur, smib, wscc9), or a PSS/E .raw file with --dyr. The
    event starts at t = 0, and trips happen when the fault clears.
    """
    if plot and event["contingencies"]:
        raise tsa.TsabenchError("--plot draws one run, so it cannot go with --contingencies.")
    if out and out.suffix.lower() != ".csv":
        raise tsa.TsabenchError(f"{out}: --out writes CSV, so its name must end in .csv.")
    if out and event["contingencies"] and out.resolve() == event["contingencies"].resolve():
        raise tsa.TsabenchError(f"{out}: --out would write over the list of contingencies.")
    found = tsa.simulate(grid, **event)
    runs = found if isinstance(found, list) else [found]
    summaries = [_summary(run) for run in runs]
    if plot:
        from tsabench_hub.dynamics.analysis.plots import plot_runs

        plot_runs(plot, runs)
    if out:
        from tsabench_hub.userdata.writer import write_csv

        outcomes = {key: [summary[key] for summary in summaries] for key in summaries[0]}
        write_csv(out, runs[0].trajectory or outcomes)
    if as_json:
        print_json(summaries if isinstance(found, list) else summaries[0])
        return

    def shown(value: object, form: str = "") -> str:
        return "-" if value is None else format(value, form)

    header = [
        "Status",
        "Fault bus",
        "Cleared, s",
        "Trip",
        "Largest spread, deg",
        "Lost, s from clearing",
        "Lowest final voltage, pu",
    ]
    rows = [
        [
            run.status,
            shown(run.contingency.fault_bus),
            shown(run.contingency.clear_s, "g"),
            " ".join(filter(None, (run.contingency.trip, run.contingency.trip_generator))) or "-",
            shown(run.max_angle_spread_deg, ".1f"),
            shown(run.time_to_instability_s, ".3f"),
            shown(run.final_min_voltage_pu, ".3f"),
        ]
        for run in runs
    ]
    print_table([header, *rows])
    if any(run.status == "failed" for run in runs):
        click.echo(
            "A failed run lost its numerical solution. With inverters or loads that hold their "
            "power, that is usually a collapse of voltage."
        )


@click.command()
@grid_argument
@_question_options
@click.option("--fault-bus", type=int, metavar="N", required=True, help="The bus of the fault.")
@_fault_options
def cct(grid: Any, plot: Path | None, as_json: bool, **event: Any) -> None:
    """Find a fault's critical clearing time.

    GRID is a built-in name, or a PSS/E .raw file with --dyr. The plot shows a run on each side.
    """
    found = tsa.critical_clearing_time(grid, **event)
    if plot:
        from tsabench_hub.dynamics.analysis.plots import plot_runs

        sides = (-0.001, 0.001) if found.cct_status == "ok" else (0,)
        times = [max((found.cct_s or 0) + side, 0) for side in sides]
        plot_runs(plot, [tsa.simulate(grid, clear_s=time, **event) for time in times])
    if as_json:
        print_json(found)
        return
    messages = {
        "ok": f"The critical clearing time is {found.cct_s or 0:.3f} s.",
        "zero": "The critical clearing time is zero: it is unstable however fast it is cleared.",
        "above_cap": "The critical clearing time is above the cap of 1 s.",
        "failed": "A run failed numerically, so the critical clearing time is not known.",
    }
    click.echo(messages[found.cct_status])


@click.command()
@grid_argument
@_question_options
@click.option(
    "--stabiliser-gain", default=1.0, metavar="X", help="Multiply every stabiliser's gain."
)
def modes(grid: Any, plot: Path | None, as_json: bool, **case: Any) -> None:
    """List the oscillation modes, before or after a trip.

    GRID is a built-in name, or a PSS/E .raw file with --dyr.
    """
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


COMMANDS = [simulate, cct, modes]
