"""The mode that labels a small-signal row, by eigenvalues and by Prony's method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.inputs.ringdown_angles import Angles, signals_of
from tsabench_hub.generate.labels.label import Label, Measure, Sample
from tsabench_hub.generate.observer import SMALL_SIGNAL
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.schema import CLASSES
from tsabench_hub.generate.trials import Trials
from tsabench_hub.signals.ringdown import papers_mode
from tsabench_hub.support.errors import TsabenchError


class DampingRatio(Measure):
    name, order, kinds = "damping_ratio", 10, (SMALL_SIGNAL,)
    meaning = "Of the least damped mode in the band, after the contingency"


class ModeFrequency(Measure):
    name, order, kinds, is_target = "frequency_hz", 11, (SMALL_SIGNAL,), False
    meaning = "Of that mode"


class PronyClass(Label):
    name, order, kinds, is_target = "label_prony", 12, (SMALL_SIGNAL,), False
    dtype, classes = "class", CLASSES
    meaning = "The label by Prony's method on the strongest VMD mode"

    def __init__(self, recipe: Recipe, system: System) -> None:
        super().__init__(recipe, system)
        self._config, first = next(iter(recipe.configs.items()))
        if first.kind != Angles.name:
            raise TsabenchError(
                "with [small_signal], the first config must be of the kind 'angles'."
            )

    def values(self, trials: Trials) -> list[bool]:
        rule = self.recipe.small_signal
        assert rule
        strongest = signals_of(trials, self._config).strongest_mode
        seen = (papers_mode(modes, FRAME_RATE_HZ, rule.critical_hz) for modes in strongest)
        return [bool(mode and mode.damping_ratio < rule.damping_limit) for mode in seen]

    def statistics(self, rows: Sample) -> dict[str, Any]:
        right, labels = rows[self.name] == rows["label"], rows["label"]
        balanced = np.mean([right[labels == k].mean() for k in np.unique(labels)])
        return {"prony_agreement": {"rows": float(right.mean()), "balanced": float(balanced)}}

    def remarks(self, statistics: Mapping[str, Any]) -> dict[str, str]:
        agreement = statistics["prony_agreement"]
        return {
            "Prony": "`label_prony`, the method of Bogodorova et al., agrees with the eigenvalues "
            f"on {agreement['rows']:.1%} of training rows, or {agreement['balanced']:.1%} with "
            "both classes weighted equally."
        }
