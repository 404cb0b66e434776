"""A grid's dynamic equations, compiled, and their start at rest from power flows."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsabench_hub.arrays import Array, Bools, Complexes, Floats, Ints
from tsabench_hub.dynamics.device import Model, Role, Start, Unit
from tsabench_hub.dynamics.integrator import Program
from tsabench_hub.dynamics.kernels import Kernels
from tsabench_hub.dynamics.lanes import MachineCode
from tsabench_hub.dynamics.machine import Machine
from tsabench_hub.dynamics.sites import read_sites
from tsabench_hub.errors import TsabenchError
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow, solve_power_flow

MOST_GENERATORS, MOST_STATES = 2000, 12_000  # The Jacobian is dense.
_STEERING_ROWS = ("reach", "weight", "change", "settled", "excess", "leading", "lagging", "lowest")


@dataclass(frozen=True, eq=False)
class Starts:
    """Operating points at rest."""

    values: Floats
    """[point, row]"""
    matrices: Complexes
    """[point, entry]: the admittance matrix, with loads and Norton admittances."""
    nortons: Complexes
    """[point, generator]: each unit's part of the matrix."""
    faults: list[list["Breach"]]
    """For each point, the limits that it starts outside. Such a point is not at rest."""

    def __getitem__(self, points: Ints) -> "Starts":
        faults = [self.faults[k] for k in points]
        return Starts(self.values[points], self.matrices[points], self.nortons[points], faults)


class Breach(NamedTuple):
    """A limit that a unit's model starts outside."""

    unit: str
    model: str
    cause: str

    def __str__(self) -> str:
        return f"generator {self.unit}, {self.model}: {self.cause}"


class System:
    """One grid's equations. Any loading and any set of open branches can run on them."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        if (count := len(grid.generator_names)) > MOST_GENERATORS:
            raise TsabenchError(
                f"{grid.raw}: {count:,} generators are over the limit of {MOST_GENERATORS:,}."
            )
        self.sites = read_sites(grid)
        self.machines = [site for site in self.sites if isinstance(site.source, Machine)]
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
        unread = [(site.name, "speed") for site in self.machines]
        unread += [(name, "online") for name in grid.generator_names]
        names = dict.fromkeys([*_STEERING_ROWS, *self.states, *used, *unread])
        self.row: dict[Hashable, int] = {name: k for k, name in enumerate(names)}
        self._code = MachineCode(kernels.traces, self.row)
        steering: dict[str, Any] = {name: self.row[name] for name in _STEERING_ROWS}
        self.program = Program(
            **(self._code.addresses | steering),
            iterated=kernels.iterated,
            factor_rows=np.array(
                [(k, self.row["y_re", k], self.row["y_im", k]) for k in kernels.factors]
            ),
            elimination=self.pattern.elimination,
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
        if faults := starts.faults[0]:
            listed = "".join(f"\n  {fault}" for fault in faults)
            raise TsabenchError(
                f"{self.grid.dyr}: the grid cannot start at rest:{listed}\n"
                "Mend the data, or leave the controller out (omit 'BUS:ID MODEL')."
            )
        return starts

    def start(self, flows: Sequence[PowerFlow], stabiliser_gain: Array | float = 1.0) -> Starts:
        """Every state at rest. `stabiliser_gain` scales the gains, by [point, generator]."""
        magnitude, angle, generation, load = (
            np.array([getattr(flow, name) for flow in flows])
            for name in ("voltage_pu", "angle_rad", "generation_pu", "load_pu")
        )
        voltage = magnitude * np.exp(1j * angle)
        gains = np.broadcast_to(stabiliser_gain, generation.shape)
        matrices = np.zeros((len(flows), len(self.pattern.entry)), complex)
        for matrix, flow in zip(matrices, flows, strict=True):
            np.add.at(matrix, self.pattern.branch_entries, flow.grid.branches.admittance_pu)
        matrices[:, : voltage.shape[1]] += self.grid.buses.shunt_pu + load.conj() / magnitude**2

        memory: dict[Hashable, Any] = defaultdict(float)
        for bus, phasor in enumerate(voltage.T):
            memory["v_re", bus], memory["v_im", bus] = phasor.real, phasor.imag
        faults: list[list[Breach]] = [[] for _ in flows]
        nortons = np.zeros(generation.shape, complex)
        for site in self.sites:
            power = -load[:, site.bus] if site.generator is None else generation[:, site.generator]
            current = (power / voltage[:, site.bus]).conj() * self.grid.base_mva / site.mva
            unit = Unit(
                self.grid, site, memory, Start(voltage[:, site.bus], angle[:, site.bus], current)
            )
            unit["online"], unit["stabiliser_gain"] = 1.0, gains[:, site.generator or 0]
            norton = site.source.start_admittance(unit) * site.mva / self.grid.base_mva
            if site.generator is not None:  # Loads are in the matrix already.
                nortons[:, site.generator] = norton
                matrices[:, site.bus] += norton
            for breach, broken in _start_unit(unit):
                for point in np.flatnonzero(np.broadcast_to(broken, len(flows))):
                    faults[point].append(breach)
        values = np.zeros((len(flows), len(self.row)))
        for name, value in memory.items():
            if name in self.row:
                values[:, self.row[name]] = value
        return Starts(values, matrices, nortons, faults)


def _start_unit(unit: Unit) -> Iterator[tuple[Breach, Bools]]:
    """Start a unit's models. Yields each limit, with the points that lie outside it."""
    source, controllers = unit.site.source, unit.site.controllers
    # What a controller must put out at rest is known from the source backwards. A stabiliser
    # needs no start, but its output counts towards the exciter's reference.
    backwards = [model for model in controllers[::-1] if model.role < Role.GOVERNOR]
    steps: list[tuple[Model, Callable[[Unit], None]]]
    steps = [(source, step) for step in (source.start, source.inject, source.measure)]
    steps += [(model, model.start) for model in backwards]
    for model in controllers:
        steps += [] if model in backwards else [(model, model.start)]
        steps.append((model, model.derivatives))
    for model, step in [*steps, (source, source.derivatives)]:
        step(unit)
        for broken, cause in unit.start.faults:
            yield Breach(unit.site.name, type(model).__name__, cause), broken
        unit.start.faults.clear()


@functools.lru_cache(maxsize=8)
def system_of(grid: Grid) -> System:
    """The grid's system, compiled once a process."""
    return System(grid)
