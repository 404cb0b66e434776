"""Training on a part of the rows: Zheng et al., section 4.1, and our default rule."""

import time
from pathlib import Path

import numpy as np

from tsabench_hub.learning.pruning import kept_count, stratified_rows, top_rows
from tsabench_hub.studies.findings import (
    INCOMPARABLE,
    SAME_WITHIN_POINTS,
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
from tsabench_hub.support.plotting import BLUE, GREY, ORANGE, figure

_KEPT = (0.1, 0.3, 0.5, 0.7)
_SAFE_KEPT = (0.05, 0.1, 0.3, 0.5, 0.9)
_ACCURACY = "Accuracy, %"


def _top(lab: Lab, keep: float, network: str = "MLP", epoch: int | None = None) -> Floats:
    if keep == 0.5 and not epoch:
        return lab.accuracy(lab.top_half(network))
    rows = top_rows(lab.ssi(network, epoch), kept_count(lab.size.rows, keep))
    return lab.accuracy(lab.trained_on(rows, network))


def _random(lab: Lab, keep: float, network: str = "MLP", noisy: bool = False) -> Floats:
    rows = lab.random_rows(kept_count(lab.size.rows, keep))
    return lab.accuracy(lab.trained_on(rows, network, noisy))


def pruning(lab: Lab, path: Path) -> Outcome:
    findings, table, kept = [], [], [*_KEPT, 1.0]
    with figure(path, 1, 3, sharey=True) as panels:
        for axes, network in zip(panels, NETWORKS, strict=True):
            full = lab.accuracy(lab.probes(network, False))
            curves = {
                "top SSI": [*(_top(lab, keep, network) for keep in _KEPT), full],
                "random": [*(_random(lab, keep, network) for keep in _KEPT), full],
            }
            for (rule, curve), colour in zip(curves.items(), (BLUE, GREY), strict=True):
                plot_curve(axes, 100 * np.array(kept), curve, rule, colour)
                table += [
                    summary(values, network=network, rule=rule, kept=keep)
                    for keep, values in zip(kept, curve, strict=True)
                ]
            axes.set(title=network, xlabel="Rows kept, %")
            half, chance = (curve[kept.index(0.5)] for curve in curves.values())
            cost = full.mean() - half.mean()
            findings.append(
                Finding(
                    f"Pruning the half with the lowest SSI keeps the {network}'s accuracy, and "
                    "random pruning does not.",
                    f"All rows {spread(full)}%, the top half {spread(half)}% (a cost of {cost:.2f} "
                    f"points), a random half {spread(chance)}%",
                    verdict(cost < SAME_WITHIN_POINTS and clearly_above(half, chance)),
                    "It holds if the cost is under 0.5 points, and the top half is two standard "
                    "errors above random.",
                )
            )
        panels[0].set(ylabel=_ACCURACY)
        panels[0].legend()
    more = f"Each network is pruned by its own SSI. {NARROW_CNN}"
    return Outcome(lab.method(more), findings, table)


def early_ssi(lab: Lab, path: Path) -> Outcome:
    size, epochs = lab.size, lab.kept_epochs
    curve, chance = {epoch: _top(lab, 0.4, epoch=epoch) for epoch in epochs}, _random(lab, 0.4)
    with figure(path) as (axes,):
        plot_curve(axes, epochs, list(curve.values()), "top 40% by SSI", BLUE)
        plot_curve(axes, [1, size.epochs], [chance] * 2, "a random 40%", GREY)
        axes.set(xlabel="Epoch at which SSI is taken", ylabel=_ACCURACY, xscale="log")
        axes.legend()
    early, middle, late = (curve[e] for e in (size.early_epoch, size.ssi_epoch, size.epochs))
    findings = [
        Finding(
            f"SSI from epochs {size.ssi_epoch} and {size.epochs} prunes equally well.",
            f"{spread(middle)}% and {spread(late)}%",
            verdict(abs(middle.mean() - late.mean()) < SAME_WITHIN_POINTS),
            "It holds within 0.5 points.",
        ),
        Finding(
            "SSI finds the rows that matter early in training.",
            f"By epoch {size.early_epoch}: {spread(early)}%. At random: {spread(chance)}%",
            verdict(clearly_above(early, chance)),
            "It holds two standard errors above random.",
        ),
    ]
    table = [summary(values, epoch=epoch) for epoch, values in curve.items()]
    return Outcome(lab.method(), findings, [*table, summary(chance, epoch=None)])


def subset_time(lab: Lab, path: Path) -> Outcome:
    ssi, kept, seconds, accuracy = lab.ssi(), [*_KEPT, 1.0], [], []
    for keep in kept:
        began = time.perf_counter()
        trained = lab.trained_on(top_rows(ssi, kept_count(len(ssi), keep)))
        seconds.append((time.perf_counter() - began) / lab.size.seeds)
        accuracy.append(lab.accuracy(trained))
    with figure(path, 1, 2) as (left, right):
        left.plot(100 * np.array(kept), seconds, "o-", color=BLUE)
        left.set(xlabel="Rows kept, %", ylabel="Seconds to train one MLP", ylim=0)
        plot_curve(right, seconds, accuracy, "", BLUE)
        right.set(xlabel="Seconds to train one MLP", ylabel=_ACCURACY)
    half = kept.index(0.5)
    share, probing = (
        seconds[half] / seconds[-1],
        lab.size.seeds * lab.size.ssi_epoch / lab.size.epochs,
    )
    findings = [
        Finding(
            "Training time falls with the subset's size, and accuracy hardly does.",
            f"Half the rows take {share:.0%} of the time, for {spread(accuracy[half])}% against "
            f"{spread(accuracy[-1])}%",
            verdict(share < 0.7 and (accuracy[-1] - accuracy[half]).mean() < SAME_WITHIN_POINTS),
            "It holds under 70% of the time and 0.5 points.",
        ),
        Finding(
            "SSI saves time on the whole, at the rates in table 2.",
            f"The probes cost {probing:g} whole trainings, which a half subset repays after "
            f"{probing / max(1 - share, 1e-9):.0f} runs",
            INCOMPARABLE,
            "The table is not in the paper's text.",
        ),
    ]
    rows = zip(kept, seconds, accuracy, strict=True)
    return Outcome(lab.method(), findings, [summary(a, kept=k, seconds=s) for k, s, a in rows])


def safe_pruning(lab: Lab, path: Path) -> Outcome:
    findings, table, size = [], [], lab.size
    with figure(path, 1, 2) as panels:
        for axes, noisy in zip(panels, (False, True), strict=True):
            early, ours, chance = lab.ssi(epoch=size.early_epoch, noisy=noisy), [], []
            for keep in _SAFE_KEPT:
                count = kept_count(size.rows, keep)
                rows = np.array([stratified_rows(early, count, seed) for seed in range(size.seeds)])
                ours.append(lab.accuracy(lab.trained_on(rows, noisy=noisy)))
                chance.append(_random(lab, keep, noisy=noisy))
                table += [
                    summary(curve[-1], noisy=noisy, rule=rule, kept=keep)
                    for rule, curve in (("prune", ours), ("random", chance))
                ]
            plot_curve(axes, 100 * np.array(_SAFE_KEPT), ours, "prune", ORANGE)
            plot_curve(axes, 100 * np.array(_SAFE_KEPT), chance, "random", GREY)
            labels = "10% of labels flipped" if noisy else "clean labels"
            axes.set(title=f"With {labels}", xlabel="Rows kept, %", ylabel=_ACCURACY)
            gains = np.array(ours) - chance
            findings.append(
                Finding(
                    f"With {labels}, `prune` is never over 0.5 points worse than random.",
                    "Its gain in points at 5, 10, 30, 50 and 90% kept: "
                    + "; ".join(map(spread, gains)),
                    verdict(gains.mean(axis=1).min() >= -SAME_WITHIN_POINTS),
                    "Our goal.",
                )
            )
        panels[0].legend()
    return Outcome(lab.method(), findings, table)
