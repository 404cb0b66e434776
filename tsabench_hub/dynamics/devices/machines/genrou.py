"""GENROU: the round-rotor machine, with quadratic saturation."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.machines.machine import FieldMachine
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class GENROU(FieldMachine):
    """Round rotor with two windings on each axis and quadratic saturation."""

    td1_s: float
    td2_s: float
    tq1_s: float
    tq2_s: float
    h_s: float
    d: float
    xd: float
    xq: float
    xd1: float
    xq1: float
    x2: float
    xl: float
    s10: float
    s12: float

    positive = ("td1_s", "td2_s", "tq1_s", "tq2_s", "h_s", "x2")
    checked_against = "PSS/E traces"

    def check(self) -> None:
        super().check()
        if not (self.xq >= self.xq1 >= self.x2 and self.xq1 > self.xl):
            raise TsabenchError("Xq >= X'q >= X'' and X'q > Xl must hold.")

    def start_q_axis(self, unit: Unit, e_d: Value, i_q: Value) -> None:
        unit["e_d1"] = e_d - (self.xq1 - self.x2) * i_q
        unit["flux_kq"] = unit["e_d1"] + (self.xq1 - self.xl) * i_q

    def internal_voltage(self, unit: Unit) -> tuple[Value, Value]:
        mix = (self.x2 - self.xl) / (self.xq1 - self.xl)
        return mix * unit["e_d1"] + (1 - mix) * unit["flux_kq"], self.q_voltage(unit)

    def q_axis_rates(self, unit: Unit, saturation_term: Value) -> None:
        damper = unit["e_d1"] - unit["flux_kq"] + (self.xq1 - self.xl) * unit["i_q"]
        reaction = (self.xq1 - self.x2) / (self.xq1 - self.xl) ** 2 * damper - unit["i_q"]
        winding = unit["e_d1"] + (self.xq - self.xq1) * reaction + saturation_term
        unit.set_rate("e_d1", winding / -self.tq1_s)
        unit.set_rate("flux_kq", damper / self.tq2_s)
