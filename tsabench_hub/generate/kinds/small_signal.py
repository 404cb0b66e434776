"""Small-signal datasets: a row is unstable if a mode is poorly damped after its contingency."""

import hashlib
from typing import ClassVar

import numpy as np

from tsabench_hub.dynamics.analysis.eigenvalues import least_damped_eigenvalues
from tsabench_hub.dynamics.analysis.equilibrium import equilibrium_jacobian
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ, Equations
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.kinds.kind import Boundary, DatasetKind
from tsabench_hub.generate.kinds.transient import CCT_SPREAD
from tsabench_hub.generate.observer import SMALL_SIGNAL
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.sampling.scenarios import ScenarioSampler
from tsabench_hub.generate.sampling.wording import span
from tsabench_hub.generate.trials import Trials
from tsabench_hub.signals.ringdown import frequency_and_damping, matrix_pencil, strongest_in
from tsabench_hub.support.arrays import Array, Bools, Complexes, Floats


class SmallSignalKind(DatasetKind):
    name = SMALL_SIGNAL
    spreads: ClassVar[dict[str, str]] = CCT_SPREAD | {"damping_ratio": "Damping ratio"}
    reader = "the matrix pencil"

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        assert recipe.small_signal
        self._rule = recipe.small_signal

    def sampler(self, bench: Bench) -> ScenarioSampler:
        return ScenarioSampler(bench, self.add_modes)

    def add_modes(self, trials: Trials) -> Array:
        """Measure each row's least damped mode, and give the cause where there is none."""
        causes = np.where(trials.lost_synchronism, "lost synchronism", "").astype(object)
        found = np.full((len(trials), 2), np.nan)
        known: dict[bytes, tuple[float, float] | str] = {}
        for k in np.flatnonzero(causes == "").tolist():
            # Faults that open nothing leave the same grid behind, wherever they were.
            values, matrix = trials.cases.after_events(k)
            key = hashlib.sha256(values.tobytes() + matrix.tobytes()).digest()
            if key not in known:
                known[key] = self._mode(trials.cases.system, values, matrix)
            if isinstance(mode := known[key], str):
                causes[k] = mode
            else:
                found[k] = mode
        trials.measures["frequency_hz"], trials.measures["damping_ratio"] = found.T
        return causes

    def _mode(self, system: System, values: Floats, matrix: Complexes) -> tuple[float, float] | str:
        if (jacobian := equilibrium_jacobian(system, Equations(system, values, matrix))) is None:
            return "no equilibrium"
        if not len(least := least_damped_eigenvalues(jacobian, self._rule.band_hz)):
            return "no mode in the band"
        frequency_hz, damping = frequency_and_damping(least)
        return float(frequency_hz[0]), float(damping[0])

    @property
    def boundary(self) -> Boundary:
        return Boundary(
            column="damping_ratio",
            limit=self._rule.damping_limit,
            scale=100,
            axis="Damping ratio, %",
            caption="SSI against damping. The dashed line is the labelling limit",
            distance="the damping's distance from the limit",
        )

    def unstable(self, trials: Trials) -> Bools:
        return trials.measures["damping_ratio"] < self._rule.damping_limit

    def apparent_classes(self, labels: Array, *signals: Floats) -> list[Bools]:
        def poorly_damped(row: Floats) -> bool:
            mode = strongest_in(self._rule.band_hz, matrix_pencil(row, FRAME_RATE_HZ))
            return bool(mode and mode.damping_ratio < self._rule.damping_limit)

        return [np.array([poorly_damped(row) for row in x]) for x in signals]

    def label_in_words(self) -> str:
        return (
            "1 (`unstable`) means poorly damped, not losing synchronism. The least damped mode "
            f"from {span(self._rule.band_hz)} Hz has a damping ratio under "
            f"{100 * self._rule.damping_limit:g}%, by the eigenvalues at the equilibrium after the "
            f"contingency. A scenario in which {self.loss_of_synchronism} is rejected and "
            "resampled; the CCT uses that rule too."
        )
