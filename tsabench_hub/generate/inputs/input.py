"""What a kind of input is. Reading a recipe imports every file here, so they import little."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from tsabench_hub.generate.observer import Observer
from tsabench_hub.generate.options import Options
from tsabench_hub.generate.schema import TOLERANCE, Column, check_shape
from tsabench_hub.learning.tensors import Shape
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.extensions import NAME, Extension
from tsabench_hub.support.validation import validate

if TYPE_CHECKING:
    from tsabench_hub.dynamics.engine.system import System
    from tsabench_hub.generate.trials import Trials

_DTYPES = ("float32", "int64", "bool")


@dataclass(frozen=True)
class Tensor:
    """One tensor of a row. An axis is a length, or a name that `Input.lengths` gives one for."""

    axes: Shape
    meaning: str
    dtype: Literal["float32", "int64", "bool"] = "float32"
    tolerance: float = TOLERANCE
    """How far a rebuild on another CPU may differ."""

    def column(self) -> Column:
        return Column(self.dtype, self.meaning, self.axes, self.tolerance)


class Input(Observer, Extension, ABC):
    """A subclass sets `name` and `tensors`, and has `measure`. A config's `kind` names it.

    An instance is one config on one grid. Its constructor may refuse options that do not fit.
    """

    tensors: ClassVar[dict[str, Tensor]]
    free_axes: ClassVar[tuple[str, ...]] = ()
    """The axes whose lengths may differ between the parts of a dataset."""
    options_type: ClassVar[type[Options]] = Options
    """The keys that its config takes, apart from `kind` and `ranked`."""
    twins: ClassVar[dict[str, type["Input"]]] = {}
    """Further configs that come with it, by the ending of their names."""

    def __init__(self, config: str, options: Any, system: "System") -> None:
        super().__init__(system)
        self.config, self.options = config, options

    @abstractmethod
    def measure(self, trials: "Trials") -> Mapping[str, Array]:
        """Each tensor, with a first axis over the rows. Every value must be finite."""

    def features(self) -> Mapping[str, Sequence[Any] | Array]:
        """Named lists that explain the tensors, which `load_graph` gives as `features`."""
        return {}

    def in_words(self) -> str:
        """What the config holds, for the card."""
        return "; ".join(f"{name}: {tensor.meaning}" for name, tensor in self.tensors.items())

    @classmethod
    def options_of(cls, given: Mapping[str, Any]) -> Options:
        return validate(cls.options_type, given, cls.name)

    @classmethod
    def check_declaration(cls) -> None:
        super().check_declaration()
        tensors = cls.tensors if isinstance(cls.tensors, dict) else {}
        if not tensors or not all(isinstance(each, Tensor) for each in tensors.values()):
            raise TsabenchError(f"{cls.__name__}.tensors must map names to Tensor objects.")
        for name, tensor in tensors.items():
            if not NAME.fullmatch(name) or tensor.dtype not in _DTYPES:
                raise TsabenchError(
                    f"{cls.__name__}: the tensor {name!r} needs a lower-case name, and one of the "
                    f"types {', '.join(_DTYPES)}."
                )
            check_shape(tensor.axes, f"{cls.__name__}: the axes of {name}")
        if not (isinstance(cls.options_type, type) and issubclass(cls.options_type, Options)):
            raise TsabenchError(f"{cls.__name__}.options_type must be a subclass of Options.")
