"""GENSAL: the salient-pole machine, with quadratic saturation."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.machines.machine import FieldMachine
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class GENSAL(FieldMachine):
    """Salient poles, with quadratic saturation of the field alone."""

    td1_s: float = parameter(
        "s", "T'do, d-axis transient open-circuit time constant", positive=True
    )
    td2_s: float = parameter(
        "s", "T''do, d-axis subtransient open-circuit time constant", positive=True
    )
    tq2_s: float = parameter(
        "s", "T''qo, q-axis subtransient open-circuit time constant", positive=True
    )
    h_s: float = parameter("s", "Inertia constant", positive=True)
    d: float = parameter("pu", "Speed damping")
    xd: float = parameter("pu", "d-axis synchronous reactance")
    xq: float = parameter("pu", "q-axis synchronous reactance")
    xd1: float = parameter("pu", "X'd, d-axis transient reactance")
    x2: float = parameter("pu", "X'', subtransient reactance of both axes", positive=True)
    xl: float = parameter("pu", "Leakage reactance")
    s10: float = parameter("pu", "Saturation at 1.0 pu of flux")
    s12: float = parameter("pu", "Saturation at 1.2 pu of flux")

    checked_against = "PSS/E traces"

    @property
    def q_share(self) -> float:
        return 0.0

    def saturation_terms(self, unit: Unit) -> tuple[Value, Value]:
        return self.saturation(unit["e_q1"]) * unit["e_q1"], 0.0

    def start_q_axis(self, unit: Unit, e_d: Value, i_q: Value) -> None:
        unit["e_d2"] = e_d

    def internal_voltage(self, unit: Unit) -> tuple[Value, Value]:
        return unit["e_d2"], self.q_voltage(unit)

    def q_axis_rates(self, unit: Unit, saturation_term: Value) -> None:
        driving = (self.xq - self.x2) * unit["i_q"] - saturation_term
        unit.set_rate("e_d2", (driving - unit["e_d2"]) / self.tq2_s)
