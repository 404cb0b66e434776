"""An induction motor's equivalent circuit, as the modes of its rotor flux."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial

from tsabench_hub.support.arrays import Complexes, Floats

_FASTEST_SLIP_RAD_S = 400


@dataclass(frozen=True)
class Circuit:
    """The voltage E behind the Norton impedance is a sum of modes, one for each cage.

    With w the slip in rad/s, each mode follows de/dt = gain V - (decay + jw) e.
    """

    norton_pu: complex
    """The admittance to a sudden change of voltage."""
    decays_per_s: tuple[complex, ...]
    gains_per_s: tuple[complex, ...]

    @classmethod
    def of(cls, rs: float, reactance: Polynomial, over: Polynomial) -> "Circuit":
        """From the stator's resistance, and the operational reactance in q = d/dt + jw."""
        over = over.trim()
        impedance = (rs * over + 1j * reactance).trim()
        norton = complex(over.coef[-1] / impedance.coef[-1])
        poles = impedance.roots()
        gains = -over(poles) / impedance.deriv()(poles) / norton
        return cls(norton, tuple(map(complex, -poles)), tuple(map(complex, gains)))

    def steady_modes(self, slip_rad_s: Floats) -> list[Complexes]:
        """Each mode at a constant slip, for a voltage of 1."""
        modes = zip(self.gains_per_s, self.decays_per_s, strict=True)
        return [gain / (decay + 1j * slip_rad_s) for gain, decay in modes]

    @cached_property
    def saturation_gain(self) -> complex:
        """What saturation takes from V, over S E. At no load, the current then rises by S."""
        at_no_load = complex(np.sum(self.steady_modes(np.zeros(1))))
        return (1 - at_no_load) / at_no_load

    @cached_property
    def running_range(self) -> tuple[Floats, Floats]:
        """The conductance at each slip, and those slips, from no load to the pull-out torque."""
        slips = np.append(0, np.geomspace(1e-3, _FASTEST_SLIP_RAD_S, 400))
        behind = np.sum(self.steady_modes(slips), axis=0)
        current = self.norton_pu * (1 - behind)
        falling = np.flatnonzero(np.diff((behind * current.conj()).real) <= 0)
        end = falling[0] + 1 if len(falling) else len(slips)
        return current.real[:end], slips[:end]
