"""SEXS: the simplified excitation system."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lead_lag, limited_lag
from tsabench_hub.dynamics.devices.exciters.exciter import Exciter
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class SEXS(Exciter):
    """Simplified exciter: a lead-lag and a limited lag."""

    ta_over_tb: float = parameter("-", "Lead divided by lag")
    tb_s: float = parameter("s", "Lag of the lead-lag")
    k: float = parameter("pu", "Gain", positive=True)
    te_s: float = parameter("s", "Exciter time constant")
    e_min: float = parameter("pu", "Lower limit of the field voltage")
    e_max: float = parameter("pu", "Upper limit of the field voltage")

    checked_against = "PSS/E traces"

    def start(self, unit: Unit) -> None:
        self.start_reference(unit, unit["efd"] / self.k)

    def derivatives(self, unit: Unit) -> None:
        unit["efd"] = self.regulator(unit)

    def regulator(self, unit: Unit) -> Value:
        lead_s = self.ta_over_tb * self.tb_s
        error = lead_lag(unit, "exciter lead-lag", self.voltage_error(unit), lead_s, self.tb_s)
        return limited_lag(unit, "field voltage", self.k * error, self.te_s, self.e_min, self.e_max)
