"""What all synchronous machines share: a voltage behind an impedance, and the swing equation."""

import math
from abc import ABC, abstractmethod

import numpy as np

from tsabench_hub.dynamics.devices.model import Rotor, Source, applying
from tsabench_hub.dynamics.devices.saturation import quadratic_excess
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.arrays import Complexes
from tsabench_hub.support.errors import TsabenchError


class Machine(Source, ABC):
    """A source with a rotor. `angle` is the q axis's position, and `speed` is a deviation."""

    h_s: float
    d: float

    rotor = Rotor("angle", "speed")

    @property
    def inertia_s(self) -> float:
        return self.h_s

    @property
    def set_points(self) -> dict[str, str]:
        return {"power": "p_mech"} if self.h_s else {}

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
        d, q = times(unit.site.admittance_pu, *self.internal_voltage(unit))
        unit.inject(d * sine + q * cosine, q * sine - d * cosine)

    def measure(self, unit: Unit) -> None:
        sine, cosine, (v_re, v_im) = unit["sine"], unit["cosine"], unit.voltage()
        v_d, v_q = v_re * sine - v_im * cosine, v_re * cosine + v_im * sine
        e_d, e_q = self.internal_voltage(unit)
        i_d, i_q = times(unit.site.admittance_pu, e_d - v_d, e_q - v_q)
        i_d, i_q = i_d * unit["online"], i_q * unit["online"]
        unit["i_d"], unit["i_q"] = i_d, i_q
        unit["torque"] = e_d * i_d + e_q * i_q
        unit["p_elec"] = v_d * i_d + v_q * i_q
        unit["q_elec"] = v_q * i_d - v_d * i_q

    @abstractmethod
    def accelerating_torque(self, unit: Unit) -> Value:
        """2 H times the rate of the speed."""

    def swing(self, unit: Unit) -> None:
        unit.set_rate("speed", self.accelerating_torque(unit) / (2 * self.h_s))
        unit.set_rate("angle", 2 * math.pi * unit.grid.frequency_hz * unit["speed"])


def times(factor: complex, real: Value, imaginary: Value) -> tuple[Value, Value]:
    """A complex constant times a phasor that is given by its parts."""
    return (
        factor.real * real + -factor.imag * imaginary,
        factor.imag * real + factor.real * imaginary,
    )


class FieldMachine(Machine):
    """A machine with a field winding and a damper on its d axis.

    In its parameters and states, a 1 marks a transient quantity and a 2 a subtransient one.
    """

    td1_s: float
    td2_s: float
    xd: float
    xq: float
    xd1: float
    x2: float
    xl: float
    s10: float
    s12: float

    offers = ("speed", "p_mech", "p_elec", "q_elec", "efd", "ifd")

    @property
    def q_share(self) -> float:
        """The part of the saturation that acts on the q axis."""
        return (self.xq - self.xl) / (self.xd - self.xl)

    @property
    def remarks(self) -> list[str]:
        remark = "Xl is above X'', as in no real machine, and both are used as given"
        return applying({remark: self.xl > self.x2})

    def check(self) -> None:
        if not (self.xd >= self.xd1 >= self.x2 and self.xd1 > self.xl and self.xq >= self.x2):
            raise TsabenchError("Xd >= X'd >= X'', Xq >= X'' and X'd > Xl must hold.")

    def admittance(self, source_impedance: complex) -> complex:
        return 1 / complex(source_impedance.real, self.x2)

    def accelerating_torque(self, unit: Unit) -> Value:
        """Speed is taken as nominal in the stator, but not in the shaft."""
        return (unit["p_mech"] - self.d * unit["speed"]) / (1 + unit["speed"]) - unit["torque"]

    def saturation(self, flux: Value) -> Value:
        return quadratic_excess(flux, (1.0, self.s10), (1.2, self.s12)) / flux

    def saturation_terms(self, unit: Unit) -> tuple[Value, Value]:
        """What saturation adds to the current of the field, and to that of the q winding."""
        e_d, e_q = self.internal_voltage(unit)
        saturation = self.saturation(np.sqrt(e_d * e_d + e_q * e_q)) if self.s10 else 0.0
        return saturation * e_q, saturation * self.q_share * e_d

    @abstractmethod
    def start_q_axis(self, unit: Unit, e_d: Value, i_q: Value) -> None:
        """Set the q windings' states at rest."""

    @abstractmethod
    def q_axis_rates(self, unit: Unit, saturation_term: Value) -> None:
        """Set the q windings' rates."""

    def start(self, unit: Unit) -> None:
        flux, current = self.start_voltage(unit), unit.start.current
        q_factor = 1 + self.saturation(np.abs(flux)) * self.q_share
        to_dq = self.start_rotor(unit, flux * q_factor + 1j * (self.xq - self.x2) * current)
        flux, current = flux * to_dq, current * to_dq
        unit["e_q1"] = flux.imag + (self.xd1 - self.x2) * current.real
        unit["flux_kd"] = unit["e_q1"] - (self.xd1 - self.xl) * current.real
        self.start_q_axis(unit, flux.real, current.imag)
        unsaturated = flux.imag + (self.xd - self.x2) * current.real
        unit["efd"] = unsaturated + self.saturation_terms(unit)[0]

    def q_voltage(self, unit: Unit) -> Value:
        mix = (self.x2 - self.xl) / (self.xd1 - self.xl)
        return mix * unit["e_q1"] + (1 - mix) * unit["flux_kd"]

    def measure(self, unit: Unit) -> None:
        super().measure(unit)
        d_term, q_term = self.saturation_terms(unit)
        damper = unit["e_q1"] - unit["flux_kd"] - (self.xd1 - self.xl) * unit["i_d"]
        reaction = unit["i_d"] + (self.xd1 - self.x2) / (self.xd1 - self.xl) ** 2 * damper
        unit["ifd"] = unit["e_q1"] + (self.xd - self.xd1) * reaction + d_term
        unit.set_rate("flux_kd", damper / self.td2_s)
        self.q_axis_rates(unit, q_term)

    def derivatives(self, unit: Unit) -> None:
        unit.set_rate("e_q1", (unit["efd"] - unit["ifd"]) / self.td1_s)
        self.swing(unit)
