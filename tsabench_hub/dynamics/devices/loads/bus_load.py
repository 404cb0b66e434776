"""A bus's load where some of it is motors, or has a model from the dyr file."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsabench_hub.dynamics.devices.bus_frequency import bus_frequency, tracked_angle
from tsabench_hub.dynamics.devices.loads.ieel import IEEL
from tsabench_hub.dynamics.devices.loads.motor import Motor
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.phasor import Phasor
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


class Part(NamedTuple):
    """A fraction of some loads, with one model. Its signals begin with its name."""

    name: str
    model: IEEL | Motor
    loads: tuple[int, ...]
    """Positions in the grid's `Loads`."""
    fraction: float

    @property
    def moves(self) -> bool:
        """Whether it is more than the constant impedance that the matrix holds."""
        return isinstance(self.model, Motor) or not self.model.is_impedance


@dataclass(frozen=True)
class BusLoad(ZipLoad):
    """Its parts, and the rest in the user's shares of constant current and power."""

    parts: tuple[Part, ...]

    @property
    def _moving(self) -> list[Part]:
        return [part for part in self.parts if part.moves]

    @property
    def _motors(self) -> list[Motor]:
        return [part.model for part in self.parts if isinstance(part.model, Motor)]

    @property
    def follows_frequency(self) -> bool:
        return any(isinstance(p.model, Motor) or p.model.follows_frequency for p in self.parts)

    @property
    def faulted_rate_per_s(self) -> float:
        """At rest, the network's impedance slows a motor's flux."""
        return max((abs(d) for m in self._motors for d in m.circuit.decays_per_s), default=0.0)

    def start_admittance(self, unit: Unit) -> Value:
        total = rest = super().start_admittance(unit)
        for name, model, loads, fraction in self.parts:
            power = fraction * unit.start.loads_pu[:, loads].sum(axis=1)
            admittance = power.conj() / np.abs(unit.start.voltage) ** 2
            rest = rest - admittance
            if isinstance(model, Motor):
                total = total + model.start_part(unit, name, admittance)
            else:
                model.start_part(unit, name, admittance)
        unit["g"], unit["b"] = rest.real, rest.imag
        return total

    def inject(self, unit: Unit) -> None:
        super().inject(unit)
        if self._motors:
            frame = tracked_angle(unit, "bus")
            unit["cosine"], unit["sine"] = np.cos(frame), np.sin(frame)
        if currents := [part.model.norton_current(unit, part.name) for part in self._moving]:
            current = sum(currents, Phasor(0.0, 0.0)).scaled(unit["load_factor"])
            unit.inject(current.real, current.imag)

    def derivatives(self, unit: Unit) -> None:
        if self.follows_frequency:
            frequency = bus_frequency(unit, "bus")
            for part in self._moving:
                part.model.set_rates(unit, part.name, frequency)
