"""The detrended angles of the generator buses, and their VMD variant."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from tsabench_hub.generate.inputs.input import Input, Tensor
from tsabench_hub.generate.inputs.pmus import SOLE_MEANING, PmuInput, PmuOptions, feature_lists
from tsabench_hub.generate.schema import VMD_SUFFIX
from tsabench_hub.support.arrays import Array

if TYPE_CHECKING:
    from tsabench_hub.dynamics.engine.system import System
    from tsabench_hub.generate.trials import Trials
    from tsabench_hub.signals.angles import Augmented

_LEAST_FRAMES = 12


class AngleOptions(PmuOptions):
    @model_validator(mode="after")
    def _is_long_enough(self) -> Self:
        if self.frames < _LEAST_FRAMES:
            raise ValueError(f"angles need at least {_LEAST_FRAMES} frames")
        return self


class _AngleSignals(PmuInput):
    tensors: ClassVar[dict[str, Tensor]] = {"x": Tensor(("channels", "frames"), SOLE_MEANING)}
    options_type, least_machines, has_flows = AngleOptions, 2, False

    def __init__(self, config: str, options: PmuOptions, system: "System") -> None:
        super().__init__(config, options, system)
        self.buses, self.branches = self.generator_buses, self.branches[:0]

    def lengths(self) -> dict[str, int]:
        return {"channels": len(self.buses), "frames": self.frames}

    def features(self) -> dict[str, Sequence[Any]]:
        return feature_lists(("bus", self.buses, "angle_deviation", "rad"))


class _VmdAngles(_AngleSignals):
    def measure(self, trials: "Trials") -> dict[str, Array]:
        return {"x": signals_of(trials, self.config).vmd}

    def in_words(self) -> str:
        return f"The VMD variant of `{self.config}`"


class Angles(_AngleSignals):
    """`frames` from clearing, relative to the centre of inertia."""

    name = "angles"
    twins: ClassVar[dict[str, type[Input]]] = {VMD_SUFFIX: _VmdAngles}

    def measure(self, trials: "Trials") -> dict[str, Array]:
        return {"x": signals_of(trials, self.config).original}

    def signals(self, trials: "Trials") -> "Augmented":
        from tsabench_hub.signals.angles import augment

        angles = np.ascontiguousarray(np.angle(self.voltage(trials, self.buses)[:, 1:]).mT)
        if self.options.noise_deg:
            # Frame by frame, and for every bus, as a split's vector error is.
            shape = self.frames, len(self.system.grid.buses.number)
            randoms = trials.randoms(f"noise of {self.config}")
            noise = [random.standard_normal(shape)[:, self.buses].T for random in randoms]
            angles += np.radians(self.options.noise_deg) * np.array(noise)
        inertia = np.zeros(len(self.system.grid.buses.number))
        for site in self.system.machines:
            inertia[site.bus] += site.source.inertia_s * site.mva
        inertia = inertia[self.buses]
        if not inertia.all():  # An infinite bus is the centre itself.
            inertia = (inertia == 0).astype(float)
        return augment(angles, inertia, workers=1)

    def in_words(self) -> str:
        noise = f", with {self.options.noise_deg:g}° of noise" if self.options.noise_deg else ""
        window = f"{self.frames} frames at 60 Hz from clearing"
        return self.placed(f"Detrended generator-bus angles (rad), {window}{noise}")


def signals_of(trials: "Trials", config: str) -> "Augmented":
    """The signals of a config of the kind `angles`, decomposed once."""
    angles = trials.bench.inputs[config]
    assert isinstance(angles, Angles)
    return trials.once(angles.signals)
