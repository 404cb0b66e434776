"""Where a grid differs from its raw file, because the file holds what cannot be simulated."""

from dataclasses import dataclass

from tsabench_hub.support.errors import examples


@dataclass(frozen=True)
class Departure:
    """One kind of obstacle in a raw file. The grid already has the suggestion applied."""

    key: str
    """A short, stable name, by which a user accepts the suggestion: "dc-lines", "facts",
    "induction-machines", "gne-devices", "swing-buses" or "islands"."""
    title: str
    """What the file holds, such as "DC lines"."""
    places: tuple[str, ...]
    """Each device or bus, with its line in the file."""
    mw: float
    """The active power that is affected."""
    suggestion: str
    """What was done about it, as a sentence in the imperative."""

    def __str__(self) -> str:
        return f"{self.title}: {len(self.places)} with {self.mw:,.0f} MW ({examples(self.places)})"
