"""One part of a dataset, set up to run: its system, its inputs and its labels."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ, safe_step_s
from tsabench_hub.dynamics.engine.system import online_flag, system_of
from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.generate.inputs.input import Input
from tsabench_hub.generate.labels.significance import ProbeLabel
from tsabench_hub.generate.members import input_classes, label_classes
from tsabench_hub.generate.observer import Observer
from tsabench_hub.generate.recipe import Recipe, RecipeError
from tsabench_hub.generate.sampling.streams import Randoms
from tsabench_hub.generate.schema import POSITION, Column, input_column
from tsabench_hub.generate.trials import Trials
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.arrays import Array, Ints
from tsabench_hub.support.arrow import arrow_column
from tsabench_hub.support.errors import TsabenchError, located

_NUMPY_TYPES = {"class": "int64", "string": "object"}


class Bench:
    """What all rows of one part are simulated on. `part` is empty in a dataset with one grid."""

    def __init__(self, recipe: Recipe, part: str, grid: Grid) -> None:
        self.recipe, self.part, self.system = recipe, part, system_of(grid)
        rule = recipe.simulation
        self.physics = Physics(safe_step_s(self.system), rule.horizon_s, rule.angle_limit_deg)
        self.inputs: dict[str, Input] = {}
        """By config, with the twins."""
        for name, kind in input_classes(recipe).items():
            with located(f"configs.{name}"):
                self._check_kind(kind, f"the kind '{kind.name}'")
                options = kind.options_of(recipe.configs[name].options)
                for suffix, each in {"": kind, **kind.twins}.items():
                    self.inputs[name + suffix] = each(name, options, self.system)
        self.labels = {}
        for label in label_classes(recipe):
            with located(f"labels: {label.name}"):
                self._check_kind(label, "it")
                self.labels[label.name] = label(recipe, self.system)
        observers = [*self.inputs.values(), *self.labels.values()]
        self.monitors = list(dict.fromkeys(m for each in observers for m in each.monitors()))
        self.recording = self._recording(observers)
        self.columns = self._columns()
        """What `table` gives, and the probes' columns, with this grid's lengths."""

    def _check_kind(self, observer: type[Observer], what: str) -> None:
        if self.recipe.kind not in observer.kinds:
            raise TsabenchError(
                f"{what} is for datasets of the kind {' or '.join(observer.kinds)}, and this "
                f"recipe's kind is {self.recipe.kind}."
            )

    def _recording(self, observers: list[Observer]) -> Recording:
        rows, frames = [self.system.rows([])], max(each.frames for each in observers)
        for each in observers:
            signals: Sequence[Hashable] = each.recorded_signals()
            if absent := [name for name in signals if name not in self.system.row]:
                raise TsabenchError(f"{type(each).__name__}: the grid has no signal {absent[0]!r}.")
            signals = [*signals, *filter(None, (online_flag(self.system, s) for s in signals))]
            rows += [self.system.rows(signals), self.system.voltage_rows(each.recorded_buses())]
        for name, split in self.recipe.splits.items():
            if (
                self.recipe.latest_clearing_s(split) + frames / FRAME_RATE_HZ
                > self.physics.horizon_s
            ):
                raise TsabenchError(
                    f"configs: in {name}, the longest window would end after simulation.horizon_s."
                )
        return Recording(np.unique(np.concatenate(rows)), frames)

    def _columns(self) -> dict[str, Column]:
        found = {name: _sized(label.column(), label) for name, label in self.labels.items()}
        for config, each in self.inputs.items():
            for name, tensor in each.tensors.items():
                if name in self.labels:
                    raise TsabenchError(f"configs.{config}: the tensor '{name}' is also a label.")
                found[input_column(config, name)] = _sized(tensor.column(), each)
        return found

    def run(
        self,
        split: str,
        index: Ints,
        cases: Cases,
        contingencies: Sequence[Contingency],
        streams: Sequence[Randoms],
        known: Mapping[str, Array] = {},
    ) -> Trials:
        """Simulate each row's own run. `known` are measures from before it."""
        done = run_batch(cases, self.physics, self.recording, self.monitors)
        outcome = done.status, {**done.measures, **known}, done.frames, done.times_s
        return Trials(self, split, index, cases, contingencies, streams, *outcome)

    def table(self, trials: Trials, stored: Mapping[str, Column]) -> pa.Table:
        """Accepted rows, with every config's tensors and without the probes' columns.

        `stored` describes the columns of the whole dataset, in which some axes may be free.
        """
        data = {POSITION: pa.array(trials.index)}

        def add(name: str, values: Any, as_input: bool) -> None:
            checked = _checked(values, self.columns[name], len(trials), as_input)
            is_text = stored[name].dtype == "string"
            free = [isinstance(length, str) for length in stored[name].shape]
            data[name] = pa.array(checked, pa.string()) if is_text else arrow_column(checked, free)

        for config, each in self.inputs.items():
            with _blaming(f"configs.{config}"):
                if set(tensors := each.measure(trials)) != set(each.tensors):
                    raise TsabenchError(f"measure must give the tensors {', '.join(each.tensors)}.")
            for name in each.tensors:
                with _blaming(f"configs.{config}: {name}"):
                    add(input_column(config, name), tensors[name], as_input=True)
        for name, label in self.labels.items():
            if not isinstance(label, ProbeLabel):
                with _blaming(f"labels: {name}"):
                    add(name, label.values(trials), as_input=False)
        return pa.table(data)


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except TsabenchError as error:
        raise RecipeError(f"{place}: {error}") from None


def _sized(column: Column, observer: Observer) -> Column:
    lengths = observer.lengths()
    shape = tuple(lengths.get(axis, 0) if isinstance(axis, str) else axis for axis in column.shape)
    if 0 in shape:
        axis = column.shape[shape.index(0)]
        raise TsabenchError(f"{type(observer).__name__}.lengths gives no length for '{axis}'.")
    return replace(column, shape=tuple(map(int, shape)))


def _checked(values: Any, column: Column, rows: int, as_input: bool) -> Array:
    """The values in the column's type, unless that would change them by more than rounding."""
    given = np.asarray(values, object if column.dtype == "string" else None)
    if given.shape != (rows, *column.shape):
        raise TsabenchError(
            f"for {rows} rows it gave the shape {list(given.shape)}, and it declares "
            f"{[rows, *column.shape]}."
        )
    dtype = np.dtype(_NUMPY_TYPES.get(column.dtype, column.dtype))
    if given.dtype.kind not in "biuf" and column.dtype != "string":
        raise TsabenchError(f"it gave values of the type {given.dtype}, not {column.dtype}.")
    with np.errstate(all="ignore"):
        cast = given.astype(dtype, copy=False)
    rules: dict[str, Callable[[], Any]] = {
        "O": lambda: all(isinstance(text, str) for text in cast),
        "f": lambda: np.isfinite(cast).all() if as_input else not np.isinf(cast).any(),
    }
    fits = rules.get(dtype.kind, lambda: (cast == given).all())()
    if not fits or (column.classes and not np.isin(cast, range(len(column.classes))).all()):
        missing = (
            " An input must be finite." if as_input else " Only a float can be missing, as NaN."
        )
        raise TsabenchError(f"it gave values that the type {column.dtype} cannot hold.{missing}")
    return cast
