"""EXAC1: the IEEE type AC1 exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.exciters.rotating import AcExciter


@dataclass(frozen=True)
class EXAC1(AcExciter):
    """Alternator and rectifier."""

    tr_s: float
    tb_s: float
    tc_s: float
    ka: float
    ta_s: float
    va_max: float
    va_min: float
    te_s: float
    kf: float
    tf_s: float
    kc: float
    kd: float
    ke: float
    e1: float
    se1: float
    e2: float
    se2: float

    checked_against = "PSS/E trace"
