"""Blocks that several voltage regulators share."""

from collections.abc import Callable

from tsabench_hub.dynamics.devices.blocks import limit, limited_lag, limited_pi, washout
from tsabench_hub.dynamics.devices.model import Unit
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
    return limit(unit, name, lagged + lead_s / lag_s * (signal - lagged), low, high)


def around_lagged_feedback(
    unit: Unit, error: Value, forward: Callable[[Value], Value], kf: float, *lags_s: float
) -> Value:
    """A regulator's output, with s KF / ((1 + s TF1)(1 + s TF2)) of it taken from its error."""
    if not kf:
        return forward(error)
    if unit.starting:
        unit["lagged feedback"] = 0.0
    output = forward(error - unit["lagged feedback"])
    rate = washout(unit, "rate feedback", output, kf, lags_s[0])
    unit.set_rate("lagged feedback", (rate - unit["lagged feedback"]) / lags_s[1])
    return output
