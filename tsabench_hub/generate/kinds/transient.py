"""Transient stability datasets: a row is unstable if it loses synchronism."""

from typing import ClassVar

from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.kinds.kind import Boundary, DatasetKind
from tsabench_hub.generate.observer import TRANSIENT
from tsabench_hub.generate.sampling.scenarios import ScenarioSampler

CCT_SPREAD = {"cct_s": "Critical clearing time, s (capped at 1)"}


class Transient(DatasetKind):
    name = TRANSIENT
    spreads: ClassVar[dict[str, str]] = CCT_SPREAD | {"clearing_time_s": "Clearing time, s"}

    def sampler(self, bench: Bench) -> ScenarioSampler:
        return ScenarioSampler(bench)

    @property
    def boundary(self) -> Boundary:
        return Boundary(
            column="margin_s",
            limit=0,
            scale=1000,
            axis="CCT minus clearing time, ms",
            caption="SSI against the margin to the critical clearing time",
            distance="the margin's size",
        )
