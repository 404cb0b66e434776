"""The equilibrium that a grid settles to, in a frame that turns with it."""

import numpy as np

from tsabench_hub.dynamics.devices.machines.gencls import GENCLS
from tsabench_hub.dynamics.devices.model import Role
from tsabench_hub.dynamics.engine.jacobian import Equations
from tsabench_hub.dynamics.engine.system import System, rotor_rows
from tsabench_hub.support.arrays import Floats

_TOLERANCE = 1e-8
_MOST_ITERATIONS = 40
_LONGEST_TURN_RAD = 0.5
_SHIFT = 1e-9  # Keeps a state that is held at its limit from making the matrix singular.


def equilibrium_jacobian(system: System, equations: Equations) -> Floats | None:
    """The Jacobian at the equilibrium that Newton's method reaches from the start, if it does.

    Without an infinite bus all rotors may drift at one speed. Among classical machines with no
    governor or damping, nothing restores the power balance, and all gain speed at one rate instead.
    """
    held = set(equations.states)
    connected = [site for site in system.machines if equations.is_connected(site.name)]
    rotors = [rotor_rows(site) for site in connected]
    angles, speeds = (
        np.array([state in rows for state in equations.states])
        for rows in ({rotor.angle for rotor in rotors}, {rotor.speed for rotor in rotors})
    )
    restored = any(
        not isinstance(site.source, GENCLS)
        or site.source.d
        or any(model.role is Role.GOVERNOR for model in site.controllers)
        for site in connected
    )
    drifting = [angles] if restored else [angles, speeds]
    if any(rotor.angle not in held for rotor in rotors):
        drifting = []
    drifts = np.array(drifting, float).reshape(-1, len(angles))
    pins = np.eye(len(angles))[drifts.argmax(axis=1)]
    state = equations.start
    for _ in range(_MOST_ITERATIONS):
        rates, jacobian = equations.linearise(state)
        if not np.isfinite(jacobian).all():
            return None
        if np.abs(rates - drifts.T @ (pins @ rates)).max() < _TOLERANCE:
            return jacobian
        shifted = jacobian - _SHIFT * np.eye(len(state))
        bordered = np.block([[shifted, -drifts.T], [pins, np.zeros((len(pins), len(pins)))]])
        try:
            step = np.linalg.solve(bordered, np.append(-rates, np.zeros(len(pins))))[: len(state)]
        except np.linalg.LinAlgError:
            return None
        turn = np.abs(step[angles]).max(initial=_LONGEST_TURN_RAD)
        state = equations.within_limits(state + step * _LONGEST_TURN_RAD / turn)
    return None
