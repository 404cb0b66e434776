"""A grid's dynamic equations, compiled, and their start at rest from power flows."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.remarks import remarks_on
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.dynamics.engine.inspection import listing_obstacles, refuse_obstacles
from tsabench_hub.dynamics.engine.integrator import Program
from tsabench_hub.dynamics.engine.kernels import Kernels
from tsabench_hub.dynamics.engine.lanes import DOUBLE, Layout, MachineCode
from tsabench_hub.dynamics.engine.start import Starts, start_sites
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow, solve_power_flow
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.markup import printable
from tsabench_hub.support.progress import say

MOST_GENERATORS, MOST_STATES = 4000, 40_000
_STEERING_ROWS = (
    "change tolerance unsolved collapsing excess time step since_clearing switched stop settled"
).split()
_INFINITE_INERTIA = 1e15


class RotorRows(NamedTuple):
    """The names of the rows that hold a machine's angle and its speed deviation."""

    angle: tuple[str, str]
    speed: tuple[str, str]


def rotor_rows(site: Site) -> RotorRows:
    """Where the rotor of one of `System.machines` is kept."""
    assert site.source.rotor
    return RotorRows(*((site.name, signal) for signal in site.source.rotor))


class System:
    """One grid's equations. Any loading and any set of open branches can run on them."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        if (count := len(grid.generator_names)) > MOST_GENERATORS:
            raise TsabenchError(
                f"{grid.raw}: {count:,} generators are over the limit of {MOST_GENERATORS:,}."
            )
        self.sites = read_sites(grid)
        self.machines = [site for site in self.sites if site.source.rotor]
        """The sites with an angle of their own."""
        self.converters = [site for site in self.sites if site.source.is_converter]
        self.load_buses: list[int] = np.flatnonzero(grid.buses.load_pu.real.sum(1) > 0).tolist()
        if not self.machines:
            raise TsabenchError(f"{grid.dyr}: no machine is left, so nothing sets the frequency.")
        kernels = Kernels(grid, self.sites)
        self.pattern, self.states = kernels.pattern, kernels.states
        if len(self.states) > MOST_STATES:
            raise TsabenchError(
                f"{grid.dyr}: {len(self.states):,} states are over the limit of {MOST_STATES:,}."
            )
        used = (row for traces in kernels.traces.values() for t in traces for row in t.rows)
        # An infinite bus reads no speed, and a unit that is an impedance reads nothing.
        unread: list[Hashable] = [row for site in self.machines for row in rotor_rows(site)]
        unread += [(name, "online") for name in grid.generator_names]
        unread += [("dropped", bus) for bus in range(len(grid.buses.number))]
        names = dict.fromkeys([*_STEERING_ROWS, *self.states, *used, *unread])
        self.row: dict[Hashable, int] = {name: k for k, name in enumerate(names)}
        self._code = MachineCode(kernels.traces, self.row)
        self.iterated = kernels.iterated
        """Whether some current follows a voltage, so that the network's solve must iterate."""
        self._factor_rows = np.array(
            [(k, self.row["y_re", k], self.row["y_im", k]) for k in kernels.factors]
        )

    @functools.cached_property
    def program(self) -> Program:
        """The kernels in double precision."""
        return self.program_for(DOUBLE)

    def program_for(self, layout: Layout) -> Program:
        """The kernels for memory with that layout."""
        steering: dict[str, Any] = {name: self.row[name] for name in _STEERING_ROWS}
        return Program(
            **(self._code.addresses_for(layout) | steering),
            iterated=self.iterated,
            factor_rows=self._factor_rows,
            elimination=self.pattern.elimination,
        )

    @functools.cached_property
    def moving_machines(self) -> list[Site]:
        """The machines but for infinite buses."""
        states = set(self.states)
        return [site for site in self.machines if rotor_rows(site).angle in states]

    @functools.cached_property
    def infinite_buses(self) -> list[Site]:
        moving = {site.name for site in self.moving_machines}
        return [site for site in self.machines if site.name not in moving]

    @functools.cached_property
    def inertias(self) -> Floats:
        """H times MVA, for each machine. An infinite bus outweighs all others."""
        infinite = {site.name for site in self.infinite_buses}
        return np.array(
            [
                _INFINITE_INERTIA if site.name in infinite else site.source.inertia_s * site.mva
                for site in self.machines
            ]
        )

    def rows(self, names: Sequence[Hashable]) -> Ints:
        """Where signals are kept. A unit's signal is named (BUS:ID, signal)."""
        return np.array([self.row[name] for name in names], np.int64)

    def voltage_rows(self, buses: Sequence[int] | Ints) -> Ints:
        """Real and imaginary parts in turn, so that recorded frames can be viewed as complex."""
        return self.rows([(part, bus) for bus in buses for part in ("v_re", "v_im")])

    @functools.cached_property
    def base_start(self) -> Starts:
        """The grid as loaded in its files."""
        return self.start_at_rest(solve_power_flow(self.grid))

    def start_at_rest(self, flow: PowerFlow, stabiliser_gain: float = 1.0) -> Starts:
        """One operating point, refused if it lies outside a controller's limits."""
        starts = self.start([flow], stabiliser_gain)
        if breaches := starts.breaches[0]:
            refuse_obstacles(self.grid)
            listed = "".join(f"\n  {breach}" for breach in breaches)
            raise TsabenchError(
                f"{self.grid.dyr}: this case cannot be initialised in steady state:{listed}"
            )
        return starts

    def start(self, flows: Sequence[PowerFlow], stabiliser_gain: Array | float = 1.0) -> Starts:
        """Every state at rest. `stabiliser_gain` scales the gains, by [point, generator]."""
        return start_sites(self.grid, self.sites, self.pattern, self.row, flows, stabiliser_gain)


def online_flag(system: System, signal: Hashable) -> tuple[str, str] | None:
    """For a unit's signal, the row that says whether the unit is connected."""
    if isinstance(signal, tuple) and signal[1] != "online" and (signal[0], "online") in system.row:
        return signal[0], "online"
    return None


@functools.lru_cache(maxsize=8)
def system_of(grid: Grid) -> System:
    """The grid's system, compiled once a process."""
    with listing_obstacles(grid):
        system = System(grid)
    for remark in remarks_on(grid, system.sites):
        say(printable(remark))
    return system
