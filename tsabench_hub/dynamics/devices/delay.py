"""A transport delay, as a Padé approximation."""

from math import comb, perm

from tsabench_hub.dynamics.devices.blocks import lag, transfer
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value

ONE_STEP_S = 0.02
"""The lag that stands for a value that PSS/E keeps from its last time step."""
# For each order, the shortest delay whose poles are no faster than that lag's.
_SHORTEST_S = {1: 0.04, 2: 0.07, 3: 0.102}


def delay(unit: Unit, name: str, signal: Value, delay_s: float) -> Value:
    """exp(-s delay), to the highest order that does not shorten the grid's step.

    A delay too short for the first order is a lag. For delays up to 0.5 s, the error is about 3%
    at most at 1 Hz, and under 0.4% at 0.3 Hz.
    """
    order = max((n for n, shortest in _SHORTEST_S.items() if delay_s >= shortest), default=0)
    if not order:
        return lag(unit, name, signal, delay_s)
    poles = [comb(order, k) / perm(2 * order, k) * delay_s**k for k in range(order + 1)]
    return transfer(unit, name, signal, [(-1) ** k * each for k, each in enumerate(poles)], poles)
