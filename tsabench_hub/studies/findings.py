"""What a study gives, and how scores over seeds are compared and written."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from tsabench_hub.support.arrays import Array, Floats

HOLDS, FAILS, INCOMPARABLE = "holds", "does not hold", "cannot be compared"
SAME_WITHIN_POINTS = 0.5


@dataclass(frozen=True)
class Finding:
    """A claim beside our figure. `why` is the rule behind the verdict."""

    claim: str
    figure: str
    verdict: str
    why: str


@dataclass(frozen=True)
class Outcome:
    """`method` says at what size the study ran, and `table` holds its results."""

    method: str
    findings: list[Finding]
    table: list[dict[str, Any]]


def verdict(holds: Any) -> str:
    return HOLDS if holds else FAILS


def spread(values: Any, decimals: int = 2) -> str:
    """The mean and the standard deviation over seeds."""
    return f"{np.mean(values):.{decimals}f} ± {np.std(values, ddof=1):.{decimals}f}"


def summary(values: Any, **keys: Any) -> dict[str, Any]:
    """A row of a study's table."""
    return {
        **keys,
        "mean": np.mean(values),
        "deviation": np.std(values, ddof=1),
        "seeds": len(values),
    }


def clearly_above(first: Floats, second: Floats) -> bool:
    """Whether one mean over seeds passes another by twice the standard error of their gap."""
    error = np.sqrt(sum(np.var(each, ddof=1) / len(each) for each in (first, second)))
    return bool(np.mean(first) - np.mean(second) > 2 * error)


def rank_correlations(by_seed: Array, other: Array) -> Floats:
    """Spearman's correlation of each seed's values with `other`, or with that seed's own."""
    pairs = zip(by_seed, np.broadcast_to(other, by_seed.shape), strict=True)
    return np.array([spearmanr(a, b).statistic for a, b in pairs])


def plot_curve(axes: Any, positions: Any, by_position: Any, label: str, colour: str) -> None:
    """Means over seeds, with a band of one standard deviation."""
    mean, deviation = np.array([(np.mean(each), np.std(each, ddof=1)) for each in by_position]).T
    axes.plot(positions, mean, "o-", color=colour, label=label, markersize=4)
    axes.fill_between(positions, mean - deviation, mean + deviation, color=colour, alpha=0.15, lw=0)
