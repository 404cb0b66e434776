"""The columns that the probes give, once the training rows have been simulated."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tsabench_hub.generate.kinds.kind import DatasetKind
from tsabench_hub.generate.labels.label import Label, Sample
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Array

PROBE_ROWS = 24_000


class ProbeLabel(Label):
    """A column that has no value until the dataset is assembled."""

    is_target = False
    judgement: ClassVar[int]
    """Its position among the values that the probes give for a row."""

    def values(self, trials: Trials) -> Array:
        return np.full(len(trials), np.nan)


class Ssi(ProbeLabel):
    name, order, judgement = "ssi", 40, 0
    meaning = "Sample significance index, from 0 (easy) to 1.41 (misjudged)"

    def statistics(self, rows: Sample) -> dict[str, Any]:
        import pandas as pd  # A build has it already, and scipy.stats is slow to import.

        if not (boundary := DatasetKind.of(self.recipe).boundary):
            return {}
        distance = np.abs(rows[boundary.column] - boundary.limit)
        pair = [values[~np.isnan(distance)] for values in (rows[self.name], distance)]
        varies = all(len(np.unique(values)) > 1 for values in pair)
        correlation = pd.DataFrame(np.transpose(pair)).corr("spearman").to_numpy()[0, 1]
        return {"ssi_spearman": float(correlation) if varies else None}

    def remarks(self, statistics: Mapping[str, Any]) -> dict[str, str]:
        rule, boundary = self.recipe.annotations, DatasetKind.of(self.recipe).boundary
        text = (
            f"the mean error norm of {rule.probes} MLP probes after {rule.epoch} epochs "
            f"(`ssi_early`: {rule.early_epoch}) on "
            f"{min(PROBE_ROWS, self.recipe.splits['train'].rows):,} training rows of "
            f"`{next(iter(self.recipe.configs))}`. SSI and the stability score are model-labelled; "
            "the labels come from the simulator."
        )
        if boundary and (found := statistics["ssi_spearman"]) is not None:
            text += f" Spearman's correlation of SSI with {boundary.distance} is {found:.2f}."
        return {"SSI": text}


class EarlySsi(ProbeLabel):
    name, order, judgement = "ssi_early", 41, 1
    meaning = "The same early in training, before wrong labels are memorised"


class StabilityScore(ProbeLabel):
    name, order, judgement = "stability_score", 42, 2
    meaning = "Positive where the probes say stable; larger is surer"
