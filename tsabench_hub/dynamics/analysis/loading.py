"""Loads a grid for a user, with the suggested choices if they are accepted."""

from typing import Unpack

from tsabench_hub.dynamics.devices.obstacles import unaccepted_departures
from tsabench_hub.dynamics.engine.inspection import described, inspect_grid, refuse_obstacles
from tsabench_hub.grid.load import read_grid
from tsabench_hub.grid.modelling import Choices
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say


def load_grid(
    grid: PathLike | Grid,
    dyr: PathLike | None = None,
    *,
    accept_suggestions: bool = False,
    **choices: Unpack[Choices],
) -> Grid:
    """A built-in grid by name, or a PSS/E raw file. `dyr` gives or replaces the dynamic models.

    `constant_current` and `constant_power` are shares of each load: one number for both its P and
    its Q, or a pair (P, Q). The rest is impedance. `motors` is the fraction of each load's P that
    is induction motors, and the shares then divide what is left.
    `omit` leaves controllers out, and `widen` widens their limits to the starting values: each as
    "MODEL" or "BUS:ID MODEL". `as_load` makes generators negative loads: those with a "MODEL", the
    unit "BUS:ID", or with "NONE" those that have no machine model.
    `stabiliser`, such as "STAB1 20 10 2.5 0.02 0.56 5.4 0.1", is added to each exciter with none.
    `rebase` raises the MBASE of each unit "BUS:ID" to its stored output.
    `accept` names what the raw file holds that may be stood in for, such as "dc-lines".
    `accept_suggestions` makes the suggested choice for everything that still cannot be simulated,
    and prints each.

    A `Grid` keeps its earlier choices: the lists add to them, and any other option replaces its
    own earlier value only if it is given.
    """
    grid = read_grid(grid, dyr, **choices)
    if not accept_suggestions:
        if unaccepted_departures(grid):
            refuse_obstacles(grid)
        return grid
    obstacles, grid = inspect_grid(grid)
    if obstacles:
        say(f"{printable(grid.name)}: these suggestions are applied:\n{described(obstacles)}")
    return grid
