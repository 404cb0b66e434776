"""IEEEX1: the IEEE type 1 exciter of 1979."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lead_lag, limited_lag
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class IEEEX1(DcExciter):
    """DC exciter with a lead-lag."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    tc_s: float = parameter("s", "Lead of the lead-lag")
    vr_max: float = parameter("pu", "Upper limit of the regulator output, or 0 to compute both")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    ke: float = parameter("pu", "Exciter field constant, or 0 to compute it")
    te_s: float = parameter("s", "Exciter time constant", positive=True)
    kf: float = parameter("pu s", "Rate feedback gain")
    tf_s: float = parameter("s", "Rate feedback lag")
    switch: float = parameter("-", "Not used")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")

    checked_against = "ANDES; its transfer function"

    def supply(self, unit: Unit) -> Value:
        """What the regulator's limits are multiplied by."""
        return 1.0

    def regulator(self, unit: Unit, error: Value) -> Value:
        demand = self.ka * lead_lag(unit, "exciter lead-lag", error, self.tc_s, self.tb_s)
        low, high = (self.supply(unit) * end for end in self.regulator_limits)
        return limited_lag(unit, "regulator", demand, self.ta_s, low, high)
