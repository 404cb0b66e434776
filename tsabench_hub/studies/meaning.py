"""What SSI and the stability score measure: gradients, wrong labels and the margin."""

from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from tsabench_hub.learning.networks import mlp
from tsabench_hub.learning.probes import train_probes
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
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.plotting import BLUE, CLASSES, GREY, figure

_BINS = 40


def gradient_norms(module: nn.Module, x: Tensor, labels: Tensor) -> Floats:
    """Each row's norm of the loss's gradient in the weights, in float64 so that none is zero."""
    weights = {name: w.detach().double() for name, w in module.named_parameters()}

    def loss(weights: dict[str, Tensor], row: Tensor, label: Tensor) -> Tensor:
        logit = torch.func.functional_call(module, weights, (row[None].double(),)).diff()[0, 0]
        return -nn.functional.logsigmoid(logit * (2 * label - 1))

    def norm(row: Tensor, label: Tensor) -> Tensor:
        parts = torch.func.grad(loss)(weights, row, label).values()
        return torch.stack([part.square().sum() for part in parts]).sum().sqrt()

    return torch.func.vmap(norm, chunk_size=64)(x, labels).numpy()


def gradient_norm(lab: Lab, path: Path) -> Outcome:
    x, labels, epoch = lab.train["x"], lab.train["label"], lab.size.ssi_epoch
    probes = train_probes(x, labels, lab.size.seeds, {epoch}, 0, lab.workers, network=mlp)
    tensors = torch.tensor(x), torch.tensor(labels)
    norms = np.array([gradient_norms(member[epoch], *tensors) for member in probes.members])
    logits = probes.logits(x, epoch)
    errors = np.array([error_norm(each[None], labels) for each in logits])
    ranks = rank_correlations(errors, norms)
    low, high = np.quantile(norms.mean(axis=0) / errors.mean(axis=0), [0.05, 0.95])
    with figure(path) as (axes,):
        axes.scatter(*np.log10([errors.mean(0), norms.mean(0)]), s=5, color=BLUE, linewidths=0)
        axes.set(xlabel="log10 of SSI", ylabel="log10 of the mean gradient norm")
    finding = Finding(
        "SSI approximates the expected gradient norm.",
        f"Spearman: {spread(ranks, 4)}. Their ratio spans a factor of {high / low:.1f} over the "
        "central 90% of rows",
        verdict(ranks.mean() > 0.9),
        "It holds above 0.9.",
    )
    return Outcome(lab.method(), [finding], [summary(ranks, quantity="spearman")])


def label_order(lab: Lab, path: Path) -> Outcome:
    table, tenth = [], lab.size.rows // 10
    with figure(path, 1, 2, sharey=True) as both:
        for axes, noisy in zip(both, (False, True), strict=True):
            bins = np.array_split(np.argsort(lab.ssi(noisy=noisy)), _BINS)
            shares = {
                "unstable": [100 * lab.labels(noisy)[rows].mean() for rows in bins],
                "flipped": [100 * noisy * lab.flipped[rows].mean() for rows in bins],
            }
            centres = 100 * (np.arange(_BINS) + 0.5) / _BINS
            axes.bar(
                centres, shares["unstable"], 100 / _BINS, color=CLASSES[1][1], label="unstable"
            )
            axes.plot(centres, shares["flipped"], color="black", label="flipped")
            axes.set(title="10% flipped" if noisy else "Clean", xlabel="Percentile of SSI")
            table += [
                {"noisy": noisy, "percentile": centre, "unstable": unstable, "flipped": flipped}
                for centre, unstable, flipped in zip(centres, *shares.values(), strict=True)
            ]
        both[0].set(ylabel="Share of rows, %")
        both[1].legend()
    lowest, overall = [], []
    for noisy in (False, True):
        easiest = np.argsort(lab.ssi_by_seed(noisy=noisy))[:, :tenth]
        lowest.append(100 * lab.labels(noisy)[easiest].mean(axis=1))
        overall.append(100 * lab.labels(noisy).mean())
    findings = [
        Finding(
            "Unstable samples make up most of the low-SSI region, with or without noise.",
            f"Of the lowest tenth, {spread(lowest[0], 1)}% are unstable, against {overall[0]:.0f}% "
            f"of all rows. With noise: {spread(lowest[1], 1)}%",
            verdict(min(map(np.mean, lowest)) > 50),
            "It holds if both are above half.",
        )
    ]
    for name, epoch in (("`ssi`", lab.size.ssi_epoch), ("`ssi_early`", lab.size.early_epoch)):
        found = 100 * lab.flipped[np.argsort(-lab.ssi(epoch=epoch, noisy=True))[:tenth]].mean()
        alone = 100 * lab.flipped[np.argsort(-lab.ssi_by_seed(epoch, True))[:, :tenth]].mean(axis=1)
        findings.append(
            Finding(
                f"Wrong labels gather at the highest SSI ({name}, epoch {epoch}).",
                f"{found:.1f}% of the top tenth are flipped; by one probe, {spread(alone, 1)}%",
                verdict(found >= (80 if epoch == lab.size.early_epoch else 50)),
                "It holds from 80%, our goal." if "early" in name else "It holds from half.",
            )
        )
    return Outcome(lab.method(), findings, table)


def _with_margin(rows: Rows) -> Floats:
    """The margin in ms, or NaN where the CCT is not known."""
    return np.where(rows["cct_status"] == "ok", 1000 * rows["margin_s"], np.nan)


def ssi_margin(lab: Lab, path: Path) -> Outcome:
    known = np.isfinite(margin := _with_margin(lab.train))
    ranks = rank_correlations(lab.ssi_by_seed()[:, known], np.abs(margin[known]))
    with figure(path) as (axes,):
        for label, (name, colour) in enumerate(CLASSES):
            own = lab.train["label"] == label
            axes.scatter(-margin[own], lab.ssi()[own], s=6, color=colour, label=name, linewidths=0)
        axes.set(xlabel="Clearing time minus CCT, ms", ylabel="SSI")
        axes.legend()
    finding = Finding(
        "The nearer the clearing time is to the CCT, the higher the SSI.",
        f"Spearman with the distance: {spread(ranks)}",
        verdict(ranks.mean() < -0.5),
        "It holds below -0.5.",
    )
    return Outcome(lab.method(), [finding], [summary(ranks, quantity="spearman")])


def new_samples(lab: Lab, path: Path) -> Outcome:
    known = np.isfinite(margin := _with_margin(lab.test))
    margin, labels = margin[known], lab.test["label"][known]
    p_unstable = expit(lab.probes("MLP", False).logits(lab.test["x"][known], lab.size.ssi_epoch))
    scores = stability_score(p_unstable)
    parts = {"all": labels >= 0, "stable": labels == 0, "unstable": labels == 1}
    ranks = {name: rank_correlations(scores[:, own], margin[own]) for name, own in parts.items()}
    with figure(path) as (axes,):
        axes.scatter(margin, scores[0], s=5, color=GREY, linewidths=0, alpha=0.6)
        axes.set(xlabel="True margin, ms", ylabel="Stability score from one MLP's probability")
    finding = Finding(
        "A score from a model's probability alone ranks new samples by their true margin.",
        f"Spearman on `test`: {spread(ranks['all'])}. Among stable rows {spread(ranks['stable'])}, "
        f"and among unstable ones {spread(ranks['unstable'])}",
        verdict(ranks["all"].mean() > 0.8),
        "It holds above 0.8. Much of that is the sign, so read the figures within each class.",
    )
    return Outcome(lab.method(), [finding], [summary(v, rows=name) for name, v in ranks.items()])
