"""CIM5BL and its relatives: a load that is one induction motor."""

import functools
import math
from dataclasses import dataclass

from numpy.polynomial import Polynomial

from tsabench_hub.dynamics.devices.loads.circuit import Circuit
from tsabench_hub.dynamics.devices.loads.load_model import LoadModel
from tsabench_hub.dynamics.devices.loads.motor import Motor, Relay
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.saturation import quadratic_excess
from tsabench_hub.support.errors import TsabenchError

_HIGHEST_EXPONENT = 20
_SHORTEST_PICKUP_S = 1e-3  # At zero, a timer at rest would be on the point of picking up.


@dataclass(frozen=True)
class CIM5(LoadModel):
    """Induction motor with one cage or two, saturation and an undervoltage relay.

    In type 1 the cages are in parallel. In type 2, X1 is common to both.
    """

    circuit_type: int = parameter("-", "Type of the equivalent circuit, 1 or 2")
    ra: float = parameter("pu", "Stator resistance, on the motor's base as all others are")
    xa: float = parameter("pu", "Stator leakage reactance", positive=True)
    xm: float = parameter("pu", "Magnetising reactance", positive=True)
    r1: float = parameter("pu", "Resistance of the first cage", positive=True)
    x1: float = parameter("pu", "Leakage reactance of the first cage")
    r2: float = parameter("pu", "Resistance of the second cage; zero for one cage")
    x2: float = parameter("pu", "Leakage reactance of the second cage")
    e1: float = parameter("pu", "Voltage of the first point of saturation")
    se1: float = parameter("pu", "Saturation there")
    e2: float = parameter("pu", "Voltage of the second point of saturation")
    se2: float = parameter("pu", "Saturation there")
    base_mva: float = parameter("MVA", "The motor's base at the stored load; zero to use PMULT")
    p_mult: float = parameter("-", "The motor's base over its load's MW")
    h_s: float = parameter("s", "Inertia constant", positive=True)
    v_trip: float = parameter("pu", "Voltage under which the relay's timer runs; zero for no relay")
    pickup_cycles: float = parameter("cycles", "Time until the relay picks up")
    breaker_cycles: float = parameter("cycles", "Time from then until the load is tripped")
    d: float = parameter("-", "Exponent of the speed in the load's torque")
    t_nominal: float = parameter("pu", "Load torque for starting a motor, not used")

    checked_against = "its equivalent circuit; its equations solved by SciPy"

    def check(self) -> None:
        if self.circuit_type not in (1, 2):
            raise TsabenchError(f"the motor's type must be 1 or 2, not {self.circuit_type}.")
        if min(self.ra, self.x1, self.r2, self.x2, self.d, self.base_mva) < 0:
            raise TsabenchError("RA, X1, R2, X2, D and MBASE cannot be negative.")
        if min(self.pickup_cycles, self.breaker_cycles) < 0:
            raise TsabenchError("TI and TB cannot be negative.")
        if self.d > _HIGHEST_EXPONENT:
            raise TsabenchError(f"D is an exponent, and cannot be over {_HIGHEST_EXPONENT}.")
        if not self.base_mva and self.p_mult <= 0:
            raise TsabenchError("MBASE or PMULT must be above zero.")
        quadratic_excess(1.0, (self.e1, self.se1), (self.e2, self.se2))

    def motor(self, load_mw: float, frequency_hz: float) -> Motor:
        """The motor of a load of this stored size."""
        saturation = (self.e1, self.se1), (self.e2, self.se2)
        pickup_s = max(self.pickup_cycles / frequency_hz, _SHORTEST_PICKUP_S)
        relay = Relay(self.v_trip, pickup_s, self.breaker_cycles / frequency_hz)
        return Motor(
            _circuit(self, 2 * math.pi * frequency_hz),
            self.h_s,
            self.d,
            load_mw / self.base_mva if self.base_mva else 1 / self.p_mult,
            saturation if all(map(all, saturation)) else None,
            relay if self.v_trip > 0 else None,
        )


@functools.lru_cache(maxsize=256)
def _circuit(model: CIM5, synchronous_rad_s: float) -> Circuit:
    """Each branch of the rotor is q times its operational reactance, X + R w0 / q."""
    q, r1 = Polynomial([0, 1]), model.r1 * synchronous_rad_s
    first, second = r1 + model.x1 * q, model.r2 * synchronous_rad_s + model.x2 * q
    if not model.r2:
        rotor, over = first, Polynomial([1])
    elif model.circuit_type == 1:
        rotor, over = first * second, first + second
    else:
        rotor, over = model.x1 * q * (r1 + second) + r1 * second, r1 + second
    over = model.xm * q * over + rotor
    return Circuit.of(model.ra, model.xa * over + model.xm * rotor, over)
