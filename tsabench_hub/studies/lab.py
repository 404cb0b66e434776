"""The data and the trained probes that studies share, at the paper's size or a quick one."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.generate.schema import input_column
from tsabench_hub.learning.networks import Lstm, cnn
from tsabench_hub.learning.probes import Network, Probes, train_probes
from tsabench_hub.learning.pruning import top_rows
from tsabench_hub.learning.significance import error_norm
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.registry.locator import locate
from tsabench_hub.support.arrays import Array, Bools, Floats, Ints
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.files import PathLike

Rows = dict[str, Array]
NOISE_SHARE = 0.1
NETWORKS: dict[str, Network | None] = {
    "MLP": None,
    "CNN": functools.partial(cnn, width=16),
    "LSTM": Lstm,
}
NARROW_CNN = "For time, the CNN has half our baseline's width."


@dataclass(frozen=True)
class Size:
    """How much a study trains."""

    name: str
    faults: str
    rows: int
    seeds: int
    epochs: int
    ssi_epoch: int
    early_epoch: int
    ringdowns: int
    encoder_width: int
    landscape_points: int


PAPER = Size("paper", "tsa-ieee39", 4000, 10, 200, 80, 10, 5252, 8, 17)
QUICK = Size("quick", "tsa-ieee39-mini", 256, 2, 6, 4, 2, 48, 2, 5)


class Lab:
    """One size's data, with probes that are trained once however many studies use them."""

    def __init__(
        self, size: Size, store: PathLike | None, workers: int, device: str = "auto"
    ) -> None:
        self.size, self.store, self.workers, self.device = size, store, workers, device
        self.probes = functools.cache(self._probes)
        self.top_half = functools.cache(self._top_half)
        self.rows = functools.cache(self._rows)

    def _rows(self, dataset: str, split: str, most: int | None, config: str = "snapshot") -> Rows:
        """A split's first rows. At the quick size, no dataset but the mini one is built for it."""
        if self.size is QUICK and dataset != QUICK.faults:
            return self.simulated(dataset, split, most or QUICK.rows)[config]
        found = locate(dataset, None, self.store)
        return found.contents.read(split, list(found.manifest.columns_of(config)), config, most)

    def simulated(
        self, dataset: str, split: str, count: int, change: Callable[[Recipe], Recipe] | None = None
    ) -> dict[str, Rows]:
        """By config, the first rows of a catalogue recipe, after any change to it."""
        plan = Plan.read(catalogue()[dataset])
        recipe = change(plan.recipe) if change else plan.recipe
        table, _ = RowMaker(recipe, plan.grids).rows(split, range(count // recipe.rows_each))
        columns = {name: column_array(table[name]) for name in table.column_names}
        return {c: columns | {"x": columns[input_column(c, "x")]} for c in recipe.config_names}

    @property
    def train(self) -> Rows:
        return self.rows(self.size.faults, "train", self.size.rows)

    @property
    def test(self) -> Rows:
        return self.rows(self.size.faults, "test", None)

    @functools.cached_property
    def flipped(self) -> Bools:
        """The training rows whose label is wrong in the noisy copy."""
        return stream(0, "noise").permutation(self.size.rows) < NOISE_SHARE * self.size.rows

    def labels(self, noisy: bool) -> Ints:
        return np.where(self.flipped & noisy, 1 - self.train["label"], self.train["label"])

    @property
    def kept_epochs(self) -> list[int]:
        """Those after which `probes` keeps the weights."""
        size = self.size
        usual = (epoch for epoch in (1, 2, 5, 20, 50) if epoch < size.ssi_epoch)
        return sorted({*usual, size.early_epoch, size.ssi_epoch, size.epochs})

    def _probes(self, network: str, noisy: bool) -> Probes:
        """Networks trained on all rows."""
        epochs = [e for e in self.kept_epochs if e <= self.size.ssi_epoch or not noisy]
        arguments = (self.train["x"], self.labels(noisy), self.size.seeds, epochs, 0, self.workers)
        return train_probes(*arguments, network=NETWORKS[network])

    def ssi(self, network: str = "MLP", epoch: int | None = None, noisy: bool = False) -> Floats:
        logits = self.probes(network, noisy).logits(self.train["x"], epoch or self.size.ssi_epoch)
        return error_norm(logits, self.labels(noisy))

    def ssi_by_seed(self, epoch: int | None = None, noisy: bool = False) -> Floats:
        """[seed, row]: what each MLP alone would give."""
        logits = self.probes("MLP", noisy).logits(self.train["x"], epoch or self.size.ssi_epoch)
        return np.array([error_norm(each[None], self.labels(noisy)) for each in logits])

    def accuracy(self, probes: Probes) -> Floats:
        """Each seed's accuracy on `test` after the last epoch, in percent."""
        called = probes.logits(self.test["x"], max(probes.members[0])) > 0
        return 100 * (called == self.test["label"]).mean(axis=1)

    def trained_on(self, rows: Ints, network: str = "MLP", noisy: bool = False) -> Probes:
        """New networks, with other seeds than the probes', on [row] or [seed, row]."""
        count, last = self.size.seeds, {self.size.epochs}
        arguments = (self.train["x"], self.labels(noisy), count, last, 1, self.workers)
        return train_probes(*arguments, rows=rows, network=NETWORKS[network])

    def _top_half(self, network: str) -> Probes:
        """Networks trained on the half of the rows with their own highest SSI."""
        return self.trained_on(top_rows(self.ssi(network), self.size.rows // 2), network)

    def random_rows(self, count: int) -> Ints:
        """[seed, row]"""
        orders = [stream(k, "rows").permutation(self.size.rows) for k in range(self.size.seeds)]
        return np.array(orders)[:, :count]

    def method(self, more: str = "") -> str:
        size = self.size
        return (
            f"{size.rows:,} training rows of `{size.faults}`, {size.seeds} seeds, "
            f"{size.epochs} epochs, SSI at epoch {size.ssi_epoch}, accuracy on `test`. {more}"
        ).strip()
