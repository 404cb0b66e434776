"""Oscillation modes, from the eigenvalues of the integrator's own equations."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from tsabench_hub.dynamics.analysis.eigenvalues import (
    GROWING_PER_S,
    eigenvectors,
    growing_eigenvalues,
    least_damped_eigenvalues,
)
from tsabench_hub.dynamics.analysis.equilibrium import equilibrium_jacobian, without_common_turn
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.descriptor import Descriptor
from tsabench_hub.dynamics.engine.jacobian import Equations, stored_case
from tsabench_hub.dynamics.engine.system import System, rotor_rows, system_of
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.dynamics.events.words import contingency_of
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.signals.ringdown import frequency_and_damping
from tsabench_hub.support.arrays import Complexes
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

BAND_HZ = (0.1, 3.0)
_MOST_DAMPING = 0.5
MOST_STATES_LISTED_WHOLE, _MODES_OF_A_LARGE_GRID = 2000, 20
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Mode:
    """An oscillation, and who takes part in it."""

    frequency_hz: float
    damping_ratio: float
    rotor_share: float
    """The rotor states' part of the mode. A controller's own mode has little."""
    machines: dict[str, float]
    """Participation factors by BUS:ID, largest first and scaled to it, down to 0.05."""
    shape_deg: dict[str, float]
    """The phase of those machines' speeds. Machines near 180 swing against those near 0."""

    def opposes(self, machine: str) -> bool:
        """Whether a machine swings against the one that takes most part."""
        return abs(self.shape_deg.get(machine, 0)) > 90

    @property
    def swing(self) -> str:
        """The main machines, as one side against the other."""
        sides = ([m for m in self.machines if self.opposes(m) == side] for side in (False, True))
        return " against ".join(examples(side, 3) for side in sides if side)


def find_modes(
    grid: PathLike | Grid,
    *,
    trip: str | Sequence[str] | None = None,
    trip_generator: str | int | Sequence[str | int] | None = None,
    stabiliser_gain: float = 1.0,
    accept_suggestions: bool = False,
) -> list[Mode]:
    """The modes at the start, or at the equilibrium after a trip, in rising frequency.

    These are the modes from 0.1 to 3 Hz with under 50% damping, and any mode that grows.
    A grid of over 2,000 states gives only the 20 least damped of that band, and any that grows.
    `stabiliser_gain` multiplies every stabiliser's gain.
    """
    grid = load_grid(grid, accept_suggestions=accept_suggestions)
    if not np.isfinite(stabiliser_gain):
        raise TsabenchError(f"The stabiliser gain must be a number, not {stabiliser_gain}.")
    system = system_of(grid)
    starts = system.start_at_rest(solve_power_flow(grid), stabiliser_gain)
    case = contingency_of({"trip": trip, "trip_generator": trip_generator})
    cases = Cases.of(system, [case.scenario(Equipment(grid, system.sites))], starts=starts)
    if (timeline := cases.timeline(0)).islanded:
        raise TsabenchError(timeline.note)
    if timeline.note:
        say(timeline.note)
    equations = Equations(system, *cases.after_events(0))
    if not equations.states:
        return []
    if (jacobian := equilibrium_jacobian(system, equations)) is None:
        raise TsabenchError(f"{grid.name} has no equilibrium that can be found ({case}).")
    if jacobian.states <= MOST_STATES_LISTED_WHOLE:
        modes = _all_modes(system, equations, jacobian)
    else:
        say(
            f"{grid.name} has {jacobian.states:,} states. Above {MOST_STATES_LISTED_WHOLE:,}, only "
            f"the {_MODES_OF_A_LARGE_GRID} least damped modes from {BAND_HZ[0]:g} to "
            f"{BAND_HZ[1]:g} Hz are listed, with any mode that grows."
        )
        growing = _growing(system, equations, jacobian)
        modes = _weakest_modes(system, equations, jacobian, growing, _MODES_OF_A_LARGE_GRID)
    return sorted(modes, key=lambda mode: mode.frequency_hz)


def least_damped_modes(system: System, count: int) -> list[Mode]:
    """The first of the stored case's modes by damping, without the cost of finding the rest."""
    modes = _weakest_modes(system, *stored_case(system), _stored_growing(system), count)
    return sorted(modes, key=lambda mode: mode.damping_ratio)[:count]


@functools.lru_cache(maxsize=8)
def least_damping_ratio(system: System) -> float:
    """Of the stored case's modes from 0.1 to 3 Hz. It is 0.5 if none has less."""
    found = least_damped_eigenvalues(stored_case(system)[1], BAND_HZ, 1, _MOST_DAMPING)
    return float(frequency_and_damping(found)[1].min(initial=_MOST_DAMPING))


def growth_warning(system: System) -> str | None:
    """A sentence on the stored case's fastest-growing mode, if it has one."""
    if not len(growing := _stored_growing(system)):
        return None
    worst = growing[growing.real.argmax()]
    return (
        "The stored case is not stable by itself: a mode at "
        f"{abs(worst.imag) / (2 * np.pi):.2f} Hz doubles every {np.log(2) / worst.real:.3g} s. "
        "A label of stable may then only mean that the horizon ended first."
    )


@functools.lru_cache(maxsize=8)
def _stored_growing(system: System) -> Complexes:
    return _growing(system, *stored_case(system))


def _growing(system: System, equations: Equations, jacobian: Descriptor) -> Complexes:
    return growing_eigenvalues(without_common_turn(system, equations, jacobian))


def _all_modes(system: System, equations: Equations, jacobian: Descriptor) -> list[Mode]:
    eigenvalues, left, right = scipy.linalg.eig(jacobian.dense(), left=True)
    frequency_hz, damping = frequency_and_damping(eigenvalues)
    in_band = (frequency_hz >= BAND_HZ[0]) & (frequency_hz <= BAND_HZ[1])
    growing = (eigenvalues.real > GROWING_PER_S) & (frequency_hz >= 0)
    if growing.any():
        growing &= len(_growing(system, equations, jacobian)) > 0
    return [
        _mode(system, equations.states, eigenvalues[k], left[:, k], right[:, k])
        for k in np.flatnonzero(in_band & (damping < _MOST_DAMPING) | growing)
    ]


def _weakest_modes(
    system: System, equations: Equations, jacobian: Descriptor, growing: Complexes, count: int
) -> list[Mode]:
    weakest = least_damped_eigenvalues(jacobian, BAND_HZ, count, _MOST_DAMPING)
    return [
        _mode(system, equations.states, value, *eigenvectors(jacobian, value))
        for value in (*growing, *weakest[weakest.real <= GROWING_PER_S])
    ]


def _mode(
    system: System,
    states: list[tuple[str, str]],
    eigenvalue: Complexes,
    left: Complexes,
    shape: Complexes,
) -> Mode:
    (frequency_hz, damping), participation = frequency_and_damping(eigenvalue), np.abs(left * shape)
    by_unit: dict[str, float] = {}
    speed: dict[str, complex] = {}
    rotors, rows = 0.0, {site.name: rotor_rows(site) for site in system.machines}
    for (unit, signal), share, swing in zip(states, participation.tolist(), shape, strict=True):
        by_unit[unit] = by_unit.get(unit, 0.0) + share
        rotors += share * ((unit, signal) in rows.get(unit, ()))
        if unit in rows and (unit, signal) == rows[unit].angle:
            # A speed is its angle's rate, and an inverter's is not a state.
            speed[unit] = complex(eigenvalue * swing)
    largest = max(by_unit.values())
    ranked = sorted(by_unit, key=lambda unit: -by_unit[unit])
    machines = {u: by_unit[u] / largest for u in ranked if by_unit[u] >= _LEAST_SHARE * largest}
    swinging = [unit for unit in machines if speed.get(unit)]
    return Mode(
        frequency_hz=float(frequency_hz),
        damping_ratio=float(damping),
        rotor_share=float(rotors / participation.sum()),
        machines=machines,
        shape_deg={u: float(np.angle(speed[u] / speed[swinging[0]], deg=True)) for u in swinging},
    )
