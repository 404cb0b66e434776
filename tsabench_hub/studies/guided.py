"""Boundary-guided generation: rows drawn around each contingency's CCT, against uniform ones."""

import itertools
import math
from pathlib import Path

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import RESOLUTION_S
from tsabench_hub.generate.recipe import AroundCct, Recipe, Split
from tsabench_hub.learning.probes import train_probes
from tsabench_hub.registry.catalogue import find_entry
from tsabench_hub.studies.findings import Finding, Outcome, plot_curve, spread, summary, verdict
from tsabench_hub.studies.lab import Lab, Rows
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.plotting import BLUE, GREY, figure

_CYCLE_S = 1 / 60
_AROUND = AroundCct()


def _guided_rows(lab: Lab, count: int) -> Rows:
    def guide(recipe: Recipe) -> Recipe:
        points = recipe.operating_points.model_copy(update={"rows_each": _AROUND.rows})
        splits = {"train": Split(rows=count, around_cct=_AROUND)}
        configs = {"snapshot": recipe.configs["snapshot"]}
        changes = {"operating_points": points, "splits": splits, "configs": configs}
        return recipe.model_copy(update=changes)

    return lab.simulated(lab.size.faults, "train", count, guide)["snapshot"]


def _runs(rows: Rows, sharing: int) -> int:
    """The simulations behind rows with CCTs: each row's own, and a full scan for each CCT."""
    scan = np.ceil(rows["cct_s"] / _CYCLE_S - 1e-9) + 1
    halvings = math.ceil(math.log2(_CYCLE_S / RESOLUTION_S)) * (rows["cct_status"] == "ok")
    return int(len(scan) + (scan + halvings)[::sharing].sum())


def _scores(lab: Lab, rows: Rows, splits: list[str]) -> Floats:
    """[split, seed]: balanced accuracy in percent. Every size trains for as many steps."""
    epochs = round(lab.size.epochs * lab.size.rows / len(rows["x"]))
    probes = train_probes(rows["x"], rows["label"], lab.size.seeds, {epochs}, 0, lab.workers)
    found = []
    for test in (lab.rows(lab.size.faults, split, None) for split in splits):
        right = (probes.logits(test["x"], epochs) > 0) == test["label"]
        found.append(50 * sum(right[:, test["label"] == k].mean(axis=1) for k in (0, 1)))
    return np.array(found)


def boundary(lab: Lab, path: Path) -> Outcome:
    size, counts = lab.size, [lab.size.rows // 8, lab.size.rows // 2, 2 * lab.size.rows]
    splits = [name for name in find_entry(size.faults, lab.store).splits if name.startswith("test")]
    guided = _guided_rows(lab, counts[1])
    data = {("uniform", n): lab.rows(size.faults, "train", n) for n in counts}
    data |= {("guided", n): {k: v[:n] for k, v in guided.items()} for n in counts[:2]}
    scores = {key: _scores(lab, rows, splits) for key, rows in data.items()}
    runs = {key: _runs(data[key], _AROUND.rows if key[0] == "guided" else 1) for key in data}
    with figure(path) as (axes,):
        for rule, colour in (("uniform", GREY), ("guided", BLUE)):
            own = [n for n in counts if (rule, n) in scores]
            plot_curve(axes, own, [scores[rule, n].mean(axis=0) for n in own], rule, colour)
        axes.set(xscale="log", xlabel="Training rows", ylabel="Mean of the test splits, %")
        axes.set_xticks(counts, [f"{n:,}" for n in counts])
        axes.minorticks_off()
        axes.legend()
    findings = []
    for few, many in itertools.pairwise(counts):
        ours, theirs, same = (
            scores[key].mean(axis=0)
            for key in (("guided", few), ("uniform", many), ("uniform", few))
        )
        findings.append(
            Finding(
                f"{few:,} guided rows teach as much as {many:,} uniform ones.",
                f"{spread(ours)}% against {spread(theirs)}%; {few:,} uniform rows give "
                f"{spread(same)}%. The guided rows cost {runs['guided', few]:,} simulations. The "
                f"{many:,} cost {runs['uniform', many]:,} with CCTs, or {many:,} for labels alone",
                verdict(ours.mean() >= theirs.mean()),
                "Our goal: at least the same mean.",
            )
        )
    table = [
        summary(values, rule=rule, rows=n, simulations=runs[rule, n], split=split)
        for (rule, n), by_split in scores.items()
        for split, values in zip(splits, by_split, strict=True)
    ]
    method = (
        f"`{size.faults}`, {size.seeds} MLPs, each for the steps of {size.epochs} epochs on "
        f"{size.rows:,} rows. Scores are balanced accuracy, averaged over {len(splits)} test "
        f"splits. Guided rows have `around_cct` at its defaults and `rows_each = {_AROUND.rows}`."
    )
    return Outcome(method, findings, table)
