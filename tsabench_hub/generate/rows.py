"""Makes a recipe's rows. A group's rows depend only on the seed, the split and its number."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.kinds.kind import DatasetKind
from tsabench_hub.generate.members import outside_classes
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.sampling.sampler import Sampler, Tally
from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.generate.schema import POSITION, Column, input_column
from tsabench_hub.grid.network import Grid
from tsabench_hub.learning.tensors import Shape
from tsabench_hub.support.errors import TsabenchError, located


class RowMaker:
    """A recipe, checked against each part's grid and ready to run. Threads may share it."""

    def __init__(self, recipe: Recipe, grids: Mapping[str, Grid]) -> None:
        self.recipe, self.grids = recipe, grids
        self.outside_classes = outside_classes(recipe)
        self.kind = DatasetKind.of(recipe)
        self.samplers: dict[str, Sampler] = {}
        for part, grid in grids.items():
            with located(part and f"parts.{part}"):
                self.samplers[part] = self.kind.sampler(Bench(recipe, part, grid))
        self.benches = [sampler.bench for sampler in self.samplers.values()]
        first = self.benches[0]
        self.labels = {
            name: self._stored(name, label.shape, label.shape, f"labels: {name}")
            for name, label in first.labels.items()
        }
        self.inputs = {
            config: {
                name: self._stored(
                    input_column(config, name), tensor.axes, each.free_axes, f"configs.{config}"
                )
                for name, tensor in each.tensors.items()
            }
            for config, each in first.inputs.items()
        }
        self._columns = self.labels | {
            input_column(config, name): column
            for config, tensors in self.inputs.items()
            for name, column in tensors.items()
        }

    def _stored(self, name: str, axes: Shape, free: Sequence[int | str], place: str) -> Column:
        """The column over all parts. An axis whose length differs between them keeps its name."""
        first = self.benches[0]
        shape = list(first.columns[name].shape)
        for bench in self.benches[1:]:
            lengths = zip(first.columns[name].shape, bench.columns[name].shape, strict=True)
            for k, (usual, length) in enumerate(lengths):
                if length != usual and axes[k] not in free:
                    raise TsabenchError(
                        f"{place}: its axis '{axes[k]}' is fixed, but has the length {usual} in "
                        f"the part {first.part} and {length} in {bench.part}. Give the parts the "
                        "same network, or choose a kind of input with free axes."
                    )
                shape[k] = shape[k] if length == usual else axes[k]
        return replace(first.columns[name], shape=tuple(shape))

    def rows(self, split: str, groups: Iterable[int]) -> tuple[pa.Table, Tally]:
        """The rows of those groups, in order, with every config's tensors and without SSI."""
        tally = Tally()
        table = pa.concat_tables(
            self.samplers[part].bench.table(trials, self._columns)
            for part, own in self.groups_by_part(split, groups).items()
            for trials in self.samplers[part].trials(split, np.array(own), tally)
            if len(trials)
        ).sort_by(POSITION)
        wanted = table[POSITION].to_numpy() < self.recipe.splits[split].rows
        return table.slice(0, int(wanted.sum())), tally

    def groups_by_part(self, split: str, groups: Iterable[int]) -> dict[str, list[int]]:
        """The parts take turns, in an order that is drawn afresh for each round of them."""
        parts = self.recipe.splits[split].parts or list(self.grids)
        if len(parts) == 1:
            return {parts[0]: list(groups)}
        found, orders = defaultdict(list), {}
        for group in groups:
            turn, place = divmod(group, len(parts))
            if turn not in orders:
                orders[turn] = stream(self.recipe.seed, split, "part", turn).permutation(len(parts))
            found[parts[orders[turn][place]]].append(group)
        return found
