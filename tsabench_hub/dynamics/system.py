"""A grid's dynamic equations, compiled, and their start at rest from power flows."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsabench_hub.arrays import Array, Complexes, Floats, Ints
from tsabench_hub.dynamics.device import Site, Start, Unit
from tsabench_hub.dynamics.integrator import Program
from tsabench_hub.dynamics.kernels import Kernels
from tsabench_hub.dynamics.lanes import MachineCode
from tsabench_hub.dynamics.loads import ZipLoad
from tsabench_hub.dynamics.machine import Machine
from tsabench_hub.dynamics.sites import read_sites
from tsabench_hub.errors import TsabenchError
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow, solve_power_flow

_STEERING_ROWS = ("reach", "weight", "change", "excess", "leading", "lagging", "lowest")
IMPEDANCE_LOADS = ZipLoad()


@dataclass(frozen=True, eq=False)
class Starts:
    """Operating points at rest."""

    values: Floats
    """[point, row]"""
    matrices: Complexes
    """[point, entry]: the admittance matrix, with loads and Norton admittances."""
    faults: list[list[str]]
    """For each point, the limits that it starts outside. Such a point is not at rest."""


class System:
    """One grid's equations. Any loading and any set of open branches can run on them."""

    def __init__(self, grid: Grid, loads: ZipLoad = IMPEDANCE_LOADS) -> None:
        self.grid = grid
        self.sites = read_sites(grid)
        self.machines = [site for site in self.sites if isinstance(site.source, Machine)]
        if loads != IMPEDANCE_LOADS:
            self.sites += [
                Site(f"load {grid.buses.number[bus]}", bus, grid.base_mva, 0, loads)
                for bus in np.flatnonzero(grid.buses.load_pu.any(axis=1)).tolist()
            ]
        kernels = Kernels(grid, self.sites)
        self.pattern, self.states = kernels.pattern, kernels.states
        used = (row for traces in kernels.traces.values() for t in traces for row in t.rows)
        speeds = [(site.name, "speed") for site in self.machines]  # An infinite bus uses none.
        names = dict.fromkeys([*_STEERING_ROWS, *self.states, *used, *speeds])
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

    def norton_admittance(self, site: Site) -> complex:
        """A site's part of the admittance matrix, on the system base."""
        return site.admittance_pu * site.mva / self.grid.base_mva

    @functools.cached_property
    def base_start(self) -> Starts:
        """The grid as loaded in its files."""
        return self.start_at_rest(solve_power_flow(self.grid))

    def start_at_rest(self, flow: PowerFlow, stabiliser_gain: float = 1.0) -> Starts:
        """One operating point, refused if it lies outside a controller's limits."""
        starts = self.start([flow], stabiliser_gain)
        if faults := starts.faults[0]:
            listed = "".join(f"\n  {fault}" for fault in faults)
            raise TsabenchError(f"{self.grid.dyr}: the grid cannot start at rest:{listed}")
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
        faults: list[list[str]] = [[] for _ in flows]
        for site in self.sites:
            matrices[:, site.bus] += self.norton_admittance(site)
            power = -load[:, site.bus] if site.generator is None else generation[:, site.generator]
            current = (power / voltage[:, site.bus]).conj() * self.grid.base_mva / site.mva
            unit = Unit(
                self.grid, site, memory, Start(voltage[:, site.bus], angle[:, site.bus], current)
            )
            unit["online"], unit["stabiliser_gain"] = 1.0, gains[:, site.generator or 0]
            _start_unit(unit)
            for broken, cause in unit.start.faults:
                for point in np.flatnonzero(np.broadcast_to(broken, len(flows))):
                    faults[point].append(f"generator {site.name}: {cause}")
        values = np.zeros((len(flows), len(self.row)))
        for name, value in memory.items():
            if name in self.row:
                values[:, self.row[name]] = value
        return Starts(values, matrices, faults)


def _start_unit(unit: Unit) -> None:
    source = unit.site.source
    source.start(unit)
    source.inject(unit)
    source.measure(unit)
    for controller in unit.site.controllers:
        controller.start(unit)
        controller.derivatives(unit)
    source.derivatives(unit)


@functools.lru_cache(maxsize=8)
def system_of(grid: Grid, loads: ZipLoad = IMPEDANCE_LOADS) -> System:
    """The grid's system, compiled once a process."""
    return System(grid, loads)
