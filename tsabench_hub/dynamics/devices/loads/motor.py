"""A three-phase induction motor as a part of a bus's load, and two typical ones."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from tsabench_hub.dynamics.devices.blocks import clip, limited_state, set_limited_rate
from tsabench_hub.dynamics.devices.delay import ONE_STEP_S
from tsabench_hub.dynamics.devices.loads.circuit import Circuit
from tsabench_hub.dynamics.devices.phasor import Phasor, choose
from tsabench_hub.dynamics.devices.saturation import quadratic_excess
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.arrays import Bools, Complexes, Floats

# A stalled rotor's flux turns at the grid's frequency, which no step of ours could follow. A mode
# may be this much faster than it is at rest, and in any case as fast as the longest step allows.
_ROOM, _ALWAYS_ALLOWED_PER_S = 1.2, 70.0
_MOST_ITERATIONS, _TOLERANCE = 100, 1e-13
_TINY = 1e-6


class Relay(NamedTuple):
    """Trips a load for good, `breaker_s` after its voltage has been low for `pickup_s`."""

    voltage_pu: float
    pickup_s: float
    breaker_s: float


@dataclass(frozen=True)
class Motor:
    """A motor on its own base, which is sized at each operating point to draw its load's P.

    A shunt beside it makes up the load's Q. Both are in the matrix, the motor by its Norton
    admittance, so the network's solution iterates only for a motor with a relay.

    Its phasors are in a frame that follows the bus's voltage, so that they are at rest at any
    steady frequency. The bus's load sets that frame's `cosine` and `sine`.
    """

    circuit: Circuit
    h_s: float
    torque_exponent: float
    loading_pu: float
    """Its input power at rest."""
    saturation: tuple[tuple[float, float], tuple[float, float]] | None = None
    relay: Relay | None = None

    def at_rest(self, voltage_pu: Floats) -> tuple[Floats, list[Complexes], Bools]:
        """The slip in rad/s, the modes over the voltage, and where the motor can run so."""
        circuit, wanted = self.circuit, self.loading_pu / voltage_pu**2
        conductances, slips = circuit.running_range
        slip, driving = np.interp(wanted, conductances, slips), np.ones_like(wanted, complex)
        for _ in range(_MOST_ITERATIONS):  # Newton's method on the slip, with saturation held.
            modes = [driving * mode for mode in circuit.steady_modes(slip)]
            behind: Value = sum(modes)
            miss = wanted - (circuit.norton_pu * (1 - behind)).real
            former = driving
            if self.saturation:
                share = self._saturation(np.abs(behind) * voltage_pu)
                driving = 1 - circuit.saturation_gain * share * behind
            if np.all(found := np.abs(miss) + np.abs(driving - former) < _TOLERANCE):
                break
            turning = zip(modes, circuit.decays_per_s, strict=True)
            slope: Value = sum(1j * mode / (decay + 1j * slip) for mode, decay in turning)
            slip = np.clip(slip + miss / (circuit.norton_pu * slope).real, 0, slips[-1])
        return slip, modes, found

    def start_part(self, unit: Unit, name: str, admittance: Complexes) -> Complexes:
        """Start as the part `name` of a load. Returns what that adds to the load's admittance."""
        magnitude = np.abs(unit.start.voltage)
        slip_rad_s, modes, runs = self.at_rest(magnitude)
        unit.require(runs, f"the {name} cannot run at its load and this voltage")
        for cage, mode in enumerate(modes, 1):
            for state, value in zip(_states(name, cage), _parts(mode * magnitude), strict=True):
                unit[state] = value
        slip = unit[f"{name} slip"] = slip_rad_s / _synchronous_rad_s(unit)
        torque = self._torque(Phasor(magnitude, 0.0), self._behind(unit, name))
        unit[f"{name} torque"] = torque / self._load_curve(slip)
        size = unit[f"{name} size"] = admittance.real * magnitude**2 / self.loading_pu
        added: Complexes = size * self.circuit.norton_pu * sum(modes)
        if self.relay:
            unit.require(magnitude > self.relay.voltage_pu, f"the {name} starts below its VI")
            unit[f"{name} timer"] = 0.0
            unit[f"{name} g"], unit[f"{name} b"] = _parts(admittance + added)
        return added

    def norton_current(self, unit: Unit, name: str) -> Phasor:
        behind = self._behind(unit, name) * Phasor(unit["cosine"], unit["sine"])
        current = (behind * self.circuit.norton_pu).scaled(unit[f"{name} size"])
        if not self.relay:
            return current
        cancelling = Phasor(*unit.voltage()) * Phasor(unit[f"{name} g"], unit[f"{name} b"])
        return choose(self._tripped(unit, name), cancelling, current)

    def set_rates(self, unit: Unit, name: str, frequency: Value) -> None:
        behind, connected = self._behind(unit, name), unit["online"]
        if self.relay:
            connected = np.where(self._tripped(unit, name), 0.0, connected)
            self._run_timer(unit, name, self.relay)
        voltage = Phasor(*unit.voltage()) * Phasor(unit["cosine"], -unit["sine"])
        # A motor that is cut off draws no current, and so coasts.
        driving = voltage = choose(connected > 0, voltage, behind)
        if self.saturation:
            lost = behind.scaled(self._saturation(abs(behind))) * self.circuit.saturation_gain
            driving = voltage - lost
        slip = limited_state(unit, f"{name} slip", -1.0, 1.0)
        modes = zip(self.circuit.gains_per_s, self.circuit.decays_per_s, strict=True)
        for cage, (gain, decay) in enumerate(modes, 1):
            behind += _move_mode(unit, _states(name, cage), driving * gain, decay, slip + frequency)
        load = unit[f"{name} torque"] * self._load_curve(slip)
        braking = load - connected * self._torque(voltage, behind)
        set_limited_rate(unit, f"{name} slip", braking / (2 * self.h_s), -1.0, 1.0)

    def _behind(self, unit: Unit, name: str) -> Phasor:
        cages = range(1, len(self.circuit.decays_per_s) + 1)
        modes = (Phasor(*(unit[state] for state in _states(name, cage))) for cage in cages)
        return sum(modes, Phasor(0.0, 0.0))

    def _torque(self, voltage: Phasor, behind: Phasor) -> Value:
        return behind.dot((voltage - behind) * self.circuit.norton_pu)

    def _load_curve(self, slip: Value) -> Value:
        return np.maximum(1 - slip, _TINY) ** self.torque_exponent if self.torque_exponent else 1.0

    def _saturation(self, flux: Value) -> Value:
        assert self.saturation
        return quadratic_excess(flux, *self.saturation) / np.maximum(flux, _TINY)

    def _tripped(self, unit: Unit, name: str) -> Value:
        assert self.relay
        return unit[f"{name} timer"] > self.relay.pickup_s + self.relay.breaker_s

    def _run_timer(self, unit: Unit, name: str, relay: Relay) -> None:
        """Until it picks up, the timer returns to zero whenever the voltage recovers."""
        timer = unit[f"{name} timer"]
        running = (unit.voltage_magnitude() < relay.voltage_pu) | (timer > relay.pickup_s)
        end_s = relay.pickup_s + relay.breaker_s + 2 * ONE_STEP_S
        rate = (np.where(running, end_s, 0.0) - timer) / ONE_STEP_S
        unit.set_rate(f"{name} timer", np.minimum(rate, 1.0))


def _move_mode(
    unit: Unit, states: tuple[str, str], forcing: Phasor, decay: complex, slip: Value
) -> Phasor:
    """Set a mode's rates. Returns how far the mode that gives the torque lies from the states.

    At high slip the states turn more slowly than they should. They settle at the same value, and
    the torque's impulse over a transient is the same too.
    """
    pole = Phasor(decay.real, decay.imag + _synchronous_rad_s(unit) * slip)
    rate = forcing - Phasor(unit[states[0]], unit[states[1]]) * pole
    most = math.sqrt(max(_ROOM * abs(decay), _ALWAYS_ALLOWED_PER_S) ** 2 - decay.real**2)
    inverse = pole.inverse()
    withheld = rate * inverse * Phasor(0.0, pole.imag - clip(pole.imag, -most, most))
    for state, value in zip(states, _parts(rate - withheld), strict=True):
        unit.set_rate(state, value)
    return withheld * inverse


def _states(name: str, cage: int) -> tuple[str, str]:
    return f"{name} cage {cage} e_re", f"{name} cage {cage} e_im"


def _parts(phasor: Phasor | Complexes) -> tuple[Value, Value]:
    return phasor.real, phasor.imag


def _synchronous_rad_s(unit: Unit) -> float:
    return 2 * math.pi * unit.grid.frequency_hz


def _typical(rs: float, ls: float, l1: float, t1_s: float, h_s: float, exponent: float) -> Motor:
    circuit = Circuit.of(rs, Polynomial([ls, l1 * t1_s]), Polynomial([1, t1_s]))
    return Motor(circuit, h_s, exponent, loading_pu=0.75)


TYPICAL = {
    "compressor": _typical(0.04, 1.8, 0.12, 0.095, 0.1, 0),
    "fan": _typical(0.03, 1.8, 0.19, 0.2, 0.5, 2),
}
"""The motors that share the user's fraction of each load, in equal parts."""
