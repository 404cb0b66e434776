"""Zheng et al., section 3: one machine against an infinite bus, whose boundary is known."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.dynamics.engine.system import system_of
from tsabench_hub.learning.probes import Probes, train_probes
from tsabench_hub.learning.pruning import top_rows
from tsabench_hub.learning.significance import error_norm
from tsabench_hub.learning.stability import stability_score
from tsabench_hub.studies.findings import (
    Finding,
    Outcome,
    rank_correlations,
    spread,
    summary,
    verdict,
)
from tsabench_hub.studies.lab import Lab, Rows
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.plotting import BLUE, ORANGE, figure

_DATASET = "tsa-smib"


def exact_boundary(points: int = 4000) -> Floats:
    """[point, 2]: the angles and speeds whose energy is that of the unstable equilibrium."""
    system = system_of(load_grid("smib"))
    start, (machine, bus) = system.base_start.values[0], system.machines
    if not machine.source.inertia_s:
        machine, bus = bus, machine
    rest = start[system.row[machine.name, "angle"]] - start[system.row[bus.name, "angle"]]
    power = start[system.row[machine.name, "p_mech"]]
    last = math.pi - rest
    angle = np.linspace(-math.pi, last, points)
    room = power / math.sin(rest) * (np.cos(angle) - math.cos(last)) - power * (last - angle)
    angle, room = angle[room >= 0], room[room >= 0]
    speed = np.sqrt(room / (machine.source.inertia_s * 2 * math.pi * system.grid.frequency_hz))
    return np.column_stack([np.append(angle, angle[::-1]), np.append(speed, -speed[::-1])])


def _setting(lab: Lab) -> tuple[Rows, Floats, int]:
    """The rows, their distances from the boundary in deviations, and the paper's epoch 90."""
    rows = lab.rows(_DATASET, "train", None)
    scale = rows["x"].std(axis=0)
    distance, _ = KDTree(exact_boundary() / scale).query(rows["x"] / scale)
    return rows, distance, round(0.45 * lab.size.epochs)


def _train(lab: Lab, rows: Rows, epochs: Any, chosen: Array | None = None) -> Probes:
    return train_probes(
        rows["x"], rows["label"], lab.size.seeds, epochs, 0, lab.workers, rows=chosen
    )


def _method(lab: Lab, rows: Rows) -> str:
    return f"{len(rows['x']):,} rows of `{_DATASET}`, {lab.size.seeds} MLPs."


def _map(axes: Any, x: Array, title: str, **colours: Any) -> None:
    dots = axes.scatter(*x.T, s=6, linewidths=0, **colours)
    axes.plot(*exact_boundary().T, "--", color="black", linewidth=1)
    axes.set(title=title, xlabel="Rotor angle, rad", ylabel="Speed deviation, pu")
    axes.figure.colorbar(dots)


def ssi_map(lab: Lab, path: Path) -> Outcome:
    rows, distance, epoch = _setting(lab)
    (x, labels), test = (rows["x"], rows["label"]), lab.rows(_DATASET, "test", None)
    whole = _train(lab, rows, {epoch, lab.size.epochs})
    logits = whole.logits(x, epoch)
    before = error_norm(logits, labels)
    kept = top_rows(before, len(x) // 2)
    half = _train(lab, rows, {epoch, lab.size.epochs}, kept)
    after = error_norm(half.logits(x, epoch), labels)
    ranks = rank_correlations(np.array([error_norm(s[None], labels) for s in logits]), distance)
    full, pruned = (
        100 * ((probes.logits(test["x"], lab.size.epochs) > 0) == test["label"]).mean(axis=1)
        for probes in (whole, half)
    )
    with figure(path, 1, 2, sharex=True, sharey=True) as axes:
        colours = {"vmin": max(np.log10(before.min()), -12), "vmax": 0}
        _map(axes[0], x, "log10 of SSI, on all rows", c=np.log10(before), **colours)
        _map(axes[1], x[kept], "The same, after pruning half", c=np.log10(after[kept]), **colours)
    top = top_rows(before, len(x) // 10)
    return Outcome(
        _method(lab, rows),
        [
            Finding(
                "Samples far from the stability boundary have low SSI.",
                f"Spearman with the distance: {spread(ranks)}",
                verdict(ranks.mean() < -0.5),
                "It holds below -0.5.",
            ),
            Finding(
                "After pruning half, SSI rises near the boundary, and accuracy hardly falls.",
                f"Mean SSI of the top tenth: {before[top].mean():.3f}, then "
                f"{after[top].mean():.3f}. Accuracy: {spread(full)}%, then {spread(pruned)}%",
                verdict(after[top].mean() > before[top].mean() and (full - pruned).mean() < 1),
                "It holds if SSI rises and under a point is lost.",
            ),
        ],
        [
            summary(ranks, quantity="spearman with distance"),
            summary(full, quantity="accuracy on all rows"),
            summary(pruned, quantity="accuracy on the top half"),
        ],
    )


def ssi_epochs(lab: Lab, path: Path) -> Outcome:
    rows, _, middle = _setting(lab)
    last = lab.size.epochs
    epochs = sorted({middle, lab.size.early_epoch, *np.geomspace(1, last, 30).round().astype(int)})
    probes = _train(lab, rows, set(epochs))
    logits = {epoch: probes.logits(rows["x"], epoch) for epoch in epochs}
    ssi = {epoch: error_norm(values, rows["label"]) for epoch, values in logits.items()}
    high = ssi[middle] >= np.quantile(ssi[middle], 0.9)

    def by_seed(epoch: int) -> Floats:
        return np.array([error_norm(each[None], rows["label"]) for each in logits[epoch]])

    with figure(path, 1, 2) as (left, right):
        for epoch in (1, middle, last):
            left.hist(ssi[epoch], np.linspace(0, 1.42, 40), histtype="step", label=f"epoch {epoch}")
        left.set(xlabel="SSI", ylabel="Rows", yscale="log")
        for group, name, colour in ((~high, "lowest 90%", BLUE), (high, "highest 10%", ORANGE)):
            low, median, top = np.quantile([ssi[e][group] for e in epochs], [0.1, 0.5, 0.9], axis=1)
            right.plot(epochs, median, color=colour, label=name)
            right.fill_between(epochs, low, top, color=colour, alpha=0.15, linewidth=0)
        right.set(xlabel="Epoch", ylabel="SSI: median, and 10 to 90%")
        left.legend(), right.legend()
    tail = (
        100 * np.sort(by_seed(middle))[:, -high.sum() :].sum(axis=1) / by_seed(middle).sum(axis=1)
    )
    ranks = rank_correlations(by_seed(middle), by_seed(last))
    return Outcome(
        _method(lab, rows),
        [
            Finding(
                "SSI soon becomes long-tailed.",
                f"At epoch {middle}, a tenth of the rows hold {spread(tail, 1)}% of all SSI",
                verdict(tail.mean() > 80),
                "It holds above 80%.",
            ),
            Finding(
                "Significance is settled long before training ends.",
                f"Spearman between epochs {middle} and {last}: {spread(ranks, 3)}",
                verdict(ranks.mean() > 0.9),
                "It holds above 0.9.",
            ),
        ],
        [summary(by_seed(e)[:, high].mean(axis=1), epoch=e, rows="highest 10%") for e in epochs],
    )


def score_map(lab: Lab, path: Path) -> Outcome:
    rows, distance, epoch = _setting(lab)
    logits = _train(lab, rows, {epoch}).logits(rows["x"], epoch)

    def score(of: Floats) -> Floats:
        return stability_score(expit(of).mean(axis=0), error_norm(of, rows["label"]))

    signed = np.where(rows["label"] == 1, -distance, distance)
    ranks, scores = (
        rank_correlations(np.array([score(s[None]) for s in logits]), signed),
        score(logits),
    )
    with figure(path) as (axes,):
        scaled = scores / np.where(scores > 0, scores.max(), -scores.min())
        _map(axes, rows["x"], "Stability score, scaled to ±1", c=scaled, cmap="RdBu")
    finding = Finding(
        "The stability score grades how stable or unstable a sample is.",
        f"Spearman with the signed distance from the boundary: {spread(ranks)}",
        verdict(ranks.mean() > 0.8),
        "It holds above 0.8. Section 3 states the opposite sign to equation 14, which we follow.",
    )
    return Outcome(_method(lab, rows), [finding], [summary(ranks, quantity="spearman")])
