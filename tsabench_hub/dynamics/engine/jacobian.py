"""The Jacobian of the integrator's own equations, and the step that it allows."""

import functools
import math

import numpy as np
from scipy.sparse.linalg import eigs

from tsabench_hub.dynamics.engine.integrator import Program, evaluate, set_network
from tsabench_hub.dynamics.engine.lanes import LANES, allocate
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Complexes, Floats, Ints
from tsabench_hub.support.compilation import compiled
from tsabench_hub.support.errors import TsabenchError

FRAME_RATE_HZ = 60
_NUDGE = 1e-7  # Real stabilisers amplify it ten thousand times, and must not reach their limits.
_SETTLED = 1e-26  # Differences need the network solved far more closely than a step does.
# Runge-Kutta is stable up to 2.78. The rest is room for faults, which speed up the dampers.
_SAFE_STEP_TIMES_RATE = 1.0
_MOST_STEPS_A_FRAME = 200
_MOST_STATES_SOLVED_WHOLE = 400


class Equations:
    """The states' rates as a function of the states, at one point's set-points and network."""

    def __init__(self, system: System, values: Floats, matrix: Complexes) -> None:
        self._system, self._values, self._matrix = system, values, matrix
        self.states = [state for state in system.states if self.is_connected(state[0])]
        """Those of the units that are connected."""
        self._states = system.rows(self.states)
        self._rates = system.rows([("rate", state) for state in self.states])
        self.start = values[self._states]

    def is_connected(self, site: str) -> bool:
        row = self._system.row.get((site, "online"))
        return row is None or bool(self._values[row])

    def read(self, states: Floats, rows: Ints) -> Floats:
        """[case, row]: any rows, after evaluating each case of `states`."""
        system = self._system
        memory, found = allocate(len(system.row)), np.empty((len(states), len(rows)))
        memory[:] = self._values[:, None]
        memory[system.program.settled] = _SETTLED
        _read(system.program, memory, self._matrix, self._states, states, rows, found)
        return found

    def within_limits(self, state: Floats) -> Floats:
        """The state, with any limited part brought back to its limit."""
        return self.read(state[None], self._states)[0]

    def linearise(self, state: Floats) -> tuple[Floats, Floats]:
        """The rates and their Jacobian, by central differences."""
        nudges = _NUDGE * np.eye(len(state))
        rates = self.read(np.vstack([state + nudges, state - nudges, state]), self._rates)
        return rates[-1], (rates[: len(state)] - rates[len(state) : -1]).T / (2 * _NUDGE)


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
    for lane in range(LANES):
        set_network(program, memory, lane, matrix.copy())
    for first in range(0, len(states), LANES):
        lanes = min(LANES, len(states) - first)
        for n in range(len(state_rows)):
            for lane in range(lanes):
                memory[state_rows[n], lane] = states[first + lane, n]
        evaluate(program, memory)
        for n in range(len(rows)):
            for lane in range(lanes):
                found[first + lane, n] = memory[rows[n], lane]


def _spectral_radius(matrix: Floats) -> float:
    if len(matrix) <= _MOST_STATES_SOLVED_WHOLE:
        return float(np.abs(np.linalg.eigvals(matrix)).max())
    start = np.random.default_rng(0).standard_normal(len(matrix))
    return float(np.abs(eigs(matrix, 2, v0=start, ncv=40, tol=1e-4)[0]).max())


@functools.lru_cache(maxsize=8)
def fastest_rate_per_s(system: System) -> float:
    """The largest magnitude of an eigenvalue of the stored case."""
    if not system.states:
        raise TsabenchError(f"{system.grid.dyr}: no model has a state, so nothing can move.")
    start = system.base_start
    equations = Equations(system, start.values[0], start.matrices[0])
    _, jacobian = equations.linearise(equations.start)
    fastest = _spectral_radius(jacobian) if np.isfinite(jacobian).all() else np.inf
    if fastest > _MOST_STEPS_A_FRAME * FRAME_RATE_HZ * _SAFE_STEP_TIMES_RATE:
        unit, state = system.states[int(np.argmax(np.abs(jacobian.diagonal())))]
        raise TsabenchError(
            f"{system.grid.dyr}: a mode at {fastest:.3g} per second is too fast to integrate. "
            f"Check the time constant of '{state}' at generator {unit}: zero removes a block."
        )
    return max(fastest, *(site.source.faulted_rate_per_s for site in system.sites))


def safe_step_s(system: System) -> float:
    """The grid's step, 1 / (60 k), from the fastest mode of its base case."""
    steps = fastest_rate_per_s(system) / (FRAME_RATE_HZ * _SAFE_STEP_TIMES_RATE)
    return 1 / (FRAME_RATE_HZ * max(1, math.ceil(steps)))
