"""What a user may choose about a grid's dynamics, beyond its files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypedDict


@dataclass(frozen=True)
class Shares:
    """Fractions of a load's active and reactive power. It is false if both are zero."""

    p: float = 0.0
    q: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.p or self.q)

    @property
    def as_option(self) -> float | tuple[float, float]:
        """As a user writes it: one number if the two are equal."""
        return self.p if self.p == self.q else (self.p, self.q)


@dataclass(frozen=True)
class Modelling:
    """What the user has chosen about the dynamics, beyond the dyr file."""

    constant_current: Shares = Shares()
    constant_power: Shares = Shares()
    """Shares of each load. The rest is constant impedance."""
    motors: float = 0.0
    """The fraction of each load's P that is induction motors. The shares divide what is left."""
    omit: tuple[str, ...] = ()
    """Controllers to leave out, as MODEL or as BUS:ID MODEL."""
    as_load: tuple[str, ...] = ()
    """Generators to treat as negative load: by MODEL, by BUS:ID, or NONE for those without one."""
    stabiliser: str | None = None
    """A model and its parameters, added to each machine with an exciter and no stabiliser."""
    widen: tuple[str, ...] = ()
    """Models whose limits give way to each operating point's start, as MODEL or BUS:ID MODEL."""
    rebase: tuple[str, ...] = ()
    """Generators whose MBASE is raised to their stored output, as BUS:ID."""
    accept: tuple[str, ...] = ()
    """The keys of the grid's departures from its raw file that the user accepts."""


class Choices(TypedDict, total=False):
    """The fields of `Modelling`, as a user gives them."""

    constant_current: float | Sequence[float] | None
    constant_power: float | Sequence[float] | None
    motors: float | None
    omit: Iterable[str]
    as_load: Iterable[str]
    stabiliser: str | None
    widen: Iterable[str]
    rebase: Iterable[str]
    accept: Iterable[str]
