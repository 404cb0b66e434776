"""Traces that iterate the network's solve, where some currents follow a `guess` of the voltage."""

import numpy as np

from tsabench_hub.dynamics.engine.tracer import Trace, Value, assign, each

_MOST_MIXING, _LARGEST_MIXING = 0.98, 20.0
_REAL_ITERATIONS, _COMPLEX_ITERATIONS = 25, 10


def first_guess(buses: list[int]) -> list[Trace]:
    """Before a solve."""
    return [*each(buses, _guess), assign({"trend": 0.0, "iteration": 0.0} if buses else {})]


def change(buses: list[int]) -> list[Trace]:
    """After each iteration: `change`, the summed squared error of the guess."""
    return [assign({"change": 0.0}), *each(buses, _add_change)]


def next_guess(buses: list[int]) -> list[Trace]:
    """Before each further iteration."""
    return [
        assign({"overlap_re": 0.0, "overlap_im": 0.0, "progress": 1e-30}),
        *each(buses, _compare_residuals),
        *each(["iteration"], _choose_mixing),
        *each(buses, _relax_guess),
    ]


def _guess(memory: Trace, bus: int) -> None:
    """Start from the last voltage. Where `trend` is 1, go on as it moved in the last half step."""
    trend = memory["trend"]
    for part in ("re", "im"):
        last, earlier = memory[f"v_{part}", bus], memory[f"earlier_{part}", bus]
        memory[f"guess_{part}", bus] = np.where(trend > 0, last + (last - earlier), last)
        memory[f"earlier_{part}", bus] = np.where(np.abs(trend) > 0, last, earlier)


def _residual(memory: Trace, bus: int) -> list[Value]:
    return [memory[f"v_{part}", bus] - memory[f"guess_{part}", bus] for part in ("re", "im")]


def _add_change(memory: Trace, bus: int) -> None:
    x, y = _residual(memory, bus)
    memory["change"] = memory["change"] + (x * x + y * y)


def _compare_residuals(memory: Trace, bus: int) -> None:
    rows = [("residual", (part, bus)) for part in ("v_re", "v_im")]
    a, b = _residual(memory, bus)
    x, y = a - memory[rows[0]], b - memory[rows[1]]
    memory["overlap_re"] = memory["overlap_re"] + (x * a + y * b)
    memory["overlap_im"] = memory["overlap_im"] + (x * b - y * a)
    memory["progress"] = memory["progress"] + (x * x + y * y)
    memory[rows[0]], memory[rows[1]] = a, b


def _choose_mixing(memory: Trace, turn: str) -> None:
    """Anderson's weight for the iterate before the last: that which leaves the least residual.

    A real weight suits inverters, and loads at constant power may need a complex one, so the two
    take turns. Above 1, a weight would lead to a solution that the network cannot hold.
    """
    count = memory[turn]
    a, b = (memory[f"overlap_{part}"] / memory["progress"] for part in ("re", "im"))
    b = np.where(count > _REAL_ITERATIONS, b, 0.0)
    usable = (count > 0) & (a < _MOST_MIXING) & (a * a + b * b < _LARGEST_MIXING**2)
    memory["mixing_re"], memory["mixing_im"] = np.where(usable, a, 0.0), np.where(usable, b, 0.0)
    memory[turn] = np.where(count < _REAL_ITERATIONS + _COMPLEX_ITERATIONS, count + 1, 1.0)


def _relax_guess(memory: Trace, bus: int) -> None:
    """A lane that has converged keeps its guess, so that slower lanes do not change its result."""
    solved = memory["change"] <= memory["tolerance"]
    a, b = memory["mixing_re"], memory["mixing_im"]
    x, y = (memory[f"iterate_{part}", bus] - memory[f"v_{part}", bus] for part in ("re", "im"))
    for part, move in (("re", a * x - b * y), ("im", a * y + b * x)):
        guess, last = (f"guess_{part}", bus), memory[f"v_{part}", bus]
        memory[guess] = np.where(solved, memory[guess], last + move)
        memory[f"iterate_{part}", bus] = last
