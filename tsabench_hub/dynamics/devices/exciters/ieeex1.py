"""IEEEX1: the IEEE type 1 exciter of 1979."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lead_lag, limited_lag
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class IEEEX1(DcExciter):
    """DC exciter with a lead-lag."""

    tr_s: float
    ka: float
    ta_s: float
    tb_s: float
    tc_s: float
    vr_max: float
    vr_min: float
    ke: float
    te_s: float
    kf: float
    tf_s: float
    switch: float
    e1: float
    se1: float
    e2: float
    se2: float

    checked_against = "ANDES; its transfer function"

    def supply(self, unit: Unit) -> Value:
        """What the regulator's limits are multiplied by."""
        return 1.0

    def regulator(self, unit: Unit, error: Value) -> Value:
        demand = self.ka * lead_lag(unit, "exciter lead-lag", error, self.tc_s, self.tb_s)
        low, high = (self.supply(unit) * end for end in (self.vr_min, self.vr_max))
        return limited_lag(unit, "regulator", demand, self.ta_s, low, high)
