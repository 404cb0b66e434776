"""One core's lanes, and the runs that they are given."""

import numpy as np

from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.integrator import (
    UNFINISHED,
    Outputs,
    Rules,
    Runs,
    idle_lanes,
    integrate,
)
from tsabench_hub.dynamics.engine.lanes import Layout, allocate
from tsabench_hub.dynamics.engine.panel import Panel
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.support.threads import halt_flag, stop_if_halted

_SOLVED = 1e-10


class Worker:
    """Simulates runs on the operating points and timelines of some cases."""

    def __init__(self, cases: Cases, panel: Panel, layout: Layout, rules: Rules) -> None:
        self._cases, self._panel, self._rules = cases, panel, rules
        self._program = cases.system.program_for(layout)
        self._watch = panel.watch(cases.starts, layout)
        self._memory = allocate(len(panel.row), layout)
        self._lanes = idle_lanes(layout.lanes, cases.starts.matrices.shape[1])

    @property
    def under_way(self) -> list[int]:
        """The runs that were left unfinished. The next call must begin with them, in order."""
        return [run for run in self._lanes.run.tolist() if run >= 0]

    def simulate(self, runs: Runs, frames: int = 0, steps: int = 0) -> Outputs:
        """Keep that many frames of each run, and that many steps of the monitors' series."""
        outputs = empty_outputs(len(runs.point), self._panel, len(self._rules.rows), frames, steps)
        starts = self._cases.starts
        integrate(
            self._program,
            self._watch,
            self._memory,
            self._lanes,
            starts.values,
            starts.matrices,
            self._cases.timelines.packed(),
            runs,
            self._rules,
            outputs,
            halt_flag(),
        )
        stop_if_halted()
        return outputs


def empty_outputs(runs: int, panel: Panel, rows: int, frames: int, steps: int) -> Outputs:
    """Room for that many runs."""
    return Outputs(
        ending=np.full(runs, UNFINISHED),
        finals=np.zeros((runs, len(panel.finals))),
        series=np.empty((runs, len(panel.series), steps)),
        steps=np.zeros(runs, np.int64),
        frames=np.zeros((runs, 1 + frames, rows)),
        times_s=np.full((runs, 1 + frames), np.nan),
    )


def solve_tolerance(system: System, layout: Layout) -> float:
    """For `Runs.tolerance`. It stays above what rounding alone moves the voltages by."""
    noise = 20 * float(np.finfo(layout.dtype).eps)
    return max(_SOLVED, len(system.pattern.core) * noise**2)
