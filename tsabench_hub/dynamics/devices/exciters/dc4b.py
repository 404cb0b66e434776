"""DC4B: the IEEE type DC4B exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limited_lag, limited_pi, washout
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.model import applying
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class DC4B(DcExciter):
    """DC exciter with a PID regulator fed from the machine's terminals."""

    oel_input: int = parameter("-", "Input point of the over-excitation limiter, not used")
    uel_input: int = parameter("-", "Input point of the under-excitation limiter, not used")
    tr_s: float = parameter("s", "Lag of the voltage sensor")
    kp: float = parameter("pu", "Proportional gain")
    ki: float = parameter("pu/s", "Integral gain", positive=True)
    kd: float = parameter("pu s", "Derivative gain")
    td_s: float = parameter("s", "Lag of the derivative")
    vr_max: float = parameter("pu", "Upper limit of the regulator output, or 0 to compute both")
    vr_min: float = parameter("pu", "Lower limit of the regulator output")
    ka: float = parameter("pu", "Regulator gain", positive=True)
    ta_s: float = parameter("s", "Regulator lag")
    ke: float = parameter("pu", "Exciter field constant, or 0 to compute it")
    te_s: float = parameter("s", "Exciter time constant", positive=True)
    kf: float = parameter("pu s", "Rate feedback gain")
    tf_s: float = parameter("s", "Rate feedback lag")
    ve_min: float = parameter("pu", "Lower limit of the field voltage")
    e1: float = parameter("pu", "Exciter voltage at the first saturation point")
    se1: float = parameter("pu", "Saturation at E1")
    e2: float = parameter("pu", "Exciter voltage at the second saturation point")
    se2: float = parameter("pu", "Saturation at E2")

    checked_against = "its transfer function"

    @property
    def least_output(self) -> float:
        return self.ve_min

    @property
    def remarks(self) -> list[str]:
        return super().remarks + applying({"TD = 0, so KD is left out": self.kd and not self.td_s})

    def start_regulator(self, unit: Unit, output: Value) -> None:
        unit["PID integral"] = output / (self.ka * unit.voltage_magnitude())
        self.start_reference(unit, 0.0)

    def regulator(self, unit: Unit, error: Value) -> Value:
        direct = self.kp * error
        if self.kd and self.td_s:
            direct = direct + washout(unit, "PID derivative", error, self.kd, self.td_s)
        ends, voltage = self.regulator_limits, unit.voltage_magnitude()
        pid = limited_pi(
            unit, "PID integral", direct, self.ki * error, *(end / self.ka for end in ends)
        )
        demand = self.ka * voltage * pid
        return limited_lag(unit, "regulator", demand, self.ta_s, *(voltage * end for end in ends))
