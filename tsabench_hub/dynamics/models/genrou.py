"""GENROU: the round-rotor machine, with quadratic saturation."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.device import Unit
from tsabench_hub.dynamics.machine import Machine
from tsabench_hub.dynamics.saturation import quadratic_excess
from tsabench_hub.dynamics.tracing import Value
from tsabench_hub.errors import TsabenchError


@dataclass(frozen=True)
class GENROU(Machine):
    """Round rotor with two windings on each axis and quadratic saturation."""

    # A 1 marks a transient quantity and a 2 a subtransient one.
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

    offers = ("speed", "p_mech", "efd")
    positive = ("td1_s", "td2_s", "tq1_s", "tq2_s", "h_s", "x2")
    checked_against = "PSS/E traces"

    @property
    def inertia_s(self) -> float:
        return self.h_s

    def check(self) -> None:
        for full, transient in ((self.xd, self.xd1), (self.xq, self.xq1)):
            if not (full >= transient >= self.x2 and transient > self.xl):
                raise TsabenchError("on each axis, X >= X' >= X'' and X' > Xl must hold.")

    def admittance(self, source_impedance: complex) -> complex:
        return 1 / complex(source_impedance.real, self.x2)

    def saturation(self, flux: Value) -> Value:
        return quadratic_excess(flux, (1.0, self.s10), (1.2, self.s12)) / flux

    def start(self, unit: Unit) -> None:
        flux = self.start_voltage(unit)
        saturation = self.saturation(np.abs(flux))
        q_factor = 1 + saturation * self._q_share
        to_dq = self.start_rotor(
            unit, flux * q_factor + 1j * (self.xq - self.x2) * unit.start.current
        )
        flux, current = flux * to_dq, unit.start.current * to_dq
        unit["e_q1"] = flux.imag + (self.xd1 - self.x2) * current.real
        unit["e_d1"] = flux.real - (self.xq1 - self.x2) * current.imag
        unit["flux_kd"] = unit["e_q1"] - (self.xd1 - self.xl) * current.real
        unit["flux_kq"] = unit["e_d1"] + (self.xq1 - self.xl) * current.imag
        unit["efd"] = flux.imag * (1 + saturation) + (self.xd - self.x2) * current.real

    def internal_voltage(self, unit: Unit) -> tuple[Value, Value]:
        d_mix = (self.x2 - self.xl) / (self.xd1 - self.xl)
        q_mix = (self.x2 - self.xl) / (self.xq1 - self.xl)
        return (
            q_mix * unit["e_d1"] + (1 - q_mix) * unit["flux_kq"],
            d_mix * unit["e_q1"] + (1 - d_mix) * unit["flux_kd"],
        )

    def measure(self, unit: Unit) -> None:
        super().measure(unit)
        e_d, e_q = self.internal_voltage(unit)
        i_d, i_q = unit["i_d"], unit["i_q"]
        saturation = self.saturation(np.sqrt(e_d * e_d + e_q * e_q)) if self.s10 else 0.0
        d_damper = unit["e_q1"] - unit["flux_kd"] - (self.xd1 - self.xl) * i_d
        q_damper = unit["e_d1"] - unit["flux_kq"] + (self.xq1 - self.xl) * i_q
        d_reaction = i_d + (self.xd1 - self.x2) / (self.xd1 - self.xl) ** 2 * d_damper
        q_reaction = (self.xq1 - self.x2) / (self.xq1 - self.xl) ** 2 * q_damper - i_q
        unit["ifd"] = unit["e_q1"] + (self.xd - self.xd1) * d_reaction + saturation * e_q
        q_winding = unit["e_d1"] + (self.xq - self.xq1) * q_reaction
        unit.set_rate("e_d1", (q_winding + saturation * self._q_share * e_d) / -self.tq1_s)
        unit.set_rate("flux_kd", d_damper / self.td2_s)
        unit.set_rate("flux_kq", q_damper / self.tq2_s)

    def derivatives(self, unit: Unit) -> None:
        unit.set_rate("e_q1", (unit["efd"] - unit["ifd"]) / self.td1_s)
        self.swing(unit, self.d)

    @property
    def _q_share(self) -> float:
        return (self.xq - self.xl) / (self.xd - self.xl)
