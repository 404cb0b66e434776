"""What all synchronous machines share: a voltage behind an impedance, and the swing equation."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tsabench_hub.arrays import Complexes
from tsabench_hub.dynamics.device import Source, Unit
from tsabench_hub.dynamics.tracing import Value


@dataclass(frozen=True)
class Machine(Source, ABC):
    """A source with a rotor. `angle` is the q axis's position, and `speed` is a deviation."""

    @property
    @abstractmethod
    def inertia_s(self) -> float:
        """H, on the machine's base. Zero is an infinite bus."""

    @abstractmethod
    def internal_voltage(self, unit: Unit) -> tuple[Value, Value]:
        """The d and q voltage behind the Norton impedance."""

    def start_rotor(self, unit: Unit, q_axis: Complexes) -> Complexes:
        """Put the q axis along a phasor. Returns the factor that turns a phasor into d + jq."""
        start = unit.start
        unit["angle"] = start.angle_rad + np.angle(q_axis / start.voltage)
        unit["speed"] = 0.0
        unit["p_mech"] = (self.start_voltage(unit) * start.current.conj()).real
        return np.asarray(1j * np.exp(-1j * unit["angle"]))

    def start_voltage(self, unit: Unit) -> Complexes:
        """The phasor behind the Norton impedance at the start."""
        return unit.start.voltage + unit.start.current / unit.site.admittance_pu

    def inject(self, unit: Unit) -> None:
        sine = unit["sine"] = np.sin(unit["angle"])
        cosine = unit["cosine"] = np.cos(unit["angle"])
        d, q = _times(unit.site.admittance_pu, *self.internal_voltage(unit))
        unit.inject(d * sine + q * cosine, q * sine - d * cosine)

    def measure(self, unit: Unit) -> None:
        sine, cosine, (v_re, v_im) = unit["sine"], unit["cosine"], unit.voltage()
        v_d, v_q = v_re * sine - v_im * cosine, v_re * cosine + v_im * sine
        e_d, e_q = self.internal_voltage(unit)
        i_d, i_q = _times(unit.site.admittance_pu, e_d - v_d, e_q - v_q)
        i_d, i_q = i_d * unit["online"], i_q * unit["online"]
        unit["i_d"], unit["i_q"] = i_d, i_q
        unit["torque"] = e_d * i_d + e_q * i_q
        unit["p_elec"] = v_d * i_d + v_q * i_q
        unit["q_elec"] = v_q * i_d - v_d * i_q

    def swing(self, unit: Unit, damping: float) -> None:
        """Speed is taken as nominal in both stator and shaft, so power equals torque."""
        surplus = unit["p_mech"] - unit["torque"] - damping * unit["speed"]
        unit.set_rate("speed", surplus / (2 * self.inertia_s))
        unit.set_rate("angle", 2 * math.pi * unit.grid.frequency_hz * unit["speed"])


def _times(factor: complex, real: Value, imaginary: Value) -> tuple[Value, Value]:
    return (
        factor.real * real + -factor.imag * imaginary,
        factor.imag * real + factor.real * imaginary,
    )
