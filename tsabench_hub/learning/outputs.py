"""What a model may return, and how that is read as named outputs. It needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tsabench_hub.learning.tensors import Shape, fits
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.errors import TsabenchError, unknown

_ROUNDING = 1e-6  # A float32 sum of probabilities can pass 1 in its last place.


@dataclass(frozen=True)
class Output:
    """What a model gives for a task: its name, its shape in one row, and its valid range."""

    name: str
    shape: Shape = ()
    low: float = -1e6
    high: float = 1e6
    is_probability: bool = False

    @classmethod
    def probability(cls, name: str, shape: Shape = ()) -> Self:
        """A single one may also be given as two class scores, or by a classifier."""
        return cls(name, shape, 0, 1, is_probability=True)

    @property
    def is_binary(self) -> bool:
        """Whether it is the probability of one of two classes."""
        return self.is_probability and not self.shape

    def read(self, values: Floats) -> Floats | None:
        """[row, *shape], or None if the values have another shape."""
        if fits(values.shape[1:], self.shape):
            return values
        if not self.shape and values.shape[1:] == (1,):
            return values[:, 0]
        if self.is_binary and values.shape[1:] == (2,):
            logistic = (1 + np.tanh((values[:, 1] - values[:, 0]) / 2)) / 2
            return values[:, 1] if are_probabilities(values) else logistic
        return None

    def check(self, values: Floats, ids: Array) -> None:
        """Refuse values that cannot be scored, with their count and the first examples."""
        flat = values.reshape(len(values), -1)
        hint = " (a logit needs a sigmoid)" if self.is_probability else ""
        outside = (flat < self.low - _ROUNDING) | (flat > self.high + _ROUNDING)
        for problem, wrong in (
            ("missing, NaN or infinite", ~np.isfinite(flat)),
            (f"outside {self.low:,.10g} to {self.high:,.10g}{hint}", outside),
        ):
            if len(rows := np.flatnonzero(wrong.any(axis=1))):
                first = ", ".join(f"{ids[k]} ({flat[k][wrong[k]][0]:g})" for k in rows[:3])
                raise TsabenchError(
                    f"{self.name} is {problem} in {len(rows):,} rows. First: {first}."
                )


def names_of(outputs: Sequence[Output]) -> list[str]:
    """Each name once. Tasks may share a name, and differ in its shape."""
    return list(dict.fromkeys(output.name for output in outputs))


def are_probabilities(scores: Array) -> bool:
    """Whether two class scores a row are already probabilities, and not logits."""
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-3))


def named_outputs(returned: object, rows: int, outputs: Sequence[Output]) -> dict[str, Floats]:
    """What a model returned for some rows: a dict of `outputs`, or the values of the first."""
    given = returned if isinstance(returned, Mapping) else {outputs[0].name: returned}
    if not given:
        raise TsabenchError(
            f"The model gave no output. Return any of: {', '.join(names_of(outputs))}."
        )
    return {name: _read(name, values, rows, outputs) for name, values in given.items()}


def _read(name: str, given: Any, rows: int, outputs: Sequence[Output]) -> Floats:
    if not (named := [output for output in outputs if output.name == name]):
        raise unknown("output", str(name), names_of(outputs))
    try:
        numbers = given.detach().cpu().double() if hasattr(given, "detach") else given
        values = np.asarray(numbers, float)
    except (TypeError, ValueError):
        raise TsabenchError(f"The model's {name} is not an array of numbers.") from None
    if rows == 1 and values.shape[:1] != (1,):  # A squeeze() in the model takes the batch axis too.
        values = values[None]
    for output in named if values.shape[:1] == (rows,) else ():
        if (found := output.read(values)) is not None:
            return found
    needed = (f"the shape {[rows, *o.shape]}" if o.shape else "one value a row" for o in named)
    raise TsabenchError(
        f"For {rows} rows, the output {name} has the shape {list(values.shape)}. "
        f"It needs {' or '.join(dict.fromkeys(needed))}."
    )


def from_damping(damping_ratio: Floats, limit: float) -> dict[str, Floats]:
    """The outputs of a method that only estimates damping. The probability turns within a point."""
    p_unstable = (1 + np.tanh((limit - damping_ratio) / 0.01)) / 2
    return {"p_unstable": p_unstable, "damping_ratio": damping_ratio}
