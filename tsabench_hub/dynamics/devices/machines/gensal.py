"""GENSAL: the salient-pole machine, with quadratic saturation."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.machines.machine import FieldMachine
from tsabench_hub.dynamics.devices.model import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class GENSAL(FieldMachine):
    """Salient poles, with quadratic saturation of the field alone."""

    td1_s: float
    td2_s: float
    tq2_s: float
    h_s: float
    d: float
    xd: float
    xq: float
    xd1: float
    x2: float
    xl: float
    s10: float
    s12: float

    positive = ("td1_s", "td2_s", "tq2_s", "h_s", "x2")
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
