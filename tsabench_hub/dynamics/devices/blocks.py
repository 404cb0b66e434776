"""The blocks that controllers are built from. Each starts at rest on its input."""

from collections.abc import Sequence

import numpy as np

from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

_LIMIT_TOLERANCE = 1e-7


def transfer(
    unit: Unit, name: str, signal: Value, numerator: Sequence[float], denominator: Sequence[float]
) -> Value:
    """A ratio of polynomials in s, lowest power first, whose denominator begins with 1.

    Zero time constants in the denominator remove the block.
    """
    order = max(power for power, factor in enumerate(denominator) if factor)
    if order == 0:
        return signal
    if any(numerator[order + 1 :]):
        raise TsabenchError(f"the {name} has more zeros than poles.")
    states = [f"{name} {power}" for power in range(order)]
    if unit.starting:
        for power, state in enumerate(states):
            unit[state] = signal * (power == 0)
    # Controllable form: signal / denominator, and its derivatives.
    chain = [unit[state] for state in states]
    highest = signal
    for factor, value in zip(denominator, chain, strict=False):
        highest = highest - factor * value
    chain.append(highest / denominator[order])
    for state, rate in zip(states, chain[1:], strict=True):
        unit.set_rate(state, rate)
    return sum(factor * value for factor, value in zip(numerator, chain, strict=False))


def lag(unit: Unit, name: str, signal: Value, lag_s: float) -> Value:
    """1 / (1 + s lag)."""
    return transfer(unit, name, signal, [1], [1, lag_s])


def lead_lag(unit: Unit, name: str, signal: Value, lead_s: float, lag_s: float) -> Value:
    """(1 + s lead) / (1 + s lag)."""
    return signal if lead_s == lag_s else transfer(unit, name, signal, [1, lead_s], [1, lag_s])


def washout(unit: Unit, name: str, signal: Value, gain_s: float, lag_s: float) -> Value:
    """s gain / (1 + s lag)."""
    return transfer(unit, name, signal, [0, gain_s], [1, lag_s])


def clip(signal: Value, low: Value, high: Value) -> Value:
    """A limit that may be active at rest."""
    return np.minimum(np.maximum(signal, low), high)


def deadband(signal: Value, low: float, high: float) -> Value:
    """How far a signal lies outside a band."""
    return signal - clip(signal, low, high)


def limit(unit: Unit, name: str, signal: Value, low: Value, high: Value) -> Value:
    """A limit within which the start must lie, unless the user has it widened."""
    if unit.starting and unit.site.widened:  # Ends that are inverted move past each other.
        unit.leeway(name, low - np.minimum(signal, high), np.maximum(signal, low) - high)
    limited = clip(signal, *limits_in_force(unit, name, low, high))
    if not unit.starting or unit.start.widening:
        return limited
    for inside, end, side in (
        (signal >= low - _LIMIT_TOLERANCE, low, "below its lower"),
        (signal <= high + _LIMIT_TOLERANCE, high, "above its upper"),
    ):
        if not np.all(inside):
            value, bound = (x.flat[np.argmin(inside)] for x in np.broadcast_arrays(signal, end))
            unit.require(inside, f"the {name} starts at {value:.6g}, {side} limit of {bound:.6g}")
            limited = np.where(inside, limited, signal)  # Later blocks are then judged fairly.
    return limited


def limits_in_force(unit: Unit, name: str, low: Value, high: Value) -> tuple[Value, Value]:
    """The ends of a `limit`, with any widening. An end that varies is moved by a constant."""
    if not unit.site.widened:
        return low, high
    down, up = unit.leeway(name)
    return low - down, high + up


def limited_state(unit: Unit, name: str, low: Value, high: Value) -> Value:
    """A state under a non-windup limit. Give its rate to `set_limited_rate`."""
    unit[name] = limit(unit, name, unit[name], low, high)
    return unit[name]


def set_limited_rate(unit: Unit, name: str, rate: Value, low: Value, high: Value) -> None:
    """Stop a state that pushes against its limit."""
    state, (low, high) = unit[name], limits_in_force(unit, name, low, high)
    rate = np.where(state >= high, np.minimum(rate, 0.0), rate)
    unit.set_rate(name, np.where(state <= low, np.maximum(rate, 0.0), rate))


def limited_lag(
    unit: Unit, name: str, signal: Value, lag_s: float, low: Value, high: Value
) -> Value:
    """1 / (1 + s lag), with a non-windup limit."""
    if lag_s == 0:
        return limit(unit, name, signal, low, high)
    if unit.starting:
        unit[name] = signal
    state = limited_state(unit, name, low, high)
    set_limited_rate(unit, name, (signal - state) / lag_s, low, high)
    return state


def limited_pi(unit: Unit, name: str, direct: Value, rate: Value, low: Value, high: Value) -> Value:
    """An integrator plus a direct part, under a limit at which the integrator stops."""
    wanted = unit[name] + direct
    output = limit(unit, name, wanted, low, high)
    low, high = limits_in_force(unit, name, low, high)
    rate = np.where(wanted >= high, np.minimum(rate, 0.0), rate)
    unit.set_rate(name, np.where(wanted <= low, np.maximum(rate, 0.0), rate))
    return output
