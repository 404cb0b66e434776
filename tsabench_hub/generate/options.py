"""A table of a recipe."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Each field is a key. An unknown key, NaN and infinity are refused."""

    # Most commands import these tables and read no recipe, so validators are built on first use.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
