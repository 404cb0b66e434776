"""Bogodorova et al., section 5.1: whether VMD variants have the originals' distribution."""

from pathlib import Path

import numpy as np

from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.signals.mmd import MmdTest, bounds, mmd_test
from tsabench_hub.studies.encoder import DATASET
from tsabench_hub.studies.findings import Finding, Outcome, spread, verdict
from tsabench_hub.studies.lab import Lab
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.plotting import BLUE, GREY, ORANGE, figure

_LEVELS = (0.001, 0.01, 0.05, 0.1, 0.5)
_PERMUTATIONS = 999
_PAPERS = {
    "two halves of the originals": (False, False),
    "variants and random signals": (True, True),
    "originals and variants": (False, True),
}
"""Whether table 1 rejects, by the Rademacher and by the asymptotic bound."""


def _tests(original: Array, variant: Array, seed: int) -> list[tuple[int, MmdTest]]:
    """For each of the paper's pairs, the sample size and the test, on one signal a row."""
    random = stream(seed, "mmd")
    chosen = np.arange(len(original)), random.integers(original.shape[1], size=len(original))
    first, second = original[chosen], variant[chosen]
    halves = np.array_split(random.permutation(first), 2)
    pairs = [halves, (second, random.normal(0, second.std(), second.shape)), (first, second)]
    return [
        (len(b), mmd_test(a, b, paired=a is first, permutations=_PERMUTATIONS, seed=seed))
        for a, b in pairs
    ]


def mmd(lab: Lab, path: Path) -> Outcome:
    counts = {"train": lab.size.ringdowns, "test": lab.size.ringdowns // 2}
    original, variant = (
        np.concatenate([lab.rows(DATASET, split, n, config)["x"] for split, n in counts.items()])
        for config in ("angles", "angles_vmd")
    )
    by_seed = [_tests(original, variant, seed) for seed in range(lab.size.seeds)]
    findings, table = [], []
    with figure(path, 1, 2) as panels:
        for k, ((pair, papers), colour) in enumerate(
            zip(_PAPERS.items(), (GREY, ORANGE, BLUE), strict=True)
        ):
            size, tests = by_seed[0][k][0], [each[k][1] for each in by_seed]
            values = np.array([(test.mmd, test.mmd_squared_unbiased) for test in tests])
            limits = np.array([bounds(size, level) for level in _LEVELS])
            rejects = values.mean(axis=0) >= limits
            p_value = float(np.median([test.p_value for test in tests]))
            for axes, value, limit in zip(panels, values.mean(axis=0), limits.T, strict=True):
                axes.axhline(max(value, 1e-5), color=colour, label=pair)
                axes.plot(_LEVELS, limit, "--", color=colour)
            table += [
                {"pair": pair, "level": level, "mmd": values[:, 0].mean(), "rademacher_rejects": a}
                | {"asymptotic_rejects": b, "permutation_rejects": p_value <= level}
                for level, (a, b) in zip(_LEVELS, rejects.tolist(), strict=True)
            ]
            ours = tuple(rejects[_LEVELS.index(0.05)].tolist())
            findings.append(
                Finding(
                    f"Between {pair}, {_verdicts(papers)}.",
                    f"MMD {spread(values[:, 0], 4)}. At 5%, {_verdicts(ours)}. "
                    f"The permutation test gives p = {p_value:.3f}",
                    verdict(ours == papers),
                    f"On the MMD's scale the bounds are {limits[2, 0]:.3f} and "
                    f"{limits[2, 1] ** 0.5:.3f}"
                    + (
                        ": the second is the looser, so it cannot reject alone."
                        if papers == (False, True)
                        else "."
                    ),
                )
            )
        for axes, title in zip(
            panels, ("MMD; Rademacher", "Unbiased MMD²; asymptotic"), strict=True
        ):
            axes.set(title=f"{title} bound dashed", xlabel="Significance level")
            axes.set(xscale="log", yscale="log")
        panels[0].set(ylim=(0.01, 1))
        panels[1].set(ylim=(1e-6, 1))
        panels[1].legend(loc="lower left")
    method = (
        f"One signal of 400 points from each of {len(original):,} rows of `{DATASET}`, "
        f"drawn with {lab.size.seeds} seeds. Random signals are white noise as strong as the "
        "variants; the paper does not say what its own were."
    )
    return Outcome(method, findings, table)


def _verdicts(rejects: tuple[bool, ...]) -> str:
    words = ["rejects" if each else "does not reject" for each in rejects]
    return f"the Rademacher bound {words[0]} and the asymptotic bound {words[1]}"
