"""IEEET1: the IEEE type 1 exciter of 1968."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limited_lag
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class IEEET1(DcExciter):
    """DC exciter with a plain amplifier."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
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

    checked_against = "OpenIPSL trace; ANDES; its transfer function"

    def regulator(self, unit: Unit, error: Value) -> Value:
        return limited_lag(unit, "regulator", self.ka * error, self.ta_s, *self.regulator_limits)
