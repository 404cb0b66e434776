"""Which of the simulator's shortcuts are safe on a grid, by trying each on a few faults."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsabench_hub.dynamics.analysis.modes import growth_warning
from tsabench_hub.dynamics.engine.batch import FAILED, STABLE, UNSTABLE, Physics, Results, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import fastest_rate_per_s
from tsabench_hub.dynamics.engine.lanes import DOUBLE, LANES, SINGLE, Layout
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.events.fault import Clear, Fault
from tsabench_hub.dynamics.monitors.monitor import Monitor
from tsabench_hub.dynamics.monitors.settling import Settling

_PROBE_CLEARINGS_S = (0.05, 0.1, 0.15, 0.3)
_PROBE_HORIZON_S, _SETTLING_HORIZON_S = 2.0, 10.0
# A probe that is close to its CCT magnifies any difference, so one may disagree.
_MOST_DISAGREEING = 1
# In the furthest that an angle moves, or else in the time at which synchronism is lost.
_SINGLE_AGREES = {"excursion_deg": 0.02, "lost_s": 0.001}
_LONG_STEP_AGREES = {"excursion_deg": 0.3, "lost_s": 0.02}
# Angles grow with any error of frequency, and single precision then loses their digits.
_LONGEST_SINGLE_HORIZON_S = 30.0
_STEP_FACTORS = (3.0, 2.5, 2.0, 1.5)
_LARGEST_STEP_TIMES_RATE = 2.4  # Runge-Kutta is stable up to 2.78.
_LONGEST_STEP_S = 1 / 24
_MOST_RUNS_WITHOUT_SHORTCUTS = 4 * LANES


class Shortcuts(NamedTuple):
    """What a search may do in place of whole runs in double precision at the grid's step."""

    layout: Layout
    scan_step_s: float
    settling: bool
    """Whether a run may stop once it has settled, and a scan may stride over calm runs."""

    @property
    def rough_steps_s(self) -> tuple[float, float]:
        """For a `Trial` of the scan: its step, and that from when it has settled."""
        return self.scan_step_s, 0.0 if self.settling else self.scan_step_s

    @property
    def settled_step_s(self) -> float:
        """For `Physics`: the step with which a run that has settled goes on to the horizon."""
        return self.scan_step_s * self.settling


def _safe_layout(system: System, physics: Physics) -> Layout:
    """Single precision, if the probes' swings are the same in it."""
    if physics.horizon_s > _LONGEST_SINGLE_HORIZON_S:
        return DOUBLE
    double, single = (_probes(system, physics.step_s, layout) for layout in (DOUBLE, SINGLE))
    return SINGLE if _agree(double, single, _SINGLE_AGREES) else DOUBLE


def safe_shortcuts(system: System, physics: Physics) -> Shortcuts:
    """They depend on the grid's stored case alone, and never on what is being searched."""
    layout, own_s = _safe_layout(system, physics), physics.step_s
    longest_s = min(_LARGEST_STEP_TIMES_RATE / max(fastest_rate_per_s(system), 1), _LONGEST_STEP_S)
    longer = (own_s * factor for factor in _STEP_FACTORS if own_s * factor <= longest_s)
    own = _probes(system, own_s, layout)
    step_s = next(
        (s for s in longer if _agree(own, _probes(system, s, layout), _LONG_STEP_AGREES)), own_s
    )
    if growth_warning(system):
        return Shortcuts(layout, step_s, settling=False)
    whole = _probes(system, step_s, layout, _SETTLING_HORIZON_S)
    misleading = whole.measures["relapsed"] | whole.measures["settled"] & (whole.status != STABLE)
    return Shortcuts(layout, step_s, settling=not misleading.any())


def run_quickly(
    cases: Cases, physics: Physics, monitors: Iterable[Monitor] = (), workers: int = 1
) -> Results:
    """Take each run to its horizon, with the grid's shortcuts if they repay their check."""
    if len(cases) <= _MOST_RUNS_WITHOUT_SHORTCUTS:
        return run_batch(cases, physics, None, monitors, workers)
    shortcuts = safe_shortcuts(cases.system, physics)
    physics = replace(physics, settled_step_s=shortcuts.settled_step_s)
    return run_batch(cases, physics, None, monitors, workers, shortcuts.layout)


@functools.lru_cache(maxsize=32)
def _probes(
    system: System, step_s: float, layout: Layout, horizon_s: float = _PROBE_HORIZON_S
) -> Results:
    """Faults at the terminals of generators of all sizes, where dampers and limits act fastest."""
    grid = system.grid
    by_size = np.argsort(-grid.generators.p_pu, kind="stable")
    units = by_size[np.linspace(0, len(by_size), LANES, endpoint=False).astype(int)]
    buses = grid.buses.number[grid.generators.bus[units]].tolist()
    faults = [(Fault(bus), Clear()) for bus in buses]
    cases = Cases.of(system, faults, np.resize(_PROBE_CLEARINGS_S, LANES))
    return run_batch(cases, Physics(step_s, horizon_s), None, [Settling()], 1, layout, retry=False)


def _agree(trusted: Results, tried: Results, within: dict[str, float]) -> bool:
    if ((tried.status == FAILED) & (trusted.status != FAILED)).any():
        return False
    swing, loss = (np.abs(tried.measures[k] - trusted.measures[k]) < within[k] for k in within)
    close = np.select([trusted.status == STABLE, trusted.status == UNSTABLE], [swing, loss], True)
    same = (tried.status == trusted.status) & close
    return int((~same).sum()) <= _MOST_DISAGREEING
