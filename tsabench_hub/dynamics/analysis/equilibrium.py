"""The equilibrium that a grid settles to, in a frame that turns with it."""

import numpy as np

from tsabench_hub.dynamics.devices.machines.machine import Machine
from tsabench_hub.dynamics.devices.model import Role
from tsabench_hub.dynamics.engine.jacobian import Equations
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.arrays import Floats

_TOLERANCE = 1e-8
_MOST_ITERATIONS = 40
_LONGEST_TURN_RAD = 0.5
_SHIFT = 1e-9  # Keeps a state that is held at its limit from making the matrix singular.


def equilibrium_jacobian(system: System, equations: Equations) -> Floats | None:
    """The Jacobian at the equilibrium that Newton's method reaches from the start, if it does.

    Without an infinite bus all rotors may drift at one speed. Without a governor or damping,
    nothing restores the power balance, and they all gain speed at one rate instead.
    """
    angles, speeds = (
        np.array([signal == name for _, signal in system.states]) for name in ("angle", "speed")
    )
    restored = any(
        (isinstance(site.source, Machine) and site.source.d)
        or any(model.role is Role.GOVERNOR for model in site.controllers)
        for site in system.machines
    )
    drifting = [angles] if restored else [angles, speeds]
    if angles.sum() < len(system.machines):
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
