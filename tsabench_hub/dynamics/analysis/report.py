"""Writes a screening as a CSV file and as one HTML page that needs no other file."""

import base64
import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from tsabench_hub.dynamics.analysis.criteria import Criteria
from tsabench_hub.dynamics.analysis.plots import plot_runs
from tsabench_hub.dynamics.analysis.records import Run, Screened, table_of
from tsabench_hub.dynamics.devices.choices import describe_choices
from tsabench_hub.dynamics.events.fault import THREE_PHASE
from tsabench_hub.grid.layout import bus_positions
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.files import check_outputs, write_text
from tsabench_hub.support.interruption import temporary_folder
from tsabench_hub.support.ownership import check_own, marked
from tsabench_hub.support.templates import templates
from tsabench_hub.userdata.writer import write_csv

TABLE, PAGE = "screen.csv", "screen.html"
_MARKS = (
    '<meta name="generator" content="TSABench Hub screen">',
    "rank,cct_s,cct_status,margin_s,",
)
_MOST_ROWS_SHOWN, _MOST_BUSES_NAMED = 2000, 120
_WIDTH, _BORDER = 1000, 24
# The upper end of each class of margin, in seconds, and its name.
_CLASSES = {0.0: "lost", 0.05: "tight", 0.15: "near", float("inf"): "clear"}


class _Bus(NamedTuple):
    number: int
    x: float
    y: float
    generates: bool
    worst: Screened | None


def check_folder(folder: Path, inputs: list[Any]) -> None:
    """Refuse a folder in which the two files would replace anything but an earlier screening."""
    paths = [folder / TABLE, folder / PAGE]
    check_outputs(paths, [path for path in inputs if isinstance(path, str | os.PathLike)])
    for path in paths:
        check_own(path, marked(*_MARKS))


def write_report(
    folder: Path,
    grid: Grid,
    screened: list[Screened],
    plotted: list[Run],
    criteria: Criteria,
    horizon_s: float,
) -> None:
    """`screened` is in order of rank, and `plotted` holds the worst runs with trajectories."""
    buses = _buses(grid, screened)
    runs = [row.run for row in screened]
    page = templates("tsabench_hub.dynamics.analysis", severity=_severity).get_template(PAGE)
    text = page.render(
        grid=grid,
        rows=screened[:_MOST_ROWS_SHOWN],
        total=len(screened),
        statuses=Counter(run.status for run in runs),
        insecure_frequency=[run.frequency_secure for run in runs].count(False),
        insecure_voltage=[run.voltage_secure for run in runs].count(False),
        clearing_times=sorted({run.contingency.clear_s for run in runs} - {None}),
        unbalanced=any(run.contingency.fault_type not in (None, THREE_PHASE) for run in runs),
        has_inverters=any(run.ride_through_s for run in runs),
        criteria=criteria,
        choices=describe_choices(grid),
        horizon_s=horizon_s,
        buses=buses,
        named=len(buses) <= _MOST_BUSES_NAMED,
        branches=[
            (buses[a], buses[b], name)
            for a, b, name in zip(
                grid.branches.from_bus, grid.branches.to_bus, grid.branch_names, strict=True
            )
        ],
        size=[max(bus.x for bus in buses) + _BORDER, max(bus.y for bus in buses) + _BORDER],
        picture=_picture(plotted, criteria),
        table=TABLE,
    )
    write_csv(folder / TABLE, table_of(screened))
    write_text(folder / PAGE, text)


def _buses(grid: Grid, screened: list[Screened]) -> list[_Bus]:
    worst: dict[int, Screened] = {}
    for row in reversed([row for row in screened if row.cct_s is not None]):
        case = row.run.contingency
        if case.fault_branch:
            line = grid.find_branch(case.fault_branch)
            ends = grid.buses.number[[grid.branches.from_bus[line], grid.branches.to_bus[line]]]
            worst |= dict.fromkeys(ends.tolist(), row)
        elif case.fault_bus is not None:
            worst[case.fault_bus] = row
    positions = bus_positions(grid)
    positions = (_BORDER + positions * (_WIDTH - 2 * _BORDER) / positions.max()).round(1)
    generating = set(grid.generators.bus.tolist())
    return [
        _Bus(number, *positions[k].tolist(), k in generating, worst.get(number))  # type: ignore[call-arg]
        for k, number in enumerate(grid.buses.number.tolist())
    ]


def _severity(row: Screened | None) -> str:
    if row and row.run.status == "unstable":
        return "lost"
    if row is None or row.margin_s is None:
        return "none"
    return next(name for end_s, name in _CLASSES.items() if row.margin_s < end_s)


def _picture(runs: list[Run], criteria: Criteria) -> str:
    if not runs:
        return ""
    with temporary_folder() as folder:
        plot_runs(folder / "worst.png", runs, criteria, titled=True)
        return base64.b64encode((folder / "worst.png").read_bytes()).decode()
