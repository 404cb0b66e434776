"""The geometry of the site's pictures: interval bars, heat shades and score against latency."""

import math
from dataclasses import dataclass

import numpy as np

from tsabench_hub.board.view import Line
from tsabench_hub.scoring.metrics import Metric

WIDTH, HEIGHT = 560, 360
LEFT, RIGHT, TOP, BOTTOM = 50, 544, 14, 316
_MOST_LABELS = 16
_LETTER_WIDTH, _LINE_HEIGHT = 6.6, 13


@dataclass(frozen=True)
class Scale:
    """From the worst score, at 0, to the best, at 1."""

    worst: float
    best: float

    @classmethod
    def of(cls, values: list[float], metric: Metric) -> "Scale":
        """A trivial baseline far below the rest would squeeze them together, so it is left off."""
        sign = metric.sign
        merit = sign * np.array(values)
        best, middle = merit.max(), np.quantile(merit, 0.35)
        kept = merit[merit >= best - 4 * (best - middle)] if len(merit) > 4 else merit
        return cls(sign * float(min(kept.min(), best - 1e-9)), sign * float(best))

    def position(self, value: float) -> float:
        return min(max((value - self.worst) / (self.best - self.worst), 0.0), 1.0)

    def covers(self, value: float) -> bool:
        return (value - self.worst) / (self.best - self.worst) > -1e-6


@dataclass(frozen=True)
class Dot:
    """An entry in the latency plot. `label` is its text's x, y and anchor, where there is room."""

    line: Line
    x: float
    y: float
    on_front: bool
    label: tuple[float, float, str] | None


@dataclass(frozen=True)
class Scatter:
    """Dots, ticks as (position, text), and the names of entries below the plot."""

    dots: list[Dot]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    below: list[str]


def scatter(entries: list[Line], metric: Metric) -> Scatter | None:
    """Score against latency, with better always upward. `entries` are best first."""
    timed = [(e, ms) for e in entries if (ms := e.row.result.submission.latency_ms) and e.row.rank]
    if len(timed) < 2:
        return None
    scale = Scale.of([entry.row.scores.score for entry, _ in timed], metric)
    below = [e.row.result.entrant.name for e, _ in timed if not scale.covers(e.row.scores.score)]
    timed = timed[: len(timed) - len(below)]
    low = math.floor(math.log10(min(ms for _, ms in timed)))
    high = max(math.ceil(math.log10(max(ms for _, ms in timed))), low + 1)

    def x_of(ms: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log10(ms) - low) / (high - low), 1)

    def y_of(score: float) -> float:
        return round(BOTTOM - 14 - (BOTTOM - TOP - 28) * scale.position(score), 1)

    places = [(x_of(ms), y_of(entry.row.scores.score)) for entry, ms in timed]
    taken = [(x - 5, x + 5, y) for x, y in places]
    dots, fastest = [], math.inf
    for k, ((entry, ms), (x, y)) in enumerate(zip(timed, places, strict=True)):
        name = entry.row.result.entrant.name[:24]
        label = _place_label(name, x, y, taken) if k < _MOST_LABELS or ms < fastest else None
        dots.append(Dot(entry, x, y, ms < fastest, label))
        fastest = min(fastest, ms)
    least, most = sorted((scale.worst, scale.best))
    step = min(
        s for e in range(-12, 12) for m in (1, 2, 5) if (s := m * 10.0**e) >= (most - least) / 6
    )
    levels = np.arange(math.ceil(least / step), math.floor(most / step) + 1) * step
    return Scatter(
        dots,
        [(x_of(10.0**power), f"{10.0**power:g}") for power in range(low, high + 1)],
        [(y_of(level), f"{float(metric.show(level)):g}") for level in levels.tolist()],
        below,
    )


def _place_label(
    name: str, x: float, y: float, taken: list[tuple[float, float, float]]
) -> tuple[float, float, str] | None:
    width = _LETTER_WIDTH * len(name)
    for lift in (0, -8, 8, -13, 13):
        for start, anchor in ((x + 8, "start"), (x - 8 - width, "end")):
            end, level = start + width, y + lift
            free = all(
                b < start or a > end or abs(c - level) >= _LINE_HEIGHT - 2 for a, b, c in taken
            )
            if free and start >= LEFT and end <= WIDTH:
                taken.append((start, end, level))
                return round(start if anchor == "start" else end, 1), level + 4, anchor
    return None
