"""Finds all of a grid's obstacles in one pass, without compiling it."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tsabench_hub.dynamics.devices import obstacles as finders
from tsabench_hub.dynamics.devices.choices import affected_mw, chosen_records
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record, title_of
from tsabench_hub.dynamics.devices.obstacles import Obstacle, with_suggestions
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.dynamics.engine.start import Breach, breaches_at
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.grid.powerflow import PowerFlow, solve_power_flow
from tsabench_hub.support.errors import TsabenchError

# Each sees the grid with the earlier ones' suggestions applied.
_IN_THE_RECORDS = (
    finders.lacking_models,
    finders.impossible_records,
    finders.repeated_records,
    finders.units_without_machines,
    finders.overloaded_machines,
)


class ObstacleError(TsabenchError):
    """A grid that needs choices which the user has not made."""


@functools.lru_cache(maxsize=8)
def inspect_grid(grid: Grid) -> tuple[list[Obstacle], Grid]:
    """What stands in the way after the user's choices, and the grid with the suggestions."""
    found: list[Obstacle] = []
    try:
        for obstacles in _rounds(grid):
            found += obstacles
    except TsabenchError as error:
        if not found:
            raise
        raise ObstacleError(
            f"{_listing(grid, found)}\nThe suggestions are not enough: {error}"
        ) from None
    return found, with_suggestions(grid, found)


def refuse_obstacles(grid: Grid) -> None:
    """Raise an error that lists them all, if there are any."""
    if found := inspect_grid(grid)[0]:
        raise ObstacleError(
            f"{_listing(grid, found)}\nCorrect the files, make these choices yourself, or apply "
            "them all with --accept-suggestions (accept_suggestions=True in Python). For a "
            "recipe, `tsabench init --accept-suggestions` writes them into [grid]."
        ) from None


@contextmanager
def listing_obstacles(grid: Grid) -> Iterator[None]:
    """Report every obstacle in place of the first, at no cost to a grid that has none."""
    if finders.unaccepted_departures(grid):
        refuse_obstacles(grid)
    try:
        yield
    except TsabenchError:
        refuse_obstacles(grid)
        raise


def described(obstacles: Sequence[Obstacle]) -> str:
    """An indented list."""
    return "\n".join(f"  {line}" for each in obstacles for line in each.lines)


def _listing(grid: Grid, found: list[Obstacle]) -> str:
    files = dict.fromkeys(grid.raw if each.key == "accept" else grid.dyr for each in found)
    return f"{' and '.join(map(str, files))}: these cannot be simulated:\n{described(found)}"


def _rounds(grid: Grid) -> Iterator[list[Obstacle]]:
    yield finders.unaccepted_departures(grid)
    if grid.dyr is None:
        return
    flow, stranded = None, functools.partial(finders.stranded_controllers, before=grid)
    while True:
        for finder in (*_IN_THE_RECORDS, stranded):
            yield (found := finder(grid))
            grid = with_suggestions(grid, found)
        flow = flow or solve_power_flow(grid)
        outside, hopeless = _starts(grid, flow)
        if not hopeless:
            yield _widenings(grid, outside)
            return
        causes = {record: f"{breach.cause}." for record, breach in _with_records(grid, hopeless)}
        yield (found := finders.omissions(grid, causes, "cannot be initialised"))
        grid = with_suggestions(grid, found)


def _starts(grid: Grid, flow: PowerFlow) -> tuple[list[Breach], list[Breach]]:
    """What the stored case breaches, and the first thing at each unit that widening leaves."""
    sites = read_sites(grid)
    outside = breaches_at(grid, sites, flow)
    models: dict[str, set[str]] = {}
    for breach in outside:
        models.setdefault(breach.unit, set()).add(breach.model)
    widened = [replace(s, widened=s.widened | models[s.name]) for s in sites if s.name in models]
    left = {breach.unit: breach for breach in breaches_at(grid, widened, flow)[::-1]}
    return outside, list(left.values())


def _with_records(grid: Grid, breaches: list[Breach]) -> list[tuple[DynamicRecord, Breach]]:
    """A load's record may cover many sites, and a model that the user added has none."""
    records = chosen_records(grid)[0]
    at_unit, found = {(r.unit, r.model): r for r in records}, []
    of_loads = list(filter(is_load_record, records))
    for breach in breaches:
        own = [at_unit[breach[:2]]] if breach[:2] in at_unit else []
        if not (own := own or [r for r in of_loads if title_of(r) in breach.cause]):
            raise TsabenchError(f"{grid.name} cannot be initialised in steady state: {breach}.")
        found += [(record, breach) for record in own]
    return found


def _widenings(grid: Grid, breaches: list[Breach]) -> list[Obstacle]:
    placed = _with_records(grid, breaches)
    return [
        Obstacle(
            f"{model} (starts outside a limit)",
            [record.unit for record in records],
            affected_mw(grid, records),
            [str(breach) for breach in breaches if breach.model == model],
            "Widen the limit to the starting value",
            "widen",
            [f"{record.unit} {model}" for record in records],
        )
        for model, records in finders.by_model(dict(placed)).items()
    ]
