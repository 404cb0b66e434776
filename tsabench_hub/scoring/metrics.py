"""What tasks describe their metrics with: wording, tolerances, and a few shared sums."""

from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from tsabench_hub.scoring.storage import Line, Word
from tsabench_hub.support.arrays import Array

MetricValues = dict[str, float | None]
"""By metric name. A rate with nothing to count is None."""


@dataclass(frozen=True)
class Tolerance:
    """How far `check` lets a metric move on another CPU, where a few rows can change sides.

    The `retrained` parts are added for a model that is trained again, which takes another path.
    """

    rows: float = 0
    relative: float = 0
    retrained: float = 0
    retrained_relative: float = 0

    def allowed(self, value: float, rows: int, is_retrained: bool) -> float:
        """The largest difference from a `value` that was measured on that many rows."""
        extra = self.retrained + self.retrained_relative * abs(value) if is_retrained else 0
        return self.rows / rows + self.relative * abs(value) + extra


OF_AN_ERROR = Tolerance(relative=0.005, retrained_relative=0.145)
OF_A_RATE = Tolerance(rows=3, retrained=0.02)
OF_A_FEW_ROWS = Tolerance(rows=30, retrained=0.2)


@dataclass(frozen=True)
class Metric:
    """A number that a task reports. One whose unit is % is stored as a fraction."""

    name: Word
    title: Line
    unit: Line = ""
    higher_is_better: bool = False
    decimals: Annotated[int, Field(ge=0, le=5)] = 2
    tolerance: Annotated[Tolerance, Field(exclude=True)] = field(default=OF_AN_ERROR, compare=False)

    @classmethod
    def rate(
        cls,
        name: str,
        title: str,
        *,
        higher_is_better: bool = False,
        decimals: int = 1,
        tolerance: Tolerance = OF_A_RATE,
    ) -> Self:
        """A fraction of rows, shown in percent."""
        return cls(name, title, "%", higher_is_better, decimals, tolerance)

    @property
    def heading(self) -> str:
        return f"{self.title}, {self.unit}" if self.unit else self.title

    @property
    def sign(self) -> int:
        """The factor that makes higher better."""
        return 1 if self.higher_is_better else -1

    def drop(self, public: float, fresh: float | None) -> float | None:
        """How much worse a score on fresh rows is."""
        return None if fresh is None else (public - fresh) * self.sign

    def show(self, value: float | None) -> str:
        """The number, without its unit."""
        if value is None:
            return "-"
        return f"{100 * value if self.unit == '%' else value:.{self.decimals}f}"

    def in_words(self, value: float | None) -> str:
        return f"{self.show(value)} {self.unit}".strip()


@dataclass(frozen=True)
class Wording:
    """All that a board needs of a task. The fields are those of `Task`."""

    question: Line
    metric: Metric
    shown: tuple[Metric, ...]
    details: tuple[Metric, ...]
    breakdown: Metric

    def ranks_as(self, other: "Wording") -> bool:
        """Whether scores under the two can stand on one board."""
        ours, theirs = self.metric, other.metric
        return (ours.name, ours.unit, ours.sign) == (theirs.name, theirs.unit, theirs.sign)


def mean_or_none(values: Array) -> float | None:
    """The mean, or None of no rows."""
    return float(values.mean()) if len(values) else None


def mean_of(runs: list[MetricValues]) -> MetricValues:
    """Each metric's mean over the runs that have it."""
    known = {key: [run[key] for run in runs if run[key] is not None] for key in runs[0]}
    return {key: mean_or_none(np.array(values)) for key, values in known.items()}
