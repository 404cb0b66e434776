"""The Jacobian of the integrator's own equations, and the step that it allows."""

import functools
import itertools
import math

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigs

from tsabench_hub.dynamics.engine.coupling import coupling_of
from tsabench_hub.dynamics.engine.descriptor import Descriptor
from tsabench_hub.dynamics.engine.integrator import Program, evaluate, set_network
from tsabench_hub.dynamics.engine.lanes import LANES, allocate, call
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Complexes, Floats, Ints
from tsabench_hub.support.compilation import compiled
from tsabench_hub.support.errors import TsabenchError

FRAME_RATE_HZ = 60
_NUDGE = 1e-7  # Real stabilisers amplify it ten thousand times, and must not reach their limits.
_TOLERANCE = 1e-26  # Differences need the network solved far more closely than a step does.
# Runge-Kutta is stable up to 2.78. The rest is room for faults, which speed up the dampers.
_SAFE_STEP_TIMES_RATE = 1.0
_MOST_STEPS_A_FRAME = 200


class Equations:
    """The states' rates as a function of the states, at one point's set-points and network."""

    def __init__(self, system: System, values: Floats, matrix: Complexes) -> None:
        self._system, self._values, self._matrix = system, values, matrix
        self._coupling = coupling = coupling_of(system)
        self.connected = (coupling.online_rows < 0) | (values[coupling.online_rows] != 0)
        """For each of the system's states, whether its unit is connected."""
        self.states = list(itertools.compress(system.states, self.connected.tolist()))
        """Those of the units that are connected."""
        self._kept = np.ones(len(coupling.colours), bool)
        self._kept[: len(self.connected)] = self.connected
        self._states = coupling.variable_rows[self._kept][: len(self.states)]
        self.start = values[self._states]

    def is_connected(self, site: str) -> bool:
        row = self._system.row.get((site, "online"))
        return row is None or bool(self._values[row])

    def read(self, states: Floats, rows: Ints) -> Floats:
        """[case, row]: any rows, after evaluating each case of `states`."""
        found = np.empty((len(states), len(rows)))
        _read(self._system.program, self._memory(), self._matrix, self._states, states, rows, found)
        return found

    def within_limits(self, state: Floats) -> Floats:
        """The state, with any limited part brought back to its limit."""
        return self.read(state[None], self._states)[0]

    def linearise(self, state: Floats) -> tuple[Floats, Descriptor]:
        """The rates and their Jacobian, by central differences of the devices' equations."""
        coupling, count = self._coupling, len(self.connected)
        rates, voltages = coupling.rate_rows, coupling.variable_rows[count:]
        solved = self.read(state[None], np.concatenate([rates, voltages]))[0]
        point = np.concatenate([self._values[coupling.variable_rows[:count]], solved[count:]])
        point[:count][self.connected] = state

        identity = np.equal(*self._system.pattern.positions).astype(complex)
        slopes = _device_slopes(
            self._system.program,
            self._memory(),
            identity,
            point,
            coupling.variable_rows,
            rates,
            coupling.colours,
            coupling.rows,
            coupling.columns,
        )
        values = np.concatenate([slopes, -coupling.network(self._matrix)])
        rows = np.concatenate([coupling.rows, coupling.network_rows])
        columns = np.concatenate([coupling.columns, coupling.network_columns])
        used, position = (values != 0) & self._kept[rows] & self._kept[columns], self._kept.cumsum()
        rows, columns = position[rows[used]] - 1, position[columns[used]] - 1
        jacobian = Descriptor(values[used], rows, columns, len(state), int(position[-1]))
        return solved[:count][self.connected], jacobian

    def _memory(self) -> Floats:
        memory = allocate(len(self._values))
        memory[:] = self._values[:, None]
        memory[self._system.program.tolerance] = _TOLERANCE
        return memory


@compiled
def _connect(program: Program, memory: Floats, matrix: Complexes) -> None:
    set_network(program, memory, 0, matrix.copy())
    for entry in range(len(program.factor_rows)):
        for part in (1, 2):
            for lane in range(1, LANES):
                row = program.factor_rows[entry, part]
                memory[row, lane] = memory[row, 0]


@compiled
def _read(
    program: Program,
    memory: Floats,
    matrix: Complexes,
    state_rows: Ints,
    states: Floats,
    rows: Ints,
    found: Floats,
) -> None:
    _connect(program, memory, matrix)
    for first in range(0, len(states), LANES):
        for n in range(len(state_rows)):
            for lane in range(LANES):  # Spare lanes repeat the last case, and so settle as soon.
                memory[state_rows[n], lane] = states[min(first + lane, len(states) - 1), n]
        evaluate(program, memory)
        for n in range(len(rows)):
            for lane in range(min(LANES, len(states) - first)):
                found[first + lane, n] = memory[rows[n], lane]


@compiled
def _nudge(memory: Floats, rows: Ints, point: Floats, colours: Ints, first: int) -> None:
    """Each pair of lanes takes one colour, from `first` on, and moves it up and down."""
    for n in range(len(rows)):
        for lane in range(LANES):
            sign = (colours[n] == first + lane // 2) * (1 - 2 * (lane % 2))
            memory[rows[n], lane] = point[n] + sign * _NUDGE


@compiled
def _device_slopes(
    program: Program,
    memory: Floats,
    identity: Complexes,
    point: Floats,
    variable_rows: Ints,
    rate_rows: Ints,
    colours: Ints,
    equations: Ints,
    variables: Ints,
) -> Floats:
    """The slope of each of `equations` by its one of `variables`, with the others held.

    With the identity as its matrix, the network's solve gives back the injected currents.
    """
    _connect(program, memory, identity)
    count, slopes = len(rate_rows), np.zeros(len(equations))
    values = np.zeros((len(point), LANES))
    for first in range(0, colours.max() + 1, LANES // 2):
        _nudge(memory, variable_rows, point, colours, first)
        call(program.inject, memory)
        call(program.solve, memory)
        for n in range(count, len(point), 2):
            for lane in range(LANES):
                values[n, lane] = memory[variable_rows[n + 1], lane]
                values[n + 1, lane] = memory[variable_rows[n], lane]
        _nudge(memory, variable_rows[count:], point[count:], colours[count:], first)
        call(program.derive, memory)
        for n in range(count):
            for lane in range(LANES):
                values[n, lane] = memory[rate_rows[n], lane]
        for k in range(len(slopes)):
            n, lane = equations[k], 2 * (colours[variables[k]] - first)
            if 0 <= lane < LANES:
                slopes[k] = (values[n, lane] - values[n, lane + 1]) / (2 * _NUDGE)
    return slopes


@functools.lru_cache(maxsize=8)
def stored_case(system: System) -> tuple[Equations, Descriptor]:
    """The equations of the grid as loaded in its files, and their Jacobian at rest."""
    start = system.base_start
    equations = Equations(system, start.values[0], start.matrices[0])
    return equations, equations.linearise(equations.start)[1]


def _spectral_radius(jacobian: Descriptor) -> float:
    if jacobian.is_small:
        return float(np.abs(np.linalg.eigvals(jacobian.dense())).max())
    start = np.random.default_rng(0).standard_normal(jacobian.states)
    product = LinearOperator((jacobian.states,) * 2, jacobian.times, dtype=float)
    return float(np.abs(eigs(product, 2, v0=start, ncv=40, tol=1e-4)[0]).max())


@functools.lru_cache(maxsize=8)
def fastest_rate_per_s(system: System) -> float:
    """The largest magnitude of an eigenvalue of the stored case."""
    if not system.states:
        raise TsabenchError(f"{system.grid.dyr}: no model has a state, so nothing can move.")
    equations, jacobian = stored_case(system)
    fastest = _spectral_radius(jacobian) if jacobian.is_finite else np.inf
    if fastest > _MOST_STEPS_A_FRAME * FRAME_RATE_HZ * _SAFE_STEP_TIMES_RATE:
        unit, state = equations.states[jacobian.stiffest_state()]
        raise TsabenchError(
            f"{system.grid.dyr}: a mode at {fastest:.3g} per second is too fast to integrate. "
            f"Check the time constant of '{state}' at generator {unit}: zero removes a block."
        )
    return max(fastest, *(site.source.faulted_rate_per_s for site in system.sites))


def safe_step_s(system: System) -> float:
    """The grid's step, 1 / (60 k), from the fastest mode of its base case."""
    steps = fastest_rate_per_s(system) / (FRAME_RATE_HZ * _SAFE_STEP_TIMES_RATE)
    return 1 / (FRAME_RATE_HZ * max(1, math.ceil(steps)))
