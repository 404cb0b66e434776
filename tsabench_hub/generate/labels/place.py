"""Where a row is in its dataset."""

from tsabench_hub.generate.labels.label import Label
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.schema import row_id
from tsabench_hub.generate.trials import Trials


class Id(Label):
    name, order, dtype, is_target = "id", -3, "string", False
    meaning = "Unique in the dataset"

    def values(self, trials: Trials) -> list[str]:
        return [row_id(trials.split, k) for k in trials.index]


class Group(Label):
    name, order, dtype, is_target = "group", -2, "string", False
    meaning = "The operating point. No group is in two splits"

    def values(self, trials: Trials) -> list[str]:
        return [row_id(f"{trials.split}-point", k) for k in trials.index // self.recipe.rows_each]


class PartName(Label):
    name, order, dtype = "part", -1, "string"
    meaning = "The part, whose grid the row was simulated on"

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return bool(recipe.parts)

    def values(self, trials: Trials) -> list[str]:
        return [trials.bench.part] * len(trials)
