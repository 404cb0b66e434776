"""The command that checks a user's grid and writes a recipe for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tsabench_hub.cli.common import (
    FILE,
    json_option,
    print_json,
    print_table,
    store_option,
    workers_option,
)
from tsabench_hub.cli.grid_options import grid_options
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import write_text
from tsabench_hub.support.markup import printable

if TYPE_CHECKING:
    from tsabench_hub.generate.survey import Survey

_SHOWN = 5


@click.command()
@grid_options
@click.option("--out", type=FILE, default="recipe.toml", show_default=True, metavar="FILE")
@workers_option
@store_option
@json_option
def init(
    out: Path,
    accept_suggestions: bool,
    workers: int | None,
    store: Path | None,
    as_json: bool,
    **files_and_choices: Any,
) -> None:
    """Check your grid, and write a recipe for it.

    GRID is a PSS/E .raw file with --dyr. The checks are the power flow, a run with no
    disturbance, the modes and some critical clearing times. They are made with the suggestion for
    everything that cannot be simulated. The recipe has those as comments unless you accept them.
    """
    from tsabench_hub.generate.draft import dataset_name, draft_recipe
    from tsabench_hub.generate.survey import survey
    from tsabench_hub.grid.load import read_grid
    from tsabench_hub.registry.catalogue import dataset_names

    _require_free(out)
    grid = read_grid(**files_and_choices)
    found, name = survey(grid, worker_count(workers)), dataset_name(grid, dataset_names(store))
    _require_free(out)  # Again, since the survey of a large grid takes minutes.
    write_text(out, draft_recipe(grid, found, out, name, accept_suggestions))
    undecided = bool(found.obstacles) and not accept_suggestions
    if as_json:
        drawn = {key: getattr(found, key).model_dump() for key in ("operating_points", "faults")}
        print_json({"path": out, "name": name, "ready": not undecided, **vars(found), **drawn})
        return
    _report(grid, found)
    click.echo(f"Wrote {out}, for a dataset named {name}.")
    if undecided:
        click.echo(
            "Choose in its [grid] table what to do with each obstacle above. "
            "--accept-suggestions would have written the suggestions there."
        )
    elif found.obstacles:
        click.echo("The suggestions above are in its [grid] table.")
    if found.growth:
        click.echo("See its [grid] table on the growing mode before you build.")
    click.echo(f"Then run: tsabench build {out}")


def _require_free(out: Path) -> None:
    if out.exists() or out.is_symlink():
        raise TsabenchError(f"{out} exists already. Move it, or name another file with --out.")


def _report(grid: Any, found: "Survey") -> None:
    low, high = found.faults.clearing_time_s
    if found.obstacles:
        rows = [
            [
                each.title,
                f"{len(each.places):,}",
                "-" if each.mw is None else f"{each.mw:,.0f}",
                examples(each.places),
                each.suggestion.removesuffix("."),
            ]
            for each in found.obstacles
        ]
        print_table([["Obstacle", "Count", "MW", "At", "Suggestion"], *rows], "Obstacles", 5)
        for cause in (cause for each in found.obstacles for cause in each.causes[:_SHOWN]):
            click.echo(printable(cause))
        click.echo("The checks below are made with these suggestions.\n")
    size = f"{len(grid.buses.number)} buses and {len(grid.generator_names)} generators"
    drift = "synchronism is lost within 10 s"
    if found.drift is not None:
        drift = f"no state moves by over {found.drift:.1e} in 10 s"
    checks = [
        ["Power flow", f"{size} solve, {found.voltage_change_pu:.1e} pu from the stored voltages"],
        ["No disturbance", drift],
        *(["Note", remark] for remark in found.remarks),
        ["Step", f"1/{1 / found.step_s:.0f} s"],
        ["Modes", found.growth or "none grows"],
        ["Classes", f"{found.unstable_share:.0%} unstable if cleared after {low:g} to {high:g} s"],
    ]
    print_table([["Check", "Result"], *checks], grid.name, text_columns=2)
    modes = [
        [m.swing, f"{m.frequency_hz:.3f}", f"{100 * m.damping_ratio:.2f}"] for m in found.modes
    ]
    print_table([["Machines", "Frequency, Hz", "Damping, %"], *modes], "Least damped")
    ccts = [[bus, trip or "-", status, f"{cct_s:.3f}"] for bus, trip, cct_s, status in found.ccts]
    print_table(
        [["Fault bus", "Trip", "Status", "CCT, s"], *ccts[:_SHOWN]], "Faults at drawn loadings", 3
    )
