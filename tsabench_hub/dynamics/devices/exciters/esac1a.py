"""ESAC1A: the IEEE type AC1A exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limit
from tsabench_hub.dynamics.devices.exciters.rotating import AcExciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ESAC1A(AcExciter):
    """Alternator and rectifier, with a second limit on the regulator."""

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
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")

    checked_against = "PSS/E traces"

    def regulator(self, unit: Unit, error: Value) -> Value:
        output = super().regulator(unit, error)
        return limit(unit, "regulator output", output, self.vr_min, self.vr_max)
