"""GENCLS: the classical machine."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.machines.machine import Machine
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError


@dataclass(frozen=True)
class GENCLS(Machine):
    """A constant voltage behind ZSORCE. With H = 0, an infinite bus."""

    h_s: float = parameter("s", "Inertia constant, or 0 for an infinite bus")
    d: float = parameter("pu", "Speed damping")

    offers = ("speed", "p_mech", "p_elec", "q_elec")
    checked_against = "PSS/E trace; equal areas"

    def admittance(self, source_impedance: complex) -> complex:
        if source_impedance == 0:
            raise TsabenchError("the raw file gives this unit no source impedance (ZR, ZX).")
        return 1 / source_impedance

    def start(self, unit: Unit) -> None:
        internal = self.start_voltage(unit)
        self.start_rotor(unit, internal)
        unit["e_q"] = np.abs(internal)

    def internal_voltage(self, unit: Unit) -> tuple[Value, Value]:
        return 0.0, unit["e_q"]

    def accelerating_torque(self, unit: Unit) -> Value:
        """The classical swing equation takes power as torque."""
        return unit["p_mech"] - unit["torque"] - self.d * unit["speed"]

    def derivatives(self, unit: Unit) -> None:
        if self.h_s > 0:
            self.swing(unit)
