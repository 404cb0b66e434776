"""The start of every state at rest, from power flows."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsabench_hub.dynamics.devices.model import Model, Role, Site
from tsabench_hub.dynamics.devices.unit import Port, Start, Unit
from tsabench_hub.dynamics.devices.wiring import CheckedUnit
from tsabench_hub.dynamics.engine.pattern import Pattern
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow
from tsabench_hub.support.arrays import Array, Bools, Complexes, Floats, Ints
from tsabench_hub.support.errors import TsabenchError

_RESTING_PER_S = 1e-6


@dataclass(frozen=True, eq=False)
class Starts:
    """Operating points at rest."""

    values: Floats
    """[point, row]"""
    matrices: Complexes
    """[point, entry]: the admittance matrix, with loads and Norton admittances."""
    nortons: Complexes
    """[point, generator]: each unit's part of the matrix."""
    loads: Complexes
    """[point, bus]: each load's part of the matrix, in which a motor is its Norton admittance."""
    breaches: list[list["Breach"]]
    """For each point, the limits that it starts outside. Such a point is not at rest."""
    flows: Sequence[PowerFlow]

    def __getitem__(self, points: Ints) -> "Starts":
        breaches, flows = [self.breaches[k] for k in points], [self.flows[k] for k in points]
        nortons, loads = self.nortons[points], self.loads[points]
        return Starts(self.values[points], self.matrices[points], nortons, loads, breaches, flows)


class Breach(NamedTuple):
    """A limit that a unit's model starts outside."""

    unit: str
    model: str
    cause: str

    def __str__(self) -> str:
        return f"{'generator ' * self.unit[0].isdigit()}{self.unit}, {self.model}: {self.cause}"


def start_sites(
    grid: Grid,
    sites: list[Site],
    pattern: Pattern,
    row: Mapping[Hashable, int],
    flows: Sequence[PowerFlow],
    stabiliser_gain: Array | float,
) -> Starts:
    """Every state at rest, with each signal in its `row`."""
    matrices = np.zeros((len(flows), len(pattern.entry)), complex)
    for matrix, flow in zip(matrices, flows, strict=True):
        np.add.at(matrix, pattern.branch_entries, flow.grid.branches.admittance_pu)
    rest = _Rest(grid, flows, stabiliser_gain, matrices[:, : len(grid.buses.number)])
    breaches: list[list[Breach]] = [[] for _ in flows]
    for site in sites:
        for breach, broken in rest.start(site):
            for point in np.flatnonzero(np.broadcast_to(broken, len(flows))):
                breaches[point].append(breach)
    values = np.zeros((len(flows), len(row)))
    for name, value in rest.memory.items():
        if name in row:
            values[:, row[name]] = value
    return Starts(values, matrices, rest.nortons, rest.loads, breaches, flows)


def breaches_at(grid: Grid, sites: list[Site], flow: PowerFlow) -> list[Breach]:
    """What keeps these sites from starting at one operating point. Nothing is compiled."""
    rest, found = _Rest(grid, [flow], 1.0, np.zeros((1, len(grid.buses.number)), complex)), []
    for site in sites:
        try:
            found += [breach for breach, broken in rest.start(site) if np.any(broken)]
        except _ModelError as error:
            found.append(error.breach)
    return list(dict.fromkeys(found))


class _ModelError(TsabenchError):
    """A model whose equations refuse its parameters or its place, at any operating point."""

    breach: Breach


class _Rest:
    """The signals at rest of the sites that are started so far, as arrays over operating points."""

    def __init__(
        self, grid: Grid, flows: Sequence[PowerFlow], gain: Array | float, diagonal: Complexes
    ) -> None:
        """Loads and Norton admittances are added to `diagonal`, which is [point, bus]."""
        magnitude, self._angle, self._generation, self._load = (
            np.array([getattr(flow, name) for flow in flows])
            for name in ("voltage_pu", "angle_rad", "generation_pu", "load_pu")
        )
        self._grid, self._diagonal = grid, diagonal
        self._branches = [flow.grid.branches for flow in flows]
        self._voltage = magnitude * np.exp(1j * self._angle)
        self._gains = np.broadcast_to(gain, self._generation.shape)
        self._flows, self.loads = flows, self._load.conj() / magnitude**2
        diagonal += grid.buses.shunt_pu + self.loads
        self.nortons = np.zeros(self._generation.shape, complex)
        self.memory: dict[Hashable, Any] = defaultdict(float)
        for bus, phasor in enumerate(self._voltage.T):
            self.memory["v_re", bus], self.memory["v_im", bus] = phasor.real, phasor.imag

    @functools.cached_property
    def _each_load(self) -> Complexes:
        return np.array([flow.grid.loads.power_at(flow.voltage_pu) for flow in self._flows])

    def start(self, site: Site) -> list[tuple[Breach, Bools]]:
        """Start a site. Gives each requirement with the points that break it."""
        grid, memory, voltage, load = self._grid, self.memory, self._voltage, self._load
        generator = site.generator
        power = -load[:, site.bus] if generator is None else self._generation[:, generator]
        current = (power / voltage[:, site.bus]).conj() * grid.base_mva / site.mva
        angle = self._angle[:, site.bus]
        start = Start(voltage[:, site.bus], angle, current, branches=self._branches)
        if generator is None:
            start.loads_pu = self._each_load
        ports = {number: grid.find_bus(number) for number in site.source.ports}
        for number, bus in ports.items():
            stored = (-load[:, bus] / voltage[:, bus]).conj() * grid.base_mva / site.mva
            start.ports[number] = Port(voltage[:, bus], stored)
            memory["i_re", bus] = memory["i_im", bus] = 0.0
        given = {"online": 1.0, "stabiliser_gain": self._gains[:, generator or 0]}
        unit = CheckedUnit(grid, site, memory, start, given)
        norton = _run(unit, site.source, site.source.start_admittance) * site.mva / grid.base_mva
        if generator is None:  # What a load draws at rest is in the matrix already.
            norton = norton + current / start.voltage
            self.loads[:, site.bus] += norton
        else:
            self.nortons[:, generator] = norton
        self._diagonal[:, site.bus] += norton
        breaches = list(_start_unit(unit, memory))
        for bus in ports.values():  # What the source injects there is no longer load.
            injected = memory["i_re", bus] + 1j * memory["i_im", bus]
            self._diagonal[:, bus] += injected / voltage[:, bus]
            load[:, bus] += voltage[:, bus] * np.conj(injected)
        return breaches


def _run(unit: CheckedUnit, model: Model, equations: Callable[[Unit], Value]) -> Value:
    name = type(model).__name__
    unit.start.widening = name in unit.site.widened
    try:
        return unit.run(model, equations)
    except TsabenchError as cause:
        breach = Breach(unit.site.name, name, str(cause).removesuffix("."))
        error = _ModelError(f"{unit.grid.dyr}, {breach}.")
        error.breach = breach
        raise error from None


def _start_unit(
    unit: CheckedUnit, memory: Mapping[Hashable, Value]
) -> Iterator[tuple[Breach, Bools]]:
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
        earlier = len(unit.states)
        _run(unit, model, step)
        if step == model.derivatives:
            unit.check_outputs()
        # Widening must be enough: a model may also use a limit's value elsewhere.
        for state in unit.states[earlier:] if unit.site.widened else ():
            at_rest = np.abs(memory["rate", state]) < _RESTING_PER_S
            unit.require(at_rest, f"the {state[1]} does not stay at its starting value")
        for broken, cause in unit.start.breaches:
            yield Breach(unit.site.name, type(model).__name__, cause), broken
        unit.start.breaches.clear()
