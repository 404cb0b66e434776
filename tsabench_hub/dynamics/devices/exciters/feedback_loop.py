"""A rate feedback around a regulator, where the loop may have no lag and is then solved."""

from collections import defaultdict
from collections.abc import Callable

from tsabench_hub.dynamics.devices.blocks import clip, limits_in_force
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value

Linear = Callable[[Unit, Value], Value]
"""Blocks with no limit, from an input to an output."""
Limit = tuple[str, Value, Value]
"""A limit's name and its ends."""


def solved_output(
    unit: Unit, signal: Value, feedback: Linear, first: Limit | None, path: Linear, last: Limit
) -> Value:
    """The y in y = last(path(first(signal - feedback(y)))), at the present states.

    Nothing is set, so the caller runs the blocks afterwards, with y as the feedback's input. Each
    part rises with its input, so the solution is the linear one, cut to what the limits let out.
    """
    (gain, offset), (back, held) = _at_once(unit, path), _at_once(unit, feedback)
    output = (gain * (signal - held) + offset) / (1 + gain * back)
    if first:
        output = clip(output, *(gain * end + offset for end in limits_in_force(unit, *first)))
    return clip(output, *limits_in_force(unit, *last))


def amplifier_output(
    unit: Unit,
    lag_s: float,
    signal: Value,
    feedback: Linear,
    first: Limit | None,
    path: Linear,
    last: Limit,
) -> Value:
    """As `solved_output`, where `last` is a `limited_lag` that `start` has set."""
    if unit.starting:
        return unit[last[0]]
    if lag_s:  # Within a step, the state can be far past its limit.
        return clip(unit[last[0]], *limits_in_force(unit, *last))
    return solved_output(unit, signal, feedback, first, path, last)


def _at_once(unit: Unit, blocks: Linear) -> tuple[Value, Value]:
    """The gain and the offset from input to output, found on a copy of the blocks' states."""
    copy = Unit(unit.grid, unit.site, defaultdict(float))
    gain = blocks(copy, 1.0) - blocks(copy, 0.0)
    for _, state in copy.states:
        copy[state] = unit[state]
    return gain, blocks(copy, 0.0)
