"""What a label is: one column of a dataset, and all that is known of it."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.observer import SMALL_SIGNAL, TRANSIENT, Observer
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.schema import TOLERANCE, Column, Dtype, check_shape
from tsabench_hub.generate.trials import Trials
from tsabench_hub.learning.tensors import SOLE_INPUT, Shape
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.extensions import Extension

Sample = Mapping[str, Array]
"""The first training rows, with every column that holds one value a row."""
WITH_EVENTS = (TRANSIENT, SMALL_SIGNAL)


class Label(Observer, Extension, ABC):
    """A subclass sets `name` and `meaning`, and has `values`. A recipe lists it in `labels`.

    Columns are stored by `order`, and then by name.
    """

    meaning: ClassVar[str]
    dtype: ClassVar[Dtype] = "float64"
    shape: ClassVar[Shape] = ()
    """Of one row. An axis is a length, or a name such as `machines` that `lengths` knows."""
    classes: ClassVar[tuple[str, ...]] = ()
    """The names of the values 0, 1 and so on, if `dtype` is `class`."""
    tolerance: ClassVar[float] = TOLERANCE
    """How far a rebuild on another CPU may differ."""
    is_target: ClassVar[bool] = True
    """Whether it is in the digest and the fingerprint, and `verify` computes it again."""

    def __init__(self, recipe: Recipe, system: System) -> None:
        super().__init__(system)
        self.recipe = recipe

    @abstractmethod
    def values(self, trials: Trials) -> ArrayLike:
        """[row, *shape]. A float that has no value is NaN, and text that has none is empty."""

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        """For a built-in label, whether a recipe of one of its `kinds` has it unlisted."""
        return True

    def statistics(self, rows: Sample) -> dict[str, Any]:
        """What the manifest's `statistics` hold about it."""
        return {}

    def remarks(self, statistics: Mapping[str, Any]) -> dict[str, str]:
        """Paragraphs for the card, by title."""
        return {}

    def shares(self, rows: Sample) -> dict[str, float]:
        """For the card's table of what happened: by description, a share of the rows."""
        return {}

    @classmethod
    def column(cls) -> Column:
        return Column(
            cls.dtype, cls.meaning, cls.shape, float(cls.tolerance), cls.is_target, cls.classes
        )

    @classmethod
    def check_declaration(cls) -> None:
        super().check_declaration()
        check_shape(cls.shape, f"{cls.__name__}.shape")
        dtypes = typing.get_args(Dtype)
        rules = {
            f"dtype must be one of {', '.join(dtypes)}": cls.dtype in dtypes,
            "meaning must be text": isinstance(cls.meaning, str),
            "classes go with the dtype 'class'": bool(cls.classes) == (cls.dtype == "class"),
            "shape must be () for text and classes": (
                not cls.shape or cls.dtype not in ("string", "class")
            ),
            "tolerance must be a number from 0 up": (
                isinstance(cls.tolerance, Real) and 0 <= cls.tolerance < float("inf")
            ),
            f"name cannot be '{SOLE_INPUT}', which is the input": cls.name != SOLE_INPUT,
        }
        for rule, holds in rules.items():
            if not holds:
                raise TsabenchError(f"{cls.__name__}.{rule}.")


class Measure(Label):
    """A label that is the measure of the same name."""

    def values(self, trials: Trials) -> ArrayLike:
        return trials.measures[self.name]
