"""PSS2B: the IEEE type PSS2B stabiliser."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, lead_lag
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.dual_input import DualInput
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class PSS2B(DualInput):
    """PSS2A, with limits on its inputs and a third lead-lag."""

    t10_s: float = parameter("s", "Third lead")
    t11_s: float = parameter("s", "Third lag")
    vs1_max: float = parameter("pu", "Upper limit of the first input")
    vs1_min: float = parameter("pu", "Lower limit of the first input")
    vs2_max: float = parameter("pu", "Upper limit of the second input")
    vs2_min: float = parameter("pu", "Lower limit of the second input")
    vst_max: float = parameter("pu", "Upper limit of the output")
    vst_min: float = parameter("pu", "Lower limit of the output")

    checked_against = "PSS/E trace; its transfer function"

    def derivatives(self, unit: Unit) -> None:
        first, second = self.inputs(unit)
        first = clip(first, self.vs1_min, self.vs1_max)
        signal = self.compensated(unit, first, clip(second, self.vs2_min, self.vs2_max))
        signal = lead_lag(unit, "third stabiliser lead-lag", signal, self.t10_s, self.t11_s)
        unit["v_stabiliser"] = clip(signal, self.vst_min, self.vst_max)
