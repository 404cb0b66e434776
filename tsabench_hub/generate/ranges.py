"""The numbers and ranges that a recipe's tables are made of, with their bounds."""

from typing import Annotated

from pydantic import AfterValidator, Field


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lower end first")
    return ends


Share = Annotated[float, Field(ge=0, le=1)]
Factor = Annotated[float, Field(ge=0, le=100)]
Shift = Annotated[float, Field(ge=-0.2, le=0.2)]
Weight = Annotated[float, Field(ge=0, le=1e9)]
Delay = Annotated[float, Field(ge=0.001, le=600)]
Range = Annotated[tuple[float, float], AfterValidator(_rising)]
Shares = Annotated[tuple[Share, Share], AfterValidator(_rising)]
Factors = Annotated[tuple[Factor, Factor], AfterValidator(_rising)]
Delays = Annotated[tuple[Delay, Delay], AfterValidator(_rising)]
Shifts = Annotated[tuple[Shift, Shift], AfterValidator(_rising)]
