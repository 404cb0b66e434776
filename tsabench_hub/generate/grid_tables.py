"""The tables of a recipe that name its grids, and say how they are modelled."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from tsabench_hub.generate.options import Options
from tsabench_hub.generate.ranges import Share
from tsabench_hub.generate.schema import NAME_PATTERN
from tsabench_hub.support.validation import Sha256


def _one_if_equal(shares: float | tuple[float, float]) -> float | tuple[float, float]:
    return shares[0] if isinstance(shares, tuple) and shares[0] == shares[1] else shares


_LoadShares = Annotated[Share | tuple[Share, Share], AfterValidator(_one_if_equal)]
_STORED_IF_USED = ("motors", "widen", "rebase", "accept")  # Other recipes keep their hashes.


class Download(Options):
    """Where a grid's files are fetched from: `url` is the folder that holds them."""

    url: str = Field(pattern=r"^https?://\S+/$")
    raw_sha256: Sha256
    dyr_sha256: Sha256


class GridSource(Options):
    """A built-in grid, or raw and dyr files relative to the recipe, and how they are modelled."""

    name: str | None = None
    raw: str | None = None
    dyr: str | None = None
    download: Download | None = None
    constant_current: _LoadShares = 0.0
    constant_power: _LoadShares = 0.0
    motors: Share = 0.0
    omit: tuple[str, ...] = ()
    as_load: tuple[str, ...] = ()
    stabiliser: str | None = None
    widen: tuple[str, ...] = ()
    rebase: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.name) == bool(self.raw) or (self.raw and not self.dyr):
            raise ValueError("give either a built-in grid's name, or raw and dyr")
        if self.download and not self.raw:
            raise ValueError("download needs the names of raw and dyr")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: v for key, v in serialise(self).items() if v or key not in _STORED_IF_USED}

    @property
    def modelling(self) -> dict[str, Any]:
        """The options of `load_grid`."""
        return self.model_dump(exclude={"name", "raw", "dyr", "download"})

    @property
    def beside_recipe(self) -> bool:
        """Whether a file can be found only by way of the recipe's own folder."""
        return bool(self.dyr) and not self.download


class Part(Options):
    """One of several grids."""

    name: str = Field(pattern=NAME_PATTERN)
    grid: GridSource
