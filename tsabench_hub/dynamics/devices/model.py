"""What a device model is, and the site that holds a generator's or a load's models."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from tsabench_hub.dynamics.engine.tracer import Value

if TYPE_CHECKING:
    from tsabench_hub.dynamics.devices.unit import Unit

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
        """Each way in which a value of its record is not taken as it stands, or is suspect.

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
