"""What a model may return, and how that is read as named outputs. It needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.errors import TsabenchError, unknown

OUTPUTS = ("p_unstable", "margin_s", "damping_ratio")


def are_probabilities(scores: Array) -> bool:
    """Whether two class scores a row are already probabilities, and not logits."""
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-3))


def named_outputs(returned: Any, rows: int, output: str = "p_unstable") -> dict[str, Floats]:
    """A dict of outputs, one value a row of `output`, or two class scores a row."""
    found = {}
    for name, given in (returned if isinstance(returned, Mapping) else {output: returned}).items():
        if name not in OUTPUTS:
            raise unknown("output", str(name), OUTPUTS)
        try:
            values = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given, float)
        except (TypeError, ValueError):
            raise TsabenchError(f"The model's {name} is not an array of numbers.") from None
        if rows == 1:  # A squeeze() in the model takes the batch axis too.
            values = values.reshape(1, -1)
        if name == "p_unstable" and values.shape == (rows, 2):
            logistic = (1 + np.tanh((values[:, 1] - values[:, 0]) / 2)) / 2
            values = values[:, 1] if are_probabilities(values) else logistic
        if values.shape not in ((rows,), (rows, 1)):
            raise TsabenchError(
                f"For {rows} rows, the model's {name} has the shape {list(values.shape)}. "
                "It needs one value a row."
            )
        found[name] = values.reshape(rows)
    if not found:
        raise TsabenchError(f"The model gave no output. Return any of: {', '.join(OUTPUTS)}.")
    return found


def check_values(name: str, values: Floats, ids: Array) -> None:
    """Refuse values that cannot be scored, with their count and the first examples."""
    problems = {"missing, NaN or infinite": ~np.isfinite(values)}
    if name == "p_unstable":
        # A float32 sum of probabilities can pass 1 in its last place.
        problems["outside 0 to 1 (a logit needs a sigmoid)"] = (values < -1e-6) | (
            values > 1 + 1e-6
        )
    else:
        problems["beyond a million"] = np.abs(values) > 1e6
    for problem, wrong in problems.items():
        if count := int(wrong.sum()):
            first = ", ".join(f"{ids[k]} ({values[k]:g})" for k in np.flatnonzero(wrong)[:3])
            raise TsabenchError(f"{name} is {problem} in {count:,} rows. First: {first}.")


def from_damping(damping_ratio: Floats, limit: float) -> dict[str, Floats]:
    """The outputs of a method that only estimates damping. The probability turns within a point."""
    p_unstable = (1 + np.tanh((limit - damping_ratio) / 0.01)) / 2
    return {"p_unstable": p_unstable, "damping_ratio": damping_ratio}
