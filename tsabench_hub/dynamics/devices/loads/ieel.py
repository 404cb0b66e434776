"""IEELBL and its relatives: the IEEE static load."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.loads.load_model import LoadModel
from tsabench_hub.dynamics.devices.loads.zip_load import admittance_at_exponent
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.phasor import Phasor
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.arrays import Complexes
from tsabench_hub.support.errors import TsabenchError

_LEAST_SUM, _HIGHEST_EXPONENT = 1e-3, 20


@dataclass(frozen=True)
class IEEL(LoadModel):
    """Static load: three powers of the voltage and a slope on frequency, for each of P and Q.

    P is in proportion to (a1 V^n1 + a2 V^n2 + a3 V^n3)(1 + a7 df), and starts at the power flow's.
    """

    a1: float = parameter("pu", "Weight of the first term of P")
    a2: float = parameter("pu", "Weight of the second term of P")
    a3: float = parameter("pu", "Weight of the third term of P")
    a4: float = parameter("pu", "Weight of the first term of Q")
    a5: float = parameter("pu", "Weight of the second term of Q")
    a6: float = parameter("pu", "Weight of the third term of Q")
    a7: float = parameter("pu", "Change of P with the frequency")
    a8: float = parameter("pu", "Change of Q with the frequency")
    n1: float = parameter("-", "Exponent of the voltage in the first term of P")
    n2: float = parameter("-", "Exponent in the second term of P")
    n3: float = parameter("-", "Exponent in the third term of P")
    n4: float = parameter("-", "Exponent in the first term of Q")
    n5: float = parameter("-", "Exponent in the second term of Q")
    n6: float = parameter("-", "Exponent in the third term of Q")

    checked_against = "PSS/E traces of constant current and power; closed forms"

    @property
    def _terms(self) -> dict[str, list[tuple[float, float]]]:
        """The weights and exponents of the conductance, and of the susceptance."""
        p = ((self.a1, self.n1), (self.a2, self.n2), (self.a3, self.n3))
        q = ((self.a4, self.n4), (self.a5, self.n5), (self.a6, self.n6))
        return {"g": [term for term in p if term[0]], "b": [term for term in q if term[0]]}

    @property
    def follows_frequency(self) -> bool:
        return bool(self.a7 or self.a8)

    @property
    def is_impedance(self) -> bool:
        exponents = {exponent for terms in self._terms.values() for _, exponent in terms}
        return exponents == {2} and not self.follows_frequency

    def check(self) -> None:
        if min(abs(sum(a for a, _ in terms)) for terms in self._terms.values()) < _LEAST_SUM:
            raise TsabenchError("neither a1 + a2 + a3 nor a4 + a5 + a6 can be zero.")
        if any(abs(n) > _HIGHEST_EXPONENT for terms in self._terms.values() for _, n in terms):
            raise TsabenchError(f"an exponent must lie within ±{_HIGHEST_EXPONENT}.")

    def start_part(self, unit: Unit, name: str, admittance: Complexes) -> None:
        """Start as the part `name` of a bus's load, which has this admittance at rest."""
        unit[f"{name} frequency"] = 0.0
        for part, at_rest in (("g", admittance.real), ("b", admittance.imag)):
            level = self._level(unit, part)
            usable = np.abs(level) > _LEAST_SUM
            unit.require(usable, f"the terms of the {name} add up to zero at this voltage")
            unit[f"{name} {part}"] = at_rest
            unit[f"{name} {part} scale"] = at_rest / np.where(usable, level, 1.0)

    def norton_current(self, unit: Unit, name: str) -> Phasor:
        """What the admittance at rest, which is in the matrix, draws too much."""
        excess = []
        for part, slope in (("g", self.a7), ("b", self.a8)):
            drawn = unit[f"{name} {part} scale"] * self._level(unit, part)
            if slope:
                drawn = drawn * (1 + slope * unit[f"{name} frequency"])
            excess.append(unit[f"{name} {part}"] - drawn)
        return Phasor(*unit.voltage()) * Phasor(*excess)

    def set_rates(self, unit: Unit, name: str, frequency: Value) -> None:
        if self.follows_frequency:  # As a state, it stays out of the network's iterations.
            state = f"{name} frequency"
            unit.set_rate(state, (frequency - unit[state]) / ONE_STEP_S)

    def _level(self, unit: Unit, part: str) -> Value:
        return sum(a * admittance_at_exponent(unit, n) for a, n in self._terms[part])
