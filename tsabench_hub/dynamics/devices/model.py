"""What a device model is, and what its equations can see."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.grid.network import Branches, Grid
from tsabench_hub.support.arrays import Bools, Complexes
from tsabench_hub.support.errors import TsabenchError

_Kind = TypeVar("_Kind")


class Role(IntEnum):
    """A model's place in its unit. Signals flow from lower roles to higher ones."""

    AERODYNAMICS = 1
    DRIVE_TRAIN = 2
    PLANT_CONTROL = 3
    TORQUE_CONTROL = 4
    CONVERTER_CONTROL = 5
    GOVERNOR = 6
    STABILISER = 7
    EXCITER = 8
    PITCH_CONTROL = 9
    SOURCE = 10


@dataclass(frozen=True)
class Model:
    """A device model: a frozen dataclass of its dyr parameters, in PSS/E's order.

    Each field is declared with `parameter`. A signal that it sets is its own, unless it offers it.
    """

    role: ClassVar[Role]
    needs: ClassVar[tuple[str, ...]] = ()
    """Signals that another model of the unit must offer."""
    accepts: ClassVar[tuple[str, ...]] = ()
    """Signals that it reads if another model offers them."""
    offers: ClassVar[tuple[str, ...]] = ()
    """Its own signals that other models may use."""
    checked_against: ClassVar[str]

    @property
    def drives(self) -> tuple[str, ...]:
        """The signals, among those that it reads, that `derivatives` sets or gives a rate."""
        return ()

    @property
    def set_points(self) -> dict[str, str]:
        """The signals that an event may step, by what they control: `voltage` or `power`.

        A step up raises either. A step of `power` settles at that much, at nominal speed.
        """
        return {}

    @property
    def remarks(self) -> list[str]:
        """Each way in which a value of its record is not taken as it stands.

        Units share a line where the words are the same, so they hold none of the record's values.
        """
        return []

    @classmethod
    def in_order(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        """A record's values, one for each parameter, if it has another known layout."""
        return values

    def check(self) -> None:
        """Raise `TsabenchError` for parameters that cannot be simulated."""

    def start(self, unit: "Unit") -> None:
        """Set the set-points and states at rest. Blocks set their own states."""

    def derivatives(self, unit: "Unit") -> None:
        """Set the rate of each state, and the model's output signals."""


def applying(remarks: Mapping[str, object]) -> list[str]:
    """The remarks whose condition is true."""
    return [remark for remark, holds in remarks.items() if holds]


class Rotor(NamedTuple):
    """The names of a source's synchronous angle, in radians, and of its speed deviation."""

    angle: str
    speed: str


@dataclass(frozen=True)
class Source(Model):
    """A model that is connected to the network: a machine, a converter or a load."""

    role = Role.SOURCE
    rotor: ClassVar[Rotor | None] = None
    """The signals by which it keeps synchronism, if it has an angle of its own."""
    is_converter: ClassVar[bool] = False
    """Whether it is an inverter, which must ride through low voltage."""

    @property
    def ports(self) -> tuple[int, ...]:
        """The numbers of the buses, besides its terminal, at which it injects current.

        The power flow holds what it injects there as a part of the bus's load.
        """
        return ()

    @property
    def inertia_s(self) -> float:
        """H, on the unit's base. It is zero without a rotor, and for an infinite bus."""
        return 0.0

    @property
    def faulted_rate_per_s(self) -> float:
        """Its fastest eigenvalue in a fault, if that can be far beyond any at rest."""
        return 0.0

    def admittance(self, source_impedance: complex) -> complex:
        """The Norton admittance, given the raw file's ZSORCE."""
        return 0

    def start_admittance(self, unit: "Unit") -> Value:
        """What the source adds to the admittance matrix at each point, on its own base."""
        return unit.site.admittance_pu

    def inject(self, unit: "Unit") -> None:
        """Call `unit.inject`. Reading a voltage here makes the network solve iterate."""

    def measure(self, unit: "Unit") -> None:
        """Set the signals that controllers read and that depend on the voltage."""


@dataclass(frozen=True)
class Site:
    """A source with its controllers, and where it stands."""

    name: str
    bus: int
    mva: float
    admittance_pu: complex
    source: Source
    controllers: tuple[Model, ...] = ()
    generator: int | None = None
    """The position among the grid's generators. None for a load."""
    widened: frozenset[str] = frozenset()
    """The names of its models whose limits give way to the start."""
    idle: tuple[Model, ...] = ()
    """Further controllers, which have nothing to act on and are not simulated."""

    @cached_property
    def offered(self) -> frozenset[str]:
        """The signals that its models offer each other."""
        return frozenset(name for m in (self.source, *self.controllers) for name in m.offers)

    def controller(self, kind: type[_Kind]) -> _Kind | None:
        """Its controller of that class, if it has one."""
        return next((model for model in self.controllers if isinstance(model, kind)), None)

    def set_point(self, controlled: str) -> str | None:
        """The signal that steps its `voltage` or `power`: the outermost that has an effect."""
        found = self.source.set_points.get(controlled)
        for model in self.controllers[::-1]:
            # A controller next to the source always takes over. One further out must drive it.
            direct = set(model.drives) & set(self.source.offers)
            if controlled in model.set_points and (direct or found in model.drives):
                found = model.set_points[controlled]
        return found


class Port(NamedTuple):
    """The power flow's result at one of a source's further buses."""

    voltage: Complexes
    current: Complexes
    """What the bus's load injects. The part that the source does not inject stays a load."""


@dataclass
class Start:
    """The power flow's result at a unit, as arrays over operating points."""

    voltage: Complexes
    angle_rad: Value
    """The voltage's angle, not wrapped."""
    current: Complexes
    ports: dict[int, Port] = field(default_factory=dict)
    """By bus number."""
    branches: Sequence[Branches] = ()
    """The grid's branches at each point, where one may be open."""
    loads_pu: Complexes = field(default_factory=lambda: np.zeros((0, 0), complex))
    """[point, load]: the power of each of the grid's `Loads`. Only a load's site is given it."""
    breaches: list[tuple[Bools, str]] = field(default_factory=list)
    """The points at which a requirement is broken, and how."""
    widening: bool = False
    """Whether the model that is being started may lie outside its limits."""


def branch_rows(branch: int, entry: int) -> list[Hashable]:
    """Where a monitored branch keeps the two parts of one of its four admittances."""
    return [(part, (branch, entry)) for part in ("branch g", "branch b")]


class Unit:
    """The signals of one site, by name, on its own base.

    `memory` is a dict of arrays while the start is computed and a `Trace` while the equations are
    compiled. A signal with a rate is a state; one that is only set at the start is a set-point.
    """

    def __init__(self, grid: Grid, site: Site, memory: Any, start: Start | None = None) -> None:
        self.grid, self.site, self._memory, self._start = grid, site, memory, start
        self.states: list[tuple[str, str]] = []

    def __getitem__(self, signal: str) -> Value:
        return self._memory[self.site.name, signal]

    def __setitem__(self, signal: str, value: Value) -> None:
        self._memory[self.site.name, signal] = value

    def set_rate(self, state: str, rate: Value) -> None:
        self.states.append((self.site.name, state))
        self._memory["rate", (self.site.name, state)] = rate

    @property
    def starting(self) -> bool:
        return self._start is not None

    @property
    def start(self) -> Start:
        assert self._start is not None
        return self._start

    def require(self, holds: Value, otherwise: str) -> None:
        """At the start, reject the operating points at which `holds` is false."""
        self.start.breaches.append((~np.asarray(holds), otherwise))

    def leeway(self, limit: str, down: Value = 0.0, up: Value = 0.0) -> tuple[Value, Value]:
        """How far a limit's ends have moved out. The start moves them by at least this much."""
        rows = (self.site.name, f"{limit} leeway down"), (self.site.name, f"{limit} leeway up")
        if self.starting:
            for row, least in zip(rows, (down, up), strict=True):
                self._memory[row] = np.maximum(self._memory[row], least)
        return self._memory[rows[0]], self._memory[rows[1]]

    def voltage(self, bus_number: int = 0) -> tuple[Value, Value]:
        """The real and imaginary voltage at the terminal, or at a remote bus."""
        bus = self._position(bus_number)
        return self._memory["v_re", bus], self._memory["v_im", bus]

    def voltage_magnitude(self, bus_number: int = 0) -> Value:
        real, imaginary = self.voltage(bus_number)
        return np.sqrt(real * real + imaginary * imaginary)

    def branch_current(self, from_bus: int, to_bus: int, circuit: str) -> tuple[Value, Value]:
        """The current that enters a branch at `from_bus`. It follows faults and breakers."""
        branch = self.grid.find_branch(f"{from_bus}-{to_bus}-{circuit}")
        forward = self.grid.branches.from_bus[branch] == self._position(from_bus)
        real = imaginary = 0.0
        for entry, bus in zip((0, 1) if forward else (3, 2), (from_bus, to_bus), strict=True):
            rows = branch_rows(branch, entry)
            if self.starting:
                own = np.array([each.admittance_pu[branch, entry] for each in self.start.branches])
                self._memory[rows[0]], self._memory[rows[1]] = own.real, own.imag
            (g, b), (x, y) = (self._memory[row] for row in rows), self.voltage(bus)
            real, imaginary = real + (g * x - b * y), imaginary + (g * y + b * x)
        scale = self.grid.base_mva / self.site.mva
        return scale * real, scale * imaginary

    def inject(self, real: Value, imaginary: Value, bus_number: int = 0) -> None:
        """Add a Norton current at the terminal, or at a port. A tripped unit adds none."""
        if bus_number and bus_number not in self.site.source.ports:
            model = type(self.site.source).__name__
            raise TsabenchError(f"{model} injects at bus {bus_number}, which is not in its ports.")
        bus = self._position(bus_number)
        scale = self["online"] * (self.site.mva / self.grid.base_mva)
        for part, current in (("i_re", real), ("i_im", imaginary)):
            self._memory[part, bus] = self._memory[part, bus] + scale * current

    def _position(self, bus_number: int) -> int:
        return self.grid.find_bus(bus_number) if bus_number else self.site.bus
