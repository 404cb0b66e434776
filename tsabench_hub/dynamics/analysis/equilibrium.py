"""The equilibrium that a grid settles to, in a frame that turns with it."""

import functools

import numpy as np

from tsabench_hub.dynamics.devices.bus_frequency import is_tracked_angle
from tsabench_hub.dynamics.devices.machines.gencls import GENCLS
from tsabench_hub.dynamics.devices.model import Role
from tsabench_hub.dynamics.engine.descriptor import Descriptor
from tsabench_hub.dynamics.engine.jacobian import Equations
from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.support.arrays import Bools

_TOLERANCE = 1e-8
_MOST_ITERATIONS = 40
_LONGEST_TURN_RAD = 0.5
_SHIFT = 1e-9  # Keeps a state that is held at its limit from making the matrix singular.


def equilibrium_jacobian(system: System, equations: Equations) -> Descriptor | None:
    """The Jacobian at the equilibrium that Newton's method reaches from the start, if it does.

    Without an infinite bus all rotors may drift at one speed. Among classical machines with no
    governor or damping, nothing restores the power balance, and all gain speed at one rate instead.
    """
    connected = [site for site in system.machines if equations.is_connected(site.name)]
    angles = _angles(system, equations)
    restored = any(
        not isinstance(site.source, GENCLS)
        or site.source.d
        or any(model.role is Role.GOVERNOR for model in site.controllers)
        for site in connected
    )
    drifting = [] if _is_anchored(system, equations) else [angles]
    if drifting and not restored:
        speeds = {rotor_rows(site).speed for site in connected}
        drifting.append(np.array([state in speeds for state in equations.states]))
    drifts = np.array(drifting, float).reshape(-1, len(angles))
    pins = drifts.argmax(axis=1)
    state = equations.start
    for _ in range(_MOST_ITERATIONS):
        rates, jacobian = equations.linearise(state)
        if not jacobian.is_finite:
            return None
        if np.abs(rates - drifts.T @ rates[pins]).max() < _TOLERANCE:
            return jacobian
        try:
            step = jacobian.bordered(drifts, pins, slack=0).solve(-rates, _SHIFT)
        except np.linalg.LinAlgError:
            return None
        turn = np.abs(step[angles]).max(initial=_LONGEST_TURN_RAD)
        state = equations.within_limits(state + step * _LONGEST_TURN_RAD / turn)
    return None


def without_common_turn(system: System, equations: Equations, jacobian: Descriptor) -> Descriptor:
    """The Jacobian with the eigenvalue of turning all angles together moved from 0 to -1.

    With no damping that one is a double zero, which rounding splits into a false growing mode.
    No other eigenvalue moves (Brauer's theorem).
    """
    if _is_anchored(system, equations):
        return jacobian
    turn = _angles(system, equations)[None].astype(float)
    return jacobian.bordered(turn, turn.argmax(axis=1), slack=1)


def _is_anchored(system: System, equations: Equations) -> bool:
    return any(equations.is_connected(site.name) for site in system.infinite_buses)


def _angles(system: System, equations: Equations) -> Bools:
    return _all_angles(system)[equations.connected]


@functools.lru_cache(maxsize=8)
def _all_angles(system: System) -> Bools:
    """The states that turn when the whole grid does."""
    rotors = {rotor_rows(site).angle for site in system.machines}
    return np.array([state in rotors or is_tracked_angle(state) for state in system.states], bool)
