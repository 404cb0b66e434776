"""The start of every state at rest, from power flows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsabench_hub.dynamics.devices.model import Model, Port, Role, Site, Start, Unit
from tsabench_hub.dynamics.devices.wiring import CheckedUnit
from tsabench_hub.dynamics.engine.pattern import Pattern
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow
from tsabench_hub.support.arrays import Array, Bools, Complexes, Floats, Ints


@dataclass(frozen=True, eq=False)
class Starts:
    """Operating points at rest."""

    values: Floats
    """[point, row]"""
    matrices: Complexes
    """[point, entry]: the admittance matrix, with loads and Norton admittances."""
    nortons: Complexes
    """[point, generator]: each unit's part of the matrix."""
    breaches: list[list["Breach"]]
    """For each point, the limits that it starts outside. Such a point is not at rest."""
    flows: Sequence[PowerFlow]

    def __getitem__(self, points: Ints) -> "Starts":
        breaches, flows = [self.breaches[k] for k in points], [self.flows[k] for k in points]
        return Starts(
            self.values[points], self.matrices[points], self.nortons[points], breaches, flows
        )


class Breach(NamedTuple):
    """A limit that a unit's model starts outside."""

    unit: str
    model: str
    cause: str

    def __str__(self) -> str:
        return f"generator {self.unit}, {self.model}: {self.cause}"


def start_sites(
    grid: Grid,
    sites: list[Site],
    pattern: Pattern,
    row: Mapping[Hashable, int],
    flows: Sequence[PowerFlow],
    stabiliser_gain: Array | float,
) -> Starts:
    """Every state at rest, with each signal in its `row`."""
    magnitude, angle, generation, load = (
        np.array([getattr(flow, name) for flow in flows])
        for name in ("voltage_pu", "angle_rad", "generation_pu", "load_pu")
    )
    voltage = magnitude * np.exp(1j * angle)
    gains = np.broadcast_to(stabiliser_gain, generation.shape)
    matrices = np.zeros((len(flows), len(pattern.entry)), complex)
    for matrix, flow in zip(matrices, flows, strict=True):
        np.add.at(matrix, pattern.branch_entries, flow.grid.branches.admittance_pu)
    matrices[:, : voltage.shape[1]] += grid.buses.shunt_pu + load.conj() / magnitude**2

    memory: dict[Hashable, Any] = defaultdict(float)
    for bus, phasor in enumerate(voltage.T):
        memory["v_re", bus], memory["v_im", bus] = phasor.real, phasor.imag
    breaches: list[list[Breach]] = [[] for _ in flows]
    nortons = np.zeros(generation.shape, complex)
    branches = [flow.grid.branches for flow in flows]
    for site in sites:
        power = -load[:, site.bus] if site.generator is None else generation[:, site.generator]
        current = (power / voltage[:, site.bus]).conj() * grid.base_mva / site.mva
        start = Start(voltage[:, site.bus], angle[:, site.bus], current, branches=branches)
        ports = {number: grid.find_bus(number) for number in site.source.ports}
        for number, bus in ports.items():
            stored = (-load[:, bus] / voltage[:, bus]).conj() * grid.base_mva / site.mva
            start.ports[number] = Port(voltage[:, bus], stored)
            memory["i_re", bus] = memory["i_im", bus] = 0.0
        given = {"online": 1.0, "stabiliser_gain": gains[:, site.generator or 0]}
        unit = CheckedUnit(grid, site, memory, start, given)
        norton = unit.run(site.source, site.source.start_admittance) * site.mva / grid.base_mva
        if site.generator is not None:  # Loads are in the matrix already.
            nortons[:, site.generator] = norton
            matrices[:, site.bus] += norton
        for breach, broken in _start_unit(unit):
            for point in np.flatnonzero(np.broadcast_to(broken, len(flows))):
                breaches[point].append(breach)
        for bus in ports.values():  # What the source injects there is no longer load.
            injected = memory["i_re", bus] + 1j * memory["i_im", bus]
            matrices[:, bus] += injected / voltage[:, bus]
            load[:, bus] += voltage[:, bus] * np.conj(injected)
    values = np.zeros((len(flows), len(row)))
    for name, value in memory.items():
        if name in row:
            values[:, row[name]] = value
    return Starts(values, matrices, nortons, breaches, flows)


def _start_unit(unit: CheckedUnit) -> Iterator[tuple[Breach, Bools]]:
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
        unit.run(model, step)
        if step == model.derivatives:
            unit.check_outputs()
        for broken, cause in unit.start.breaches:
            yield Breach(unit.site.name, type(model).__name__, cause), broken
        unit.start.breaches.clear()
