"""TSABench Hub: datasets, a simulator and a leaderboard for learned stability assessment.

Public names are imported on first use, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "2.0.0.dev0"

if TYPE_CHECKING:
    from tsabench_hub.dynamics.analysis.cct import critical_clearing_time as critical_clearing_time
    from tsabench_hub.dynamics.analysis.criteria import Criteria as Criteria
    from tsabench_hub.dynamics.analysis.loading import load_grid as load_grid
    from tsabench_hub.dynamics.analysis.modes import Mode as Mode
    from tsabench_hub.dynamics.analysis.modes import find_modes as find_modes
    from tsabench_hub.dynamics.analysis.records import ClearingTime as ClearingTime
    from tsabench_hub.dynamics.analysis.records import Run as Run
    from tsabench_hub.dynamics.analysis.records import Screened as Screened
    from tsabench_hub.dynamics.analysis.screening import screen as screen
    from tsabench_hub.dynamics.analysis.simulation import simulate as simulate
    from tsabench_hub.dynamics.events.breaker import Close as Close
    from tsabench_hub.dynamics.events.breaker import Open as Open
    from tsabench_hub.dynamics.events.conditions import Conditions as Conditions
    from tsabench_hub.dynamics.events.contingency import Contingency as Contingency
    from tsabench_hub.dynamics.events.event import Event as Event
    from tsabench_hub.dynamics.events.fault import Clear as Clear
    from tsabench_hub.dynamics.events.fault import Fault as Fault
    from tsabench_hub.dynamics.events.load_step import LoadStep as LoadStep
    from tsabench_hub.dynamics.events.set_point_step import SetPointStep as SetPointStep
    from tsabench_hub.dynamics.events.unit_trip import TripUnit as TripUnit
    from tsabench_hub.dynamics.monitors.monitor import Monitor as Monitor
    from tsabench_hub.generate.inputs.input import Input as Input
    from tsabench_hub.generate.inputs.input import Tensor as Tensor
    from tsabench_hub.generate.labels.label import Label as Label
    from tsabench_hub.generate.options import Options as Options
    from tsabench_hub.generate.trials import Trials as Trials
    from tsabench_hub.grid.network import Grid as Grid
    from tsabench_hub.learning.outputs import Output as Output
    from tsabench_hub.learning.problem import Problem as Problem
    from tsabench_hub.learning.pruning import prune as prune
    from tsabench_hub.learning.significance import sample_significance as sample_significance
    from tsabench_hub.learning.stability import stability_score as stability_score
    from tsabench_hub.registry.build.builder import build as build
    from tsabench_hub.registry.catalogue import Entry as Entry
    from tsabench_hub.registry.catalogue import list_datasets as list_datasets
    from tsabench_hub.registry.graph import Graph as Graph
    from tsabench_hub.registry.hub.publication import Publication as Publication
    from tsabench_hub.registry.hub.publication import publish as publish
    from tsabench_hub.registry.loader import load_dataset as load_dataset
    from tsabench_hub.registry.loader import load_graph as load_graph
    from tsabench_hub.registry.release.verification import Verification as Verification
    from tsabench_hub.registry.release.verification import verify as verify
    from tsabench_hub.scoring.harness import score as score
    from tsabench_hub.scoring.metrics import Metric as Metric
    from tsabench_hub.scoring.metrics import Tolerance as Tolerance
    from tsabench_hub.scoring.results.entry import submit as submit
    from tsabench_hub.scoring.results.result import Result as Result
    from tsabench_hub.scoring.results.result import TaskResult as TaskResult
    from tsabench_hub.scoring.submissions.export import export_onnx as export_onnx
    from tsabench_hub.scoring.submissions.sandbox import Limits as Limits
    from tsabench_hub.scoring.tasks.task import Task as Task
    from tsabench_hub.signals.angles import augment as augment
    from tsabench_hub.signals.decomposition import vmd as vmd
    from tsabench_hub.signals.mmd import mmd_test as mmd_test
    from tsabench_hub.support.errors import TsabenchError as TsabenchError
    from tsabench_hub.support.extensions import register as register

_MODULES = {
    "Clear": "dynamics.events.fault",
    "ClearingTime": "dynamics.analysis.records",
    "Close": "dynamics.events.breaker",
    "Conditions": "dynamics.events.conditions",
    "Contingency": "dynamics.events.contingency",
    "Criteria": "dynamics.analysis.criteria",
    "Entry": "registry.catalogue",
    "Event": "dynamics.events.event",
    "Fault": "dynamics.events.fault",
    "Graph": "registry.graph",
    "Grid": "grid.network",
    "Input": "generate.inputs.input",
    "Label": "generate.labels.label",
    "Limits": "scoring.submissions.sandbox",
    "LoadStep": "dynamics.events.load_step",
    "Metric": "scoring.metrics",
    "Mode": "dynamics.analysis.modes",
    "Monitor": "dynamics.monitors.monitor",
    "Open": "dynamics.events.breaker",
    "Options": "generate.options",
    "Output": "learning.outputs",
    "Problem": "learning.problem",
    "Publication": "registry.hub.publication",
    "Result": "scoring.results.result",
    "Run": "dynamics.analysis.records",
    "Screened": "dynamics.analysis.records",
    "SetPointStep": "dynamics.events.set_point_step",
    "Task": "scoring.tasks.task",
    "TaskResult": "scoring.results.result",
    "Tensor": "generate.inputs.input",
    "Tolerance": "scoring.metrics",
    "Trials": "generate.trials",
    "TripUnit": "dynamics.events.unit_trip",
    "TsabenchError": "support.errors",
    "Verification": "registry.release.verification",
    "augment": "signals.angles",
    "build": "registry.build.builder",
    "critical_clearing_time": "dynamics.analysis.cct",
    "export_onnx": "scoring.submissions.export",
    "find_modes": "dynamics.analysis.modes",
    "list_datasets": "registry.catalogue",
    "load_dataset": "registry.loader",
    "load_graph": "registry.loader",
    "load_grid": "dynamics.analysis.loading",
    "mmd_test": "signals.mmd",
    "prune": "learning.pruning",
    "publish": "registry.hub.publication",
    "register": "support.extensions",
    "sample_significance": "learning.significance",
    "score": "scoring.harness",
    "screen": "dynamics.analysis.screening",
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
