"""GENROU: the round-rotor machine, with quadratic saturation."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.machines.machine import FieldMachine
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class GENROU(FieldMachine):
    """Round rotor with two windings on each axis and quadratic saturation."""

    td1_s: float = parameter(
        "s", "T'do, d-axis transient open-circuit time constant", positive=True
    )
    td2_s: float = parameter(
        "s", "T''do, d-axis subtransient open-circuit time constant", positive=True
    )
    tq1_s: float = parameter(
        "s", "T'qo, q-axis transient open-circuit time constant", positive=True
    )
    tq2_s: float = parameter(
        "s", "T''qo, q-axis subtransient open-circuit time constant", positive=True
    )
    h_s: float = parameter("s", "Inertia constant", positive=True)
    d: float = parameter("pu", "Speed damping")
    xd: float = parameter("pu", "d-axis synchronous reactance")
    xq: float = parameter("pu", "q-axis synchronous reactance")
    xd1: float = parameter("pu", "X'd, d-axis transient reactance")
    xq1: float = parameter("pu", "X'q, q-axis transient reactance")
    x2: float = parameter("pu", "X'', subtransient reactance of both axes", positive=True)
    xl: float = parameter("pu", "Leakage reactance")
    s10: float = parameter("pu", "Saturation at 1.0 pu of flux")
    s12: float = parameter("pu", "Saturation at 1.2 pu of flux")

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
