"""ESAC1A: the IEEE type AC1A exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limit
from tsabench_hub.dynamics.devices.exciters.rotating import AcExciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ESAC1A(AcExciter):
    """Alternator and rectifier, with a second limit on the regulator."""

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
    vr_max: float
    vr_min: float

    checked_against = "PSS/E traces"

    def regulator(self, unit: Unit, error: Value) -> Value:
        output = super().regulator(unit, error)
        return limit(unit, "regulator output", output, self.vr_min, self.vr_max)
