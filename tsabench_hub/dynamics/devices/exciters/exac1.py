"""EXAC1: the IEEE type AC1 exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.exciters.rotating import AcExciter
from tsabench_hub.dynamics.devices.parameters import parameter


@dataclass(frozen=True)
class EXAC1(AcExciter):
    """Alternator and rectifier."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    tc_s: float = parameter("s", "Lead of the lead-lag")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    va_max: float = parameter("pu", "Upper limit of the amplifier")
    va_min: float = parameter("pu", "Lower limit of the amplifier")
    te_s: float = parameter("s", "Exciter time constant", positive=True)
    kf: float = parameter("pu s", "Rate feedback gain")
    tf_s: float = parameter("s", "Rate feedback lag")
    kc: float = parameter("pu", "Rectifier loading factor")
    kd: float = parameter("pu", "Demagnetising factor")
    ke: float = parameter("pu", "Exciter field constant")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")

    checked_against = "PSS/E trace"
