"""The options that describe a grid, a contingency and the criteria."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import tsabench_hub as tsa
from tsabench_hub.cli.common import FILE, Command, stacked
from tsabench_hub.grid.modelling import Choices
from tsabench_hub.support.ownership import check_own, marked

_MODELLING = ("dyr", "accept_suggestions", *Choices.__annotations__)


def _shares(_context: object, _option: object, text: str | None) -> float | list[float] | None:
    if text is None:
        return None
    shares = [click.FLOAT(part) for part in text.split(",")]
    return shares[0] if len(shares) == 1 else shares


def _names(flag: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(flag, multiple=True, metavar=metavar, help=text)


grid_options = stacked(
    click.argument("grid"),
    click.option("--dyr", type=FILE, metavar="FILE", help="The dynamic models of a .raw GRID."),
    click.option(
        "--accept-suggestions",
        is_flag=True,
        help="Make the suggested choice for everything that cannot be simulated, and print each.",
    ),
    _names("--omit", "MODEL", "Leave a controller out."),
    _names("--widen", "MODEL", "Widen a controller's limits to its starting values."),
    _names("--as-load", "MODEL|BUS:ID|NONE", "Treat generators as negative load."),
    _names("--rebase", "BUS:ID", "Raise a generator's MBASE to its stored output."),
    _names("--accept", "NAME", "Accept the stand-in for a raw file's devices, such as dc-lines."),
    click.option("--stabiliser", metavar="'MODEL VALUES'", help="Add it where there is none."),
    *(
        click.option(
            f"--constant-{held}",
            callback=_shares,
            metavar="P[,Q]",
            help=f"Fraction of each load modelled as constant {held} (0 to 1). "
            "One number covers both P and Q.",
        )
        for held in ("current", "power")
    ),
    click.option(
        "--motors",
        type=float,
        metavar="FRACTION",
        help="Fraction of each load's P modelled as induction motors (0 to 1).",
    ),
)


def grid_argument(command: Command) -> Command:
    """GRID and how it is modelled, which reach the command as one loaded `grid`."""

    @functools.wraps(command)
    def loading(grid: str, **options: Any) -> None:
        command(tsa.load_grid(grid, **{key: options.pop(key) for key in _MODELLING}), **options)

    return grid_options(loading)


def _seconds(flag: str, text: str) -> Callable[[Command], Command]:
    return click.option(flag, f"{flag[2:].replace('-', '_')}_s", type=float, metavar="S", help=text)


def _several(flag: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(flag, multiple=True, metavar=metavar, help=f"{text} Repeat it for several.")


trip_options = stacked(
    _several("--trip", "FROM-TO[-CKT]", "A branch that opens."),
    _several("--trip-generator", "BUS[:ID]", "A generator that trips."),
)
fault_options = stacked(
    click.option(
        "--fault-type",
        metavar="3PH|LLG|LL|SLG",
        help="Unbalanced faults take the Thevenin impedance as Z2. [default: 3PH]",
    ),
    click.option(
        "--fault-x",
        "fault_x_pu",
        type=float,
        metavar="PU",
        help="The fault's reactance in each faulted phase. [default: 0.001 for 3PH, otherwise 0]",
    ),
    click.option(
        "--z0-ratio", type=float, metavar="K", help="Z0 as a multiple of Z2. [default: 1]"
    ),
)
contingency_options = stacked(
    click.option("--fault-bus", type=int, metavar="N", help="The faulted bus."),
    click.option("--fault-branch", metavar="FROM-TO[-CKT]", help="The faulted line."),
    click.option(
        "--fault-position",
        type=float,
        metavar="FRACTION",
        help="How far along that line from FROM (0 to 1). [default: 0.5]",
    ),
    fault_options,
    trip_options,
    click.option(
        "--with-transformer",
        is_flag=True,
        default=None,
        help="Also open the step-up transformer of each tripped generator.",
    ),
    _seconds("--breaker-failure", "The breakers at the faulted bus, or at FROM, open this late."),
    _several("--backup-trip", "FROM-TO[-CKT]", "A branch that backup protection then opens."),
    _seconds("--reclose", "Close the tripped branches this long after clearing."),
    _seconds("--reclose-fault", "Reclose onto the fault, and open for good after this long."),
    _several("--load-step", "BUS=AMOUNT", "A change of load, such as 8=10%, 8=-50MW or all=5%."),
    _several("--voltage-step", "BUS[:ID]=PU", "A change of a unit's voltage set-point."),
    _several("--power-step", "BUS[:ID]=PU", "A change of its power set-point, on its own base."),
)
list_options = stacked(
    click.option(
        "--contingencies",
        type=FILE,
        metavar="FILE",
        help="A table with a row for each contingency: fault_bus, clear_s, trip and so on.",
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
_LIMITS = ("frequency_band_hz", "recovery_share", "recovery_time_s")


def criteria_options(command: Command) -> Command:
    """The limits, which reach the command as one `criteria`."""

    @functools.wraps(command)
    def gathering(*arguments: Any, **options: Any) -> None:
        given = {key: value for key in _LIMITS if (value := options.pop(key)) is not None}
        command(*arguments, criteria=tsa.Criteria(**given), **options)

    return stacked(
        click.option(
            "--frequency-band",
            "frequency_band_hz",
            type=float,
            metavar="HZ",
            help="How far the frequency may move from nominal. [default: 0.5]",
        ),
        click.option(
            "--recovery-share",
            type=float,
            metavar="FRACTION",
            help="How much of its starting voltage each load bus must regain. [default: 0.8]",
        ),
        _seconds("--recovery-time", "How soon after clearing it must do so. [default: 2]"),
    )(gathering)


_UNNAMED = "\0"


def _plot_file(context: click.Context, _: click.Parameter, given: str | None) -> Path | None:
    if given is None:
        return None
    from tsabench_hub.support.plotting import MARK, check_format

    if given == _UNNAMED:
        check_own(Path(given := "plot.png"), marked(MARK), "give --plot a name")
    check_format(given)
    return Path(given)


plot_option = click.option(
    "--plot",
    metavar="FILE",
    is_flag=False,
    flag_value=_UNNAMED,
    callback=_plot_file,
    help="Draw a picture, by default in plot.png.",
)
