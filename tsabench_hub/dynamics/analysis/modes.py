"""Oscillation modes, from the eigenvalues of the integrator's own equations."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from tsabench_hub.dynamics.analysis.equilibrium import equilibrium_jacobian
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import Equations
from tsabench_hub.dynamics.engine.system import System, rotor_rows, system_of
from tsabench_hub.dynamics.events.conditions import Equipment
from tsabench_hub.dynamics.events.words import contingency_of
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.signals.ringdown import frequency_and_damping
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

BAND_HZ = (0.1, 3.0)
_MOST_DAMPING = 0.5
_GROWING_PER_S = 1e-3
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
    eigenvalues, left, right = scipy.linalg.eig(jacobian, left=True)
    frequency_hz, damping = frequency_and_damping(eigenvalues)
    in_band = (frequency_hz >= BAND_HZ[0]) & (frequency_hz <= BAND_HZ[1])
    growing = (eigenvalues.real > _GROWING_PER_S) & (frequency_hz >= 0)
    if growing.any():
        growing &= _fastest_growing(system, equations, jacobian).real > _GROWING_PER_S
    modes = [
        _mode(
            system,
            equations.states,
            frequency_hz[k],
            damping[k],
            np.abs(left[:, k] * right[:, k]),
            right[:, k],
        )
        for k in np.flatnonzero(in_band & (damping < _MOST_DAMPING) | growing)
    ]
    return sorted(modes, key=lambda mode: mode.frequency_hz)


@functools.lru_cache(maxsize=8)
def growth_warning(system: System) -> str | None:
    """A sentence on the stored case's fastest-growing mode, if it has one."""
    start = system.base_start
    equations = Equations(system, start.values[0], start.matrices[0])
    worst = _fastest_growing(system, equations, equations.linearise(equations.start)[1])
    if worst.real < _GROWING_PER_S:
        return None
    return (
        "The stored case is not stable by itself: a mode at "
        f"{abs(worst.imag) / (2 * np.pi):.2f} Hz doubles every {np.log(2) / worst.real:.3g} s. "
        "A label of stable may then only mean that the horizon ended first."
    )


def _fastest_growing(system: System, equations: Equations, jacobian: Floats) -> complex:
    """The eigenvalue furthest to the right, apart from that of turning all angles together.

    With no damping that one is a double zero, which rounding splits into a false growing mode.
    """
    angles = {rotor_rows(site).angle for site in system.machines}
    turn = np.array([state in angles for state in equations.states], float)
    if not any(equations.is_connected(site.name) for site in system.infinite_buses):
        jacobian = jacobian - np.outer(turn, turn)  # Moves that eigenvalue alone (Brauer).
    eigenvalues = np.linalg.eigvals(jacobian)
    return complex(eigenvalues[eigenvalues.real.argmax()])


def least_damped(jacobian: Floats, band_hz: tuple[float, float]) -> tuple[float, float] | None:
    """The frequency and damping ratio of the least damped mode in a band."""
    frequency_hz, damping = frequency_and_damping(np.linalg.eigvals(jacobian).astype(complex))
    inside = np.flatnonzero((frequency_hz >= band_hz[0]) & (frequency_hz <= band_hz[1]))
    if not len(inside):
        return None
    least = inside[damping[inside].argmin()]
    return float(frequency_hz[least]), float(damping[least])


def _mode(
    system: System,
    states: list[tuple[str, str]],
    frequency_hz: float,
    damping: float,
    participation: Floats,
    shape: Floats,
) -> Mode:
    by_unit: dict[str, float] = {}
    speed: dict[str, complex] = {}
    rotors, rows = 0.0, {site.name: rotor_rows(site) for site in system.machines}
    for (unit, signal), share, swing in zip(states, participation, shape, strict=True):
        by_unit[unit] = by_unit.get(unit, 0.0) + float(share)
        rotors += share * ((unit, signal) in rows.get(unit, ()))
        if unit in rows and (unit, signal) == rows[unit].speed:
            speed[unit] = complex(swing)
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
