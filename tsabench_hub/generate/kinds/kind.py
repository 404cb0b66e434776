"""What sets one kind of dataset apart: how its rows are drawn, and what `unstable` means."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.sampling.wording import scenarios_in_words
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Array, Bools, Floats
from tsabench_hub.support.extensions import Extension

if TYPE_CHECKING:
    from tsabench_hub.generate.bench import Bench
    from tsabench_hub.generate.sampling.sampler import Sampler


class Boundary(NamedTuple):
    """The column that says how far a row is from changing its class, and how a card shows it."""

    column: str
    limit: float
    scale: float
    axis: str
    caption: str
    distance: str


class DatasetKind(Extension, ABC):
    """`Recipe.kind` names one. Labels and inputs declare which kinds can have them."""

    spreads: ClassVar[dict[str, str]] = {}
    """The columns whose histograms a card shows, with their axes' titles."""
    reader: ClassVar[str] = "one threshold on the largest swing"
    """What `apparent_classes` judges by."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @staticmethod
    def of(recipe: Recipe) -> "DatasetKind":
        return DatasetKind.named(recipe.kind)(recipe)

    @abstractmethod
    def sampler(self, bench: "Bench") -> "Sampler":
        """What draws the rows of one part."""

    @property
    def boundary(self) -> Boundary | None:
        return None

    def unstable(self, trials: Trials) -> Bools:
        return trials.lost_synchronism

    def apparent_classes(self, labels: Array, *signals: Floats) -> list[Bools]:
        """The class that each row shows to a simple reader, for each set of angle signals."""
        swings = [np.ptp(x, axis=2).max(axis=1) for x in signals]
        threshold = np.quantile(swings[0], 1 - labels.mean())
        return [swing > threshold for swing in swings]

    @property
    def loss_of_synchronism(self) -> str:
        rule = self.recipe.simulation
        return (
            f"the rotor angle difference exceeds {rule.angle_limit_deg:g}° "
            f"within {rule.horizon_s:g} s"
        )

    def label_in_words(self) -> str:
        return f"a row is unstable if, in its own run, {self.loss_of_synchronism}."

    def draws_in_words(self) -> dict[str, str]:
        """Paragraphs for the card, by title."""
        return scenarios_in_words(self.recipe)
