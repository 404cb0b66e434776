"""Bus voltages and branch flows: over a window, or just after clearing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tsabench_hub.generate.inputs.input import Tensor
from tsabench_hub.generate.inputs.pmus import (
    SOLE_MEANING,
    OneFrameOptions,
    PmuInput,
    WindowOptions,
    feature_lists,
)
from tsabench_hub.generate.options import Options
from tsabench_hub.support.arrays import Array

if TYPE_CHECKING:
    from tsabench_hub.generate.trials import Trials

_PHASORS = "voltage magnitudes (pu) and angles (rad), then each branch's P and Q (pu, from end)"


class Series(PmuInput):
    """One frame before any event, and then `frames` from clearing."""

    name = "series"
    tensors: ClassVar[dict[str, Tensor]] = {"x": Tensor(("features", "frames"), SOLE_MEANING)}
    options_type: ClassVar[type[Options]] = WindowOptions

    def lengths(self) -> dict[str, int]:
        return {"features": 2 * (len(self.buses) + len(self.branches)), "frames": 1 + self.frames}

    def measure(self, trials: "Trials") -> dict[str, Array]:
        # The simulator's frame drifts during the fault, which would give the clearing time away.
        generators = self.voltage(trials, self.generator_buses)[:, :2]
        size = np.abs(generators)
        reference = (generators / np.where(size > 0, size, 1)).sum(axis=2, keepdims=True)
        reference = reference[:, [0] + [1] * self.frames]
        voltage = self.voltage(trials, self.buses)
        magnitude, angle = np.abs(voltage), np.angle(voltage * reference.conj())
        angle[:, 1:] = np.unwrap(angle[:, 1:], axis=1)
        angle[magnitude == 0] = 0  # A bus that is cut off.
        power = self.power(trials) + 0.0  # No negative zero.
        return {"x": np.concatenate([magnitude, angle, power.real, power.imag], axis=2).mT}

    def features(self) -> dict[str, Sequence[Any]]:
        return feature_lists(
            ("bus", self.buses, "voltage", "pu"),
            ("bus", self.buses, "angle", "rad"),
            ("branch", self.branches, "p", "pu"),
            ("branch", self.branches, "q", "pu"),
        )

    def in_words(self) -> str:
        window = f"{self.frames} frames at 60 Hz from clearing"
        return self.placed(f"One frame before the fault, then {window}: {_PHASORS}")


class Snapshot(Series):
    """The frame at clearing alone."""

    name = "snapshot"
    tensors: ClassVar[dict[str, Tensor]] = {"x": Tensor(("features",), SOLE_MEANING)}
    options_type = OneFrameOptions

    def measure(self, trials: "Trials") -> dict[str, Array]:
        return {"x": super().measure(trials)["x"][..., 1]}

    def in_words(self) -> str:
        return self.placed(f"Just after clearing: bus {_PHASORS}")
