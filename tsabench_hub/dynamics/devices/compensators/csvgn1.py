"""CSVGN1: the static var compensator."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lead_lag, limited_lag
from tsabench_hub.dynamics.devices.exciters.regulators import limited_lead_lag
from tsabench_hub.dynamics.devices.loads.zip_load import Follower
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class CSVGN1(Follower):
    """Static var compensator: a fixed capacitor, and a reactor of MBASE under thyristor control.

    It is a generator in the raw file. Any active power that it has there is a constant conductance.
    """

    k: float = parameter("pu", "Regulator gain", positive=True)
    t1_s: float = parameter("s", "First lead of the regulator")
    t2_s: float = parameter("s", "Second lead of the regulator")
    t3_s: float = parameter("s", "First lag of the regulator", positive=True)
    t4_s: float = parameter("s", "Second lag of the regulator")
    t5_s: float = parameter("s", "Lag of the thyristors", positive=True)
    reactor_min_mvar: float = parameter("Mvar", "Least that the reactor draws at 1 pu")
    v_max: float = parameter("pu", "Upper limit of the regulator")
    v_min: float = parameter("pu", "Lower limit of the regulator")
    capacitor_mvar: float = parameter("Mvar", "What the capacitor supplies at 1 pu")

    checked_against = "PSS/E trace; its limits in closed form"

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "v_ref"}

    def check(self) -> None:
        if self.t1_s and self.t2_s and not self.t4_s:
            raise TsabenchError("with T4 = 0, T1 or T2 must be zero too.")

    def start(self, unit: Unit) -> None:
        unit["reactor"] = reactor = self.capacitor_mvar / unit.site.mva - unit["b"]
        unit["v_ref"] = unit.voltage_magnitude() - reactor / self.k

    def inject(self, unit: Unit) -> None:
        susceptance = self.capacitor_mvar / unit.site.mva - unit["reactor"]
        self.inject_admittance(unit, unit["g"], susceptance)

    def derivatives(self, unit: Unit) -> None:
        # A stage that has no effect goes first, so that the limit acts on one with a state.
        stages = [(self.t2_s, self.t4_s), (self.t1_s, self.t3_s)]
        if not self.t4_s:
            stages = [(0.0, 0.0), (self.t1_s + self.t2_s, self.t3_s)]
        elif self.t1_s == self.t3_s:
            stages.reverse()
        error = self.k * (unit.voltage_magnitude() - unit["v_ref"])
        shaped = lead_lag(unit, "lead-lag", error, *stages[0])
        order = limited_lead_lag(unit, "regulator", shaped, *stages[1], self.v_min, self.v_max)
        limited_lag(unit, "reactor", order, self.t5_s, self.reactor_min_mvar / unit.site.mva, 1.0)
