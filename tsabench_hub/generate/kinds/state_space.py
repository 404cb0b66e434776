"""Datasets of one machine against an infinite bus, started from drawn states."""

from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.kinds.kind import DatasetKind
from tsabench_hub.generate.observer import STATES
from tsabench_hub.generate.sampling.states import StateSampler
from tsabench_hub.generate.sampling.wording import span


class StateSpace(DatasetKind):
    name = STATES

    def sampler(self, bench: Bench) -> StateSampler:
        return StateSampler(bench)

    def draws_in_words(self) -> dict[str, str]:
        assert self.recipe.states
        return {
            "States": f"rotor angle {span(self.recipe.states.angle_rad)} rad and speed deviation "
            f"{span(self.recipe.states.speed_deviation_pu)} pu, drawn uniformly. There is no "
            "fault, and so no CCT."
        }
