"""The error that bad input raises, and the hints that go into its message."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class TsabenchError(Exception):
    """Input that cannot be used. The message names the place and the cause."""


def nearest(wrong: str, valid: Iterable[str], likeness: float = 0.0) -> str | None:
    """The valid name most like `wrong`, if it is at least that alike."""
    by_folded = {name.casefold(): name for name in valid}
    found = difflib.get_close_matches(wrong.casefold()[:200], by_folded, n=1, cutoff=likeness)
    return by_folded[found[0]] if found else None


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `wrong`."""
    found = nearest(wrong, valid)
    return f"Did you mean '{found}'?" if found else ""


def unknown(kind: str, wrong: str, valid: Collection[str]) -> TsabenchError:
    """The error for a name that is not among a few choices."""
    return TsabenchError(
        f"Unknown {kind} '{wrong}'. {suggestion(wrong, valid)} Choose from: {examples(valid, 12)}."
    )


def examples(items: Collection[object], most: int = 3) -> str:
    """The first few items as text."""
    shown = [str(item) for item, _ in zip(items, range(most), strict=False)]
    return ", ".join(shown) + (", ..." if len(items) > most else "")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any error raised inside."""
    try:
        yield
    except TsabenchError as error:
        raise TsabenchError(f"{place}: {error}" if place else str(error)) from None
