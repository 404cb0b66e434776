"""Zheng et al., section 4.2: training on a window that slides along the SSI order."""

from pathlib import Path
from typing import Any

import numpy as np

from tsabench_hub.studies.findings import (
    Finding,
    Outcome,
    clearly_above,
    plot_curve,
    spread,
    summary,
    verdict,
)
from tsabench_hub.studies.lab import NARROW_CNN, NETWORKS, Lab
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.plotting import BLUE, GREY, figure

Table = list[dict[str, Any]]


def _slide(lab: Lab, axes: Any, network: str, width: int, noisy: bool, table: Table) -> Floats:
    """[window, seed]: accuracy, as a window of `width` percent moves up in steps of ten."""
    size, order = lab.size, np.argsort(lab.ssi(network, noisy=noisy))
    count = size.rows * width // 100
    starts = list(range(0, 101 - width, 10))
    subsets = [order[size.rows * start // 100 :][:count] for start in starts]
    *curve, chance = (
        lab.accuracy(lab.trained_on(rows, network, noisy))
        for rows in (*subsets, lab.random_rows(count))
    )
    plot_curve(axes, starts, curve, "window", BLUE)
    plot_curve(axes, [0, starts[-1]], [chance] * 2, "random", GREY)
    axes.set(title=f"{network}, {width}% of rows", xlabel="First percentile of SSI")
    table += [
        summary(values, network=network, width=width, start=start)
        for start, values in zip([*starts, None], [*curve, chance], strict=True)
    ]
    return np.array(curve)


def _drop_at_the_top(claim: str, curve: Floats) -> Finding:
    peak = curve[curve.mean(axis=1).argmax()]
    return Finding(
        claim,
        f"The best window gives {spread(peak)}%, and the last {spread(curve[-1])}%",
        verdict(clearly_above(peak - 1, curve[-1])),
        "It holds if the last is clearly over a point lower.",
    )


def windows(lab: Lab, path: Path) -> Outcome:
    findings: list[Finding] = []
    table: Table = []
    with figure(path, 1, 4, sharey=True) as panels:
        for axes, network in zip(panels, NETWORKS, strict=False):
            curve = _slide(lab, axes, network, 40, False, table)
            findings.append(
                Finding(
                    f"The {network}'s accuracy rises as a 40% window moves to higher SSI.",
                    f"From {spread(curve[0])}% to {spread(curve[-1])}%",
                    verdict(curve.mean(axis=1).argmax() == len(curve) - 1),
                    "It holds if the last window is the best.",
                )
            )
        narrow = _slide(lab, panels[3], "MLP", 10, False, table)
        panels[0].set(ylabel="Accuracy, %")
        panels[0].legend()
    findings.append(
        _drop_at_the_top("With a 10% window, accuracy drops sharply at the top.", narrow)
    )
    return Outcome(lab.method(NARROW_CNN), findings, table)


def label_noise(lab: Lab, path: Path) -> Outcome:
    table: Table = []
    with figure(path, 1, 3, sharey=True) as panels:
        findings = [
            _drop_at_the_top(
                f"With wrong labels, the {network}'s accuracy drops sharply after a peak.",
                _slide(lab, axes, network, 40, True, table),
            )
            for axes, network in zip(panels, NETWORKS, strict=True)
        ]
        panels[0].set(ylabel="Accuracy, %")
        panels[0].legend()
    return Outcome(lab.method(NARROW_CNN), findings, table)
