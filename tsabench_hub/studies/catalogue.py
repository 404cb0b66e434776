"""The studies, by name. A study is imported only when it runs."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tsabench_hub.studies.findings import Outcome
    from tsabench_hub.studies.lab import Lab

ZHENG = "Zheng, Wang, Li and Xu (2022)"
BOGODOROVA = "Bogodorova, Osipov and Vanfretti (2024)"
OURS = "Beyond the papers"


class Study(NamedTuple):
    """The function `module`.NAME, with underscores for hyphens, runs it."""

    source: str
    module: str
    title: str


STUDIES = {
    "ssi-map": Study(ZHENG, "single_machine", "SSI against the exact boundary (figure 2)"),
    "ssi-epochs": Study(ZHENG, "single_machine", "SSI through the epochs (figure 3)"),
    "score-map": Study(ZHENG, "single_machine", "The stability score (figure 4)"),
    "gradient-norm": Study(ZHENG, "meaning", "SSI against the gradient norm (equation 7)"),
    "pruning": Study(ZHENG, "subsets", "Pruning by SSI against random (figure 5, A to C)"),
    "early-ssi": Study(ZHENG, "subsets", "How early SSI works (figure 5D)"),
    "landscape": Study(ZHENG, "landscapes", "Loss landscapes (figure 6)"),
    "subset-time": Study(ZHENG, "subsets", "Time against subset size (table 2)"),
    "windows": Study(ZHENG, "sliding", "Sliding windows of 40% and 10% (figures 7A and 8)"),
    "label-noise": Study(ZHENG, "sliding", "With 10% of labels wrong (figure 7B)"),
    "label-order": Study(ZHENG, "meaning", "Labels along the SSI order (figure 9)"),
    "ssi-margin": Study(ZHENG, "meaning", "SSI against clearing time minus CCT (figure 10)"),
    "mmd": Study(BOGODOROVA, "discrepancy", "MMD across significance levels (table 1)"),
    "vmd-pairings": Study(BOGODOROVA, "encoder", "Training and testing on each variant (table 2)"),
    "vmd-data-size": Study(BOGODOROVA, "encoder", "Accuracy against merged data size (figure 3)"),
    "vmd-control": Study(BOGODOROVA, "encoder", "The missing control, beside plain noise"),
    "safe-pruning": Study(OURS, "subsets", "`prune` at its defaults against random"),
    "new-samples": Study(OURS, "meaning", "A stability score without a label"),
    "boundary": Study(OURS, "guided", "Boundary-guided generation"),
}


def study_function(name: str) -> Callable[["Lab", Path], "Outcome"]:
    """The function that runs a study."""
    module = importlib.import_module(f"{__package__}.{STUDIES[name].module}")
    return getattr(module, name.replace("-", "_"))
