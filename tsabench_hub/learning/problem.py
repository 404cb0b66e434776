"""What a baseline is given: the training splits, the grid's graph, a seed and a device."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from torch import nn

from tsabench_hub.learning.pruning import SELECTION_SHARES, kept_count, prune
from tsabench_hub.learning.tensors import SOLE_INPUT
from tsabench_hub.learning.training import brier, class_weights, cross_entropy, fit_network
from tsabench_hub.support.arrays import Array, Ints
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError

if TYPE_CHECKING:
    from datasets import Dataset


class NotApplicableError(TsabenchError):
    """A baseline does not suit a dataset or config."""


@dataclass(frozen=True)
class Problem:
    """One config of a dataset, without its test splits."""

    train: "Dataset"
    validation: "Dataset"
    graph: dict[str, Any]
    """As `load_graph` gives it."""
    kind: str
    """What `x` holds: `snapshot`, `series`, `angles` or `state`."""
    target: str | None
    """The column that the dataset's regression task estimates, such as `margin_s`."""
    recipe: dict[str, Any]
    seed: int
    device: str
    load_augmented: Callable[[], "Dataset"]

    def arrays(self, *names: str) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        """Whole columns of `train`, and the same of `validation`."""

        def read(rows: "Dataset") -> tuple[Array, ...]:
            table = rows.select_columns(list(names)).with_format("arrow")[:]
            return tuple(np.require(column_array(table[name]), requirements="W") for name in names)

        return read(self.train), read(self.validation)

    def require(self, *kinds: str) -> None:
        """Refuse other kinds of `x`."""
        if self.kind not in kinds:
            raise NotApplicableError(f"it needs a config of the kind {' or '.join(kinds)}.")

    @property
    def small_signal(self) -> dict[str, Any]:
        """The recipe's labelling rule, for a baseline that needs one."""
        self.require("angles")
        if not self.recipe["small_signal"]:
            raise NotApplicableError("it needs a small-signal dataset.")
        return self.recipe["small_signal"]

    def pruned(self, keep: float, method: str = "stratified") -> "Problem":
        """The same problem with a share of its training rows, chosen by SSI."""
        return replace(self, train=prune(self.train, keep, method=method, seed=self.seed))

    def selection(self, choose: Callable[[int], Ints]) -> pd.DataFrame:
        """An entry for the selection tasks. `choose` gives the positions of that many rows."""
        (ids,), _ = self.arrays("id")
        chosen = {keep: ids[choose(kept_count(len(ids), keep))] for keep in SELECTION_SHARES}
        return pd.concat(pd.DataFrame({"id": each, "keep": keep}) for keep, each in chosen.items())

    def augmented(self) -> "Problem":
        """The same problem with each training row's VMD twin."""
        self.require("angles")
        return replace(self, train=self.load_augmented())

    def fit_classifier(self, make: Callable[[Array], nn.Module], **options: Any) -> nn.Module:
        """Make a network from the training inputs, and train it on the labels by `fit_network`."""
        splits = self.arrays(SOLE_INPUT, "label")
        train, validation = ((x, y, class_weights(y)) for x, y in splits)
        network = make(train[0])
        return fit_network(
            network, train, validation, cross_entropy, brier, device=self.device, **options
        )
