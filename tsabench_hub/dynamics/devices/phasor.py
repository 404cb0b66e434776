"""Complex arithmetic on signals, which are real."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class Phasor:
    """It stands on the left of an operator. On the right is a phasor or a complex constant."""

    real: Value
    imag: Value

    def __add__(self, other: "Phasor | complex") -> "Phasor":
        return Phasor(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Phasor | complex") -> "Phasor":
        return Phasor(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Phasor | complex") -> "Phasor":
        a, b = other.real, other.imag
        return Phasor(self.real * a - self.imag * b, self.real * b + self.imag * a)

    def __abs__(self) -> Value:
        return np.sqrt(self.dot(self))

    def scaled(self, factor: Value) -> "Phasor":
        return Phasor(factor * self.real, factor * self.imag)

    def dot(self, other: "Phasor") -> Value:
        """Re(self other*): of a voltage and a current, the active power."""
        return self.real * other.real + self.imag * other.imag

    def inverse(self) -> "Phasor":
        return Phasor(self.real, -self.imag).scaled(1 / self.dot(self))


def choose(condition: Value, yes: Phasor, no: Phasor) -> Phasor:
    """`np.where`, for phasors."""
    return Phasor(np.where(condition, yes.real, no.real), np.where(condition, yes.imag, no.imag))
