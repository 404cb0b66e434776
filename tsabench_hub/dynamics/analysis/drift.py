"""How far a grid moves with no disturbance."""

import math

import numpy as np

from tsabench_hub.dynamics.engine.batch import HORIZON_S, STABLE, Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ, safe_step_s
from tsabench_hub.dynamics.engine.lanes import ALONE, DOUBLE
from tsabench_hub.dynamics.engine.system import System

_MOST_STATES_WITH_IDLE_LANES = 3000  # Beyond, they cost more than compiling a single lane.


def largest_drift(system: System) -> float | None:
    """The largest change of any state in 10 s. None if synchronism is lost or the run fails."""
    states = Recording(system.rows(system.states), math.ceil(HORIZON_S * FRAME_RATE_HZ))
    layout = ALONE if len(system.states) > _MOST_STATES_WITH_IDLE_LANES else DOUBLE
    run = run_batch(Cases.of(system), Physics(safe_step_s(system)), states, layout=layout)
    frames = run.frames[0, np.isfinite(run.times_s[0])]
    return float(np.abs(frames - frames[0]).max()) if run.status[0] == STABLE else None
