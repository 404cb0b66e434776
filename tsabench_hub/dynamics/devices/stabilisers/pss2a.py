"""PSS2A: the IEEE type PSS2A stabiliser."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.dual_input import DualInput
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class PSS2A(DualInput):
    """Stabiliser on two inputs, most often speed and power, with a ramp-tracking filter."""

    vst_max: float = parameter("pu", "Upper limit of the output")
    vst_min: float = parameter("pu", "Lower limit of the output")

    checked_against = "PSS/E trace; its transfer function"

    def derivatives(self, unit: Unit) -> None:
        signal = self.compensated(unit, *self.inputs(unit))
        unit["v_stabiliser"] = clip(signal, self.vst_min, self.vst_max)
