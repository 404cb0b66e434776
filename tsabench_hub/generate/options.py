"""A table of a recipe."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Each field is a key. An unknown key, NaN and infinity are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
