"""What draws the rows of one part, and its count of what it rejected."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Ints

FAILED_RUN = "failed run"


@dataclass
class Tally:
    """How many scenarios were drawn, and how many were rejected and resampled, by cause."""

    runs: int = 0
    rejected: Counter[str] = field(default_factory=Counter)


class Sampler(ABC):
    """Its constructor refuses a recipe that does not fit the part's grid."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    @abstractmethod
    def trials(self, split: str, groups: Ints, tally: Tally) -> Iterator[Trials]:
        """Every row of those groups, simulated and accepted, in any order."""
