"""The starting state of one machine against an infinite bus."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from tsabench_hub.generate.inputs.input import Input, Tensor
from tsabench_hub.generate.inputs.pmus import SOLE_MEANING, OneFrameOptions, feature_lists
from tsabench_hub.generate.observer import STATES
from tsabench_hub.support.arrays import Array

if TYPE_CHECKING:
    from tsabench_hub.generate.trials import Trials


class State(Input):
    """The angle from the infinite bus, and the speed deviation."""

    name, kinds, options_type = "state", (STATES,), OneFrameOptions
    tensors: ClassVar[dict[str, Tensor]] = {"x": Tensor((2,), SOLE_MEANING)}

    def measure(self, trials: "Trials") -> dict[str, Array]:
        from tsabench_hub.generate.sampling.states import machine_and_infinite_bus

        moving, infinite = machine_and_infinite_bus(self.system)
        start = trials.cases.starts.values[trials.cases.point]
        x = start[:, self.system.rows(moving)]
        x[:, 0] -= start[:, self.system.row[infinite.angle]]
        return {"x": x}

    def features(self) -> dict[str, Sequence[Any]]:
        moving = [k for k, site in enumerate(self.system.machines) if site.source.inertia_s]
        return feature_lists(
            ("machine", moving, "rotor_angle", "rad"), ("machine", moving, "speed", "pu")
        )

    def in_words(self) -> str:
        return "Rotor angle from the infinite bus (rad) and speed deviation (pu)"
