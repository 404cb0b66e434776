"""The description of a column, which a manifest stores so that reading needs no class."""

from dataclasses import dataclass
from typing import Literal

from tsabench_hub.learning.tensors import Shape
from tsabench_hub.support.errors import TsabenchError

Dtype = Literal["float32", "float64", "int64", "bool", "string", "class"]
CLASSES = ("stable", "unstable")
TOLERANCE = 1e-4
POSITION = ":position"
"""Before a build is split by config, the column with each row's position in its split."""
NAME_PATTERN = r"^[a-z0-9]([a-z0-9_-]{0,62}[a-z0-9])?$"
VMD_SUFFIX = "_vmd"
_MOST_AXES = 5


@dataclass(frozen=True)
class Column:
    """A label, or one tensor of a config's input."""

    dtype: Dtype
    meaning: str
    shape: Shape = ()
    """Of one row. A name stands for an axis whose length differs between parts."""
    tolerance: float = TOLERANCE
    """How far a rebuild on another CPU may differ."""
    is_target: bool = False
    """Whether it identifies the version, as all inputs do."""
    classes: tuple[str, ...] = ()

    @property
    def has_free_axes(self) -> bool:
        return any(isinstance(length, str) for length in self.shape)


def row_id(split: str, index: int) -> str:
    """The id of a split's row."""
    return f"{split}-{index:06d}"


def input_column(config: str, tensor: str) -> str:
    """Before a build is split by config, the column that holds one of a config's tensors."""
    return f"{tensor}:{config}"


def check_shape(shape: object, what: str) -> None:
    """Refuse a declared shape that cannot be stored."""
    axes = shape if isinstance(shape, tuple) else (0,)
    if len(axes) > _MOST_AXES or not all(
        isinstance(axis, str) or (isinstance(axis, int) and axis > 0) for axis in axes
    ):
        raise TsabenchError(
            f"{what} must be a tuple of up to {_MOST_AXES} lengths or names, not {shape!r}."
        )
