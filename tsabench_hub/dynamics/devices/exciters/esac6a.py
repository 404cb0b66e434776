"""ESAC6A: the IEEE type AC6A exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import clip, lead_lag, limit
from tsabench_hub.dynamics.devices.exciters.regulators import limited_lead_lag
from tsabench_hub.dynamics.devices.exciters.rotating import AcExciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class ESAC6A(AcExciter):
    """Alternator and rectifier, with a regulator fed from the machine's terminals."""

    tr_s: float = parameter("s", "Lag of the voltage sensor")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    tk_s: float = parameter("s", "Regulator lead")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    tc_s: float = parameter("s", "Lead of the lead-lag")
    va_max: float = parameter("pu", "Upper limit of the amplifier")
    va_min: float = parameter("pu", "Lower limit of the amplifier")
    vr_max: float = parameter("pu", "Upper limit of the regulator output")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    te_s: float = parameter("s", "Exciter time constant", positive=True)
    vfe_limit: float = parameter("pu", "Exciter's field current at which the limiter acts")
    kh: float = parameter("pu", "Gain of the field current limiter")
    vh_max: float = parameter("pu", "Upper limit of the field current limiter")
    th_s: float = parameter("s", "Lag of the field current limiter")
    tj_s: float = parameter("s", "Lead of the field current limiter")
    kc: float = parameter("pu", "Rectifier loading factor")
    kd: float = parameter("pu", "Demagnetising factor")
    ke: float = parameter("pu", "Exciter field constant")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")

    checked_against = "its transfer function"

    def feedback(self, unit: Unit, signal: Value) -> Value:
        return 0.0

    def start_regulator(self, unit: Unit, output: Value) -> None:
        super().start_regulator(unit, output + self._excess(unit))

    def regulator(self, unit: Unit, error: Value) -> Value:
        demand = self.ka * lead_lag(unit, "first exciter lead-lag", error, self.tk_s, self.ta_s)
        demand = limited_lead_lag(
            unit, "regulator", demand, self.tc_s, self.tb_s, self.va_min, self.va_max
        )
        if self.kh:
            excess = self._excess(unit)
            demand = demand - lead_lag(unit, "limiter lead-lag", excess, self.tj_s, self.th_s)
        voltage = unit.voltage_magnitude()
        return limit(unit, "regulator output", demand, voltage * self.vr_min, voltage * self.vr_max)

    def _excess(self, unit: Unit) -> Value:
        return clip(self.kh * (self.field_current(unit) - self.vfe_limit), 0.0, self.vh_max)
