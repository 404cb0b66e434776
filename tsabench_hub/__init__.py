"""TSABench Hub: datasets, a simulator and a leaderboard for learned stability assessment.

Public names are imported on first use, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "1.0.0"

if TYPE_CHECKING:
    from tsabench_hub.dynamics.analysis.modes import find_modes as find_modes
    from tsabench_hub.dynamics.analysis.simulation import (
        critical_clearing_time as critical_clearing_time,
    )
    from tsabench_hub.dynamics.analysis.simulation import simulate as simulate
    from tsabench_hub.grid.load import load_grid as load_grid
    from tsabench_hub.grid.network import Grid as Grid
    from tsabench_hub.learning.export import export_onnx as export_onnx
    from tsabench_hub.learning.pruning import prune as prune
    from tsabench_hub.learning.significance import sample_significance as sample_significance
    from tsabench_hub.learning.stability import stability_score as stability_score
    from tsabench_hub.registry.build.builder import build as build
    from tsabench_hub.registry.catalogue import list_datasets as list_datasets
    from tsabench_hub.registry.hub.publication import publish as publish
    from tsabench_hub.registry.loader import load_dataset as load_dataset
    from tsabench_hub.registry.loader import load_graph as load_graph
    from tsabench_hub.registry.release.verification import verify as verify
    from tsabench_hub.scoring.harness import score as score
    from tsabench_hub.scoring.results.entry import submit as submit
    from tsabench_hub.signals.angles import augment as augment
    from tsabench_hub.signals.decomposition import vmd as vmd
    from tsabench_hub.signals.mmd import mmd_test as mmd_test
    from tsabench_hub.support.errors import TsabenchError as TsabenchError
    from tsabench_hub.support.extensions import register as register

_MODULES = {
    "Grid": "grid.network",
    "TsabenchError": "support.errors",
    "augment": "signals.angles",
    "build": "registry.build.builder",
    "critical_clearing_time": "dynamics.analysis.simulation",
    "export_onnx": "learning.export",
    "find_modes": "dynamics.analysis.modes",
    "list_datasets": "registry.catalogue",
    "load_dataset": "registry.loader",
    "load_graph": "registry.loader",
    "load_grid": "grid.load",
    "mmd_test": "signals.mmd",
    "prune": "learning.pruning",
    "publish": "registry.hub.publication",
    "register": "support.extensions",
    "sample_significance": "learning.significance",
    "score": "scoring.harness",
    "simulate": "dynamics.analysis.simulation",
    "stability_score": "learning.stability",
    "submit": "scoring.results.entry",
    "verify": "registry.release.verification",
    "vmd": "signals.decomposition",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
