"""Turns the conditions between two events into changes of the matrix and of signals."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from tsabench_hub.dynamics.devices.unit import branch_rows
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.engine.two_port import TwoPort, two_port
from tsabench_hub.dynamics.events.conditions import FROM_END, TO_END, Conditions, LinePoint
from tsabench_hub.support.arrays import Complexes, Floats
from tsabench_hub.support.errors import TsabenchError

_GROUNDED_PU = -1e3j  # Holds a bus that is cut off at zero, and keeps the matrix regular.
_NO_ADMITTANCE = np.zeros(4, complex)


@dataclass(frozen=True, eq=False)
class NetworkState:
    """How the grid differs from its operating point for a while."""

    entries: dict[int, complex] = field(default_factory=lambda: defaultdict(complex))
    """What is added to the matrix, by entry."""
    signals: dict[int, float] = field(default_factory=dict)
    """The new values of rows of memory."""
    branches: dict[int, Complexes] = field(default_factory=dict)
    """The four admittances of each branch that has changed."""

    def applied_to(self, starts: Starts, point: int) -> tuple[Floats, Complexes]:
        """An operating point's values and matrix, in this state."""
        values, matrix = starts.values[point].copy(), starts.matrices[point].copy()
        values[list(self.signals)] = list(self.signals.values())
        matrix[list(self.entries)] += np.array(list(self.entries.values()))
        return values, matrix


def network_state(
    system: System, starts: Starts, point: int, conditions: Conditions, dropped: list[int]
) -> NetworkState:
    """The state under those conditions, with the `dropped` buses out of service."""
    faults = {p: 0j if callable(y) else y for p, y in conditions.faults.items()}
    if unbalanced := {p: y for p, y in conditions.faults.items() if callable(y)}:
        unfaulted, ports = _state(
            system, starts, point, conditions, dict.fromkeys(faults, 0j), dropped
        )
        seen = _Thevenin(system, starts, point, conditions, unfaulted, ports)
        faults |= {place: admittance(seen.at(place)) for place, admittance in unbalanced.items()}
    return _state(system, starts, point, conditions, faults, dropped)[0]


def _state(
    system: System,
    starts: Starts,
    point: int,
    conditions: Conditions,
    faults: Mapping[int | LinePoint, complex],
    dropped: list[int],
) -> tuple[NetworkState, dict[int, TwoPort]]:
    grid, flow, state = system.grid, conditions.flow, NetworkState()
    signals: dict[Hashable, float] = {("dropped", bus): 1.0 for bus in dropped}
    for bus in dropped:
        state.entries[bus] += _GROUNDED_PU
        if (online := (f"load {grid.buses.number[bus]}", "online")) in system.row:
            signals[online] = 0.0
    for bus, admittance in conditions.shunts_pu.items():
        state.entries[bus] += admittance
    for bus, change in conditions.load_changes.items():
        state.entries[bus] += change * starts.loads[point, bus]
        if (factor := (f"load {grid.buses.number[bus]}", "load_factor")) in system.row:
            signals[factor] = 1 + change
    for generator in conditions.tripped:
        state.entries[int(grid.generators.bus[generator])] -= starts.nortons[point, generator]
        signals[grid.generator_names[generator], "online"] = 0.0
    for signal, change in conditions.signal_steps.items():
        if signal not in system.row:
            raise TsabenchError(f"No model of {signal[0]} reads the signal '{signal[1]}'.")
        signals[signal] = starts.values[point, system.row[signal]] + change
    state.signals.update({system.row[name]: value for name, value in signals.items()})

    on_lines: dict[int, dict[float, complex]] = defaultdict(dict)
    for place, admittance in faults.items():
        if isinstance(place, LinePoint):
            on_lines[place.branch][place.position] = admittance
        else:
            state.entries[place] += admittance
    ports, before = {}, flow.grid.branches
    switched = {branch for branch, _ in conditions.open_ends} | conditions.outaged
    for branch in sorted(switched | set(on_lines)):
        closed = [(branch, end) not in conditions.open_ends for end in (FROM_END, TO_END)]
        admittances = _NO_ADMITTANCE
        if any(closed):
            ports[branch] = two_port(grid.branches, branch, closed, on_lines[branch])
            admittances = ports[branch].admittance_pu
        state.branches[branch] = admittances
        for k, admittance in enumerate(admittances.tolist()):
            parts = zip(branch_rows(branch, k), (admittance.real, admittance.imag), strict=True)
            state.signals.update({system.row[n]: part for n, part in parts if n in system.row})
        changes = (admittances - before.admittance_pu[branch]).tolist()
        entries = system.pattern.branch_entries[branch].tolist()
        for entry, change in zip(entries, changes, strict=True):
            state.entries[entry] += change
    return state, ports


class _Thevenin:
    """The impedance that a fault sees: the network, its loads and its machines."""

    def __init__(
        self,
        system: System,
        starts: Starts,
        point: int,
        conditions: Conditions,
        state: NetworkState,
        ports: dict[int, TwoPort],
    ) -> None:
        self._branches, self._ports, self._places = system.grid.branches, ports, conditions.faults
        _, matrix = state.applied_to(starts, point)
        for site in system.converters:  # A current source is an open circuit.
            if site.generator not in conditions.tripped and not site.source.rotor:
                matrix[site.bus] -= starts.nortons[point, site.generator]
        self._factors = splu(csc_array((matrix, system.pattern.positions)))

    def at(self, place: int | LinePoint) -> complex:
        shares, own = np.zeros(self._factors.shape[0], complex), 0j
        if not isinstance(place, LinePoint):
            shares[place] = 1
        elif port := self._ports.get(line := place.branch):
            k = sum(
                isinstance(p, LinePoint) and p.branch == line and p < place for p in self._places
            )
            ends = [self._branches.from_bus[line], self._branches.to_bus[line]]
            shares[ends], own = port.voltage_shares[k], port.impedance_pu[k]
        else:  # The line is open at both ends, so any value will do.
            own = 1j
        return complex(own + shares @ self._factors.solve(shares))
