"""DC4B: the IEEE type DC4B exciter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import limited_lag, limited_pi, washout
from tsabench_hub.dynamics.devices.exciters.rotating import DcExciter
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class DC4B(DcExciter):
    """DC exciter with a PID regulator fed from the machine's terminals."""

    oel_input: int
    uel_input: int
    tr_s: float
    kp: float
    ki: float
    kd: float
    td_s: float
    vr_max: float
    vr_min: float
    ka: float
    ta_s: float
    ke: float
    te_s: float
    kf: float
    tf_s: float
    ve_min: float
    e1: float
    se1: float
    e2: float
    se2: float

    positive = ("ka", "ki", "te_s")
    checked_against = "its transfer function"

    @property
    def least_output(self) -> float:
        return self.ve_min

    def start_regulator(self, unit: Unit, output: Value) -> None:
        unit["PID integral"] = output / (self.ka * unit.voltage_magnitude())
        self.start_reference(unit, 0.0)

    def regulator(self, unit: Unit, error: Value) -> Value:
        direct = self.kp * error
        if self.kd and self.td_s:
            direct = direct + washout(unit, "PID derivative", error, self.kd, self.td_s)
        ends, voltage = (self.vr_min, self.vr_max), unit.voltage_magnitude()
        pid = limited_pi(
            unit, "PID integral", direct, self.ki * error, *(end / self.ka for end in ends)
        )
        demand = self.ka * voltage * pid
        return limited_lag(unit, "regulator", demand, self.ta_s, *(voltage * end for end in ends))
