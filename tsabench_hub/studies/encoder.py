"""Bogodorova et al., section 5.2: the Encoder on original and VMD signals, and a control."""

import functools
import itertools
from pathlib import Path

import numpy as np
import torch

from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.learning.module_probes import single_threaded
from tsabench_hub.learning.networks import Encoder
from tsabench_hub.learning.training import (
    brier,
    class_weights,
    cross_entropy,
    fit_network,
    outputs_of,
)
from tsabench_hub.scoring.tasks.status import status_metrics
from tsabench_hub.studies.findings import (
    INCOMPARABLE,
    Finding,
    Outcome,
    clearly_above,
    plot_curve,
    spread,
    summary,
    verdict,
)
from tsabench_hub.studies.lab import Lab
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.plotting import BLUE, GREY, ORANGE, figure

DATASET = "sssa-kundur"
_VARIANTS = {"original": "angles", "VMD": "angles_vmd"}
_METRICS = ("accuracy", "precision", "recall", "balanced_accuracy")
_ACCURACY, _BALANCED = 0, 3
_EPOCHS, _BATCH, _LEARNING_RATE = 4, 32, 3e-3
_PAPERS_ACCURACY = (98.71, 97.33, 97.22, 98.51)
_SCARCE_SHARE = 0.04


def _signals(lab: Lab, split: str, variant: str) -> tuple[Array, Array]:
    count = lab.size.ringdowns // {"train": 1, "test": 2, "validation": 6}[split]
    rows = lab.rows(DATASET, split, count, _VARIANTS[variant])
    return rows["x"], rows["label"]


def _scores(lab: Lab, x: Array, labels: Array, seed: int) -> Floats:
    """[test variant, metric], in percent. Rows repeat, so that every size trains as many steps."""
    order = np.resize(np.arange(len(x)), 2 * lab.size.ringdowns)
    held, answers = _signals(lab, "validation", "original")
    tests = [_signals(lab, "test", variant) for variant in _VARIANTS]

    def run() -> Floats:
        torch.manual_seed(seed)
        network = fit_network(
            Encoder(x, lab.size.encoder_width),
            (x[order], labels[order], class_weights(labels[order])),
            (held, answers, class_weights(answers)),
            cross_entropy,
            brier,
            epochs=_EPOCHS,
            device=lab.device,
            batch_size=_BATCH,
            learning_rate=_LEARNING_RATE,
        )
        found = (
            status_metrics(outputs_of(network, torch.tensor(rows)).softmax(1)[:, 1].numpy(), y == 1)
            for rows, y in tests
        )
        return 100 * np.array([[each[name] or 0 for name in _METRICS] for each in found])

    with single_threaded(1) as pool:
        return pool.submit(run).result()


@functools.lru_cache(maxsize=64)
def _augmented(lab: Lab, count: int, rule: str, seed: int) -> Floats:
    """`_scores` after training on `count` random rows, in the forms that the rule gives."""
    (x, labels), (vmd, _) = (_signals(lab, "train", variant) for variant in _VARIANTS)
    random = stream(seed, "augmentation")
    rows = random.permutation(len(x))[:count]
    x, vmd = x[rows], vmd[rows]
    # The noise moves each signal as far as VMD does.
    noise = random.standard_normal(x.shape, np.float32) * (vmd - x).std(axis=2, keepdims=True)
    copies = {"none": [x], "VMD only": [vmd], "VMD": [x, vmd], "noise": [x, x + noise]}[rule]
    return _scores(lab, np.concatenate(copies), np.tile(labels[rows], len(copies)), seed)


def _method(lab: Lab, more: str) -> str:
    size = lab.size
    return (
        f"`{DATASET}`, {size.seeds} seeds, tested on {size.ringdowns // 2:,} rows. For time, the "
        f"Encoder has 1/{128 // size.encoder_width} of the paper's width, and takes "
        f"{_EPOCHS * -(-2 * size.ringdowns // _BATCH):,} steps at a rate of "
        f"{_LEARNING_RATE}. {more}"
    )


def vmd_pairings(lab: Lab, path: Path) -> Outcome:
    seeds = range(lab.size.seeds)
    count, rules = lab.size.ringdowns, ("none", "VMD only")
    by_training = [[_augmented(lab, count, rule, k) for k in seeds] for rule in rules]
    scores = np.array(by_training).transpose(0, 2, 3, 1).reshape(4, len(_METRICS), -1)
    names = [f"{train} to {test}" for train, test in itertools.product(_VARIANTS, repeat=2)]
    accuracy = scores[:, _ACCURACY]
    with figure(path) as (axes,):
        for k, colour in enumerate((BLUE, ORANGE, GREY)):
            mean, deviation = scores[:, k].mean(axis=1), scores[:, k].std(axis=1, ddof=1)
            at = np.arange(4) + 0.1 * (k - 1)
            axes.errorbar(at, mean, deviation, fmt="o", color=colour, label=_METRICS[k])
        axes.set(xticks=range(4), xticklabels=names, xlabel="Trained on, to tested on", ylabel="%")
        axes.legend()
    loss = accuracy[[0, 3]].mean() - accuracy[[1, 2]].mean(axis=1).min()
    findings = [
        Finding(
            "The Encoder does about as well on originals as on VMD variants.",
            f"Accuracy {spread(accuracy[0])}% and {spread(accuracy[3])}%",
            verdict(abs(accuracy[0].mean() - accuracy[3].mean()) < 1),
            "It holds within a point.",
        ),
        Finding(
            "Training on one and testing on the other costs about a point.",
            f"{names[1]}: {spread(accuracy[1])}%. {names[2]}: {spread(accuracy[2])}%",
            verdict(loss < 2),
            "It holds if neither costs two points.",
        ),
        Finding(
            f"The accuracies are from {min(_PAPERS_ACCURACY)} to {max(_PAPERS_ACCURACY)}%.",
            f"From {accuracy.mean(axis=1).min():.2f} to {accuracy.mean(axis=1).max():.2f}%",
            INCOMPARABLE,
            "The paper's 769-bus data is private, and is labelled by Prony's method.",
        ),
    ]
    table = [
        summary(scores[k, m], pairing=name, metric=metric)
        for (k, name), (m, metric) in itertools.product(enumerate(names), enumerate(_METRICS))
    ]
    return Outcome(_method(lab, f"It trains on {lab.size.ringdowns:,} rows."), findings, table)


def vmd_data_size(lab: Lab, path: Path) -> Outcome:
    counts = [
        max(8, round(share * lab.size.ringdowns)) for share in (_SCARCE_SHARE, 0.2, 0.5236, 1)
    ]
    seeds, sizes = range(lab.size.seeds), [2 * count for count in counts]
    curve = np.array([[_augmented(lab, n, "VMD", k)[0, _ACCURACY] for k in seeds] for n in counts])
    with figure(path) as (axes,):
        plot_curve(axes, sizes, curve, "", BLUE)
        axes.set(xlabel="Merged training rows: originals and variants", ylabel="Accuracy, %")
    finding = Finding(
        "On merged data, accuracy is high and steady above 5,500 rows.",
        "; ".join(f"{n:,} rows: {spread(each)}%" for n, each in zip(sizes, curve, strict=True)),
        verdict(curve[-2:].mean(axis=1).min() > 97 and np.ptp(curve[-2:].mean(axis=1)) < 1),
        "It holds if the last two are above 97% and within a point.",
    )
    table = [summary(values, rows=n) for n, values in zip(sizes, curve, strict=True)]
    return Outcome(_method(lab, "It is tested on originals."), [finding], table)


def vmd_control(lab: Lab, path: Path) -> Outcome:
    counts = {"scarce": max(8, round(_SCARCE_SHARE * lab.size.ringdowns))}
    counts["plentiful"], findings, table = lab.size.ringdowns, [], []
    with figure(path, 1, 2) as panels:
        for axes, (supply, count) in zip(panels, counts.items(), strict=True):
            found = {
                rule: np.array(
                    [_augmented(lab, count, rule, k)[0, _BALANCED] for k in range(lab.size.seeds)]
                )
                for rule in ("none", "VMD", "noise")
            }
            for rule, values in found.items():
                axes.plot([rule] * len(values), values, "o", color=BLUE)
                table.append(summary(values, rows=count, augmentation=rule))
            axes.set(title=f"{count:,} rows", xlabel="Copies added", ylabel="Balanced accuracy, %")
            axes.margins(x=0.25)
            findings.append(
                Finding(
                    f"VMD variants are useful extra data when rows are {supply} ({count:,}).",
                    f"Without copies {spread(found['none'])}%, with VMD {spread(found['VMD'])}%, "
                    f"with plain noise {spread(found['noise'])}%",
                    verdict(clearly_above(found["VMD"], found["none"])),
                    "It holds two standard errors above no copies. The paper has no such control.",
                )
            )
    more = "Scores are balanced accuracy. The noise moves each signal as far as VMD does."
    return Outcome(_method(lab, more), findings, table)
