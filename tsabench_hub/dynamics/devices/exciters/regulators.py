"""Blocks that several voltage regulators share."""

from tsabench_hub.dynamics.devices.blocks import (
    clip,
    limit,
    limited_lag,
    limited_pi,
    limits_in_force,
)
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


def start_pi(unit: Unit, name: str, output: Value, kp: float, ki: float) -> Value:
    """Start a PI regulator at this output. Returns its error, which is zero if it integrates."""
    if not ki:
        return output / kp
    unit[name] = output
    return 0.0


def pi_regulator(
    unit: Unit, name: str, error: Value, kp: float, ki: float, low: float, high: float
) -> Value:
    """kp + ki / s, with a non-windup limit. It has no state if ki is zero."""
    if not ki:
        return limit(unit, name, kp * error, low, high)
    return limited_pi(unit, name, kp * error, ki * error, low, high)


def limited_lead_lag(
    unit: Unit, name: str, signal: Value, lead_s: float, lag_s: float, low: float, high: float
) -> Value:
    """(1 + s lead) / (1 + s lag), where neither the output nor the state passes the limit."""
    if lag_s in (0, lead_s):
        return limit(unit, name, signal, low, high)
    lagged = limited_lag(unit, name, signal, lag_s, low, high)
    output = lagged + lead_s / lag_s * (signal - lagged)
    return clip(output, *limits_in_force(unit, name, low, high))
