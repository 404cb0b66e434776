"""IEEET1: the IEEE type 1 exciter of 1968."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limited_lag
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class IEEET1(DcExciter):
    """DC exciter with a plain amplifier."""

    tr_s: float
    ka: float
    ta_s: float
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

    def regulator(self, unit: Unit, error: Value) -> Value:
        return limited_lag(unit, "regulator", self.ka * error, self.ta_s, self.vr_min, self.vr_max)
