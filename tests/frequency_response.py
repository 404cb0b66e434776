"""A controller's frequency response, to compare with its block diagram."""

from collections import defaultdict

import numpy as np
import pytest

from tsabench_hub import load_grid
from tsabench_hub.dynamics.devices.machines.gencls import GENCLS
from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.unit import Start, Unit

S = 2j * np.pi * np.logspace(-2, 1, 13)


def response(model, signal, output):
    """The model's frequency response at `S`, from its linearised equations."""
    grid, site = load_grid("smib"), Site("unit", 0, 100, 0, GENCLS(1, 0), (model,))
    rest = defaultdict(float, {("v_re", 0): 1.0})
    unit = Unit(grid, site, rest, Start(np.ones(1, complex), 0, np.zeros(1, complex)))
    unit["p_mech"], unit["p_elec"], unit["efd"], unit["ifd"], unit["stabiliser_gain"] = (
        0.6,
        0.6,
        1.8,
        1.8,
        1,
    )
    model.start(unit)
    model.derivatives(unit)
    assert not any(broken for broken, _ in unit.start.breaches)
    inputs = [*unit.states, ("v_re", 0) if signal == "voltage" else ("unit", signal)]
    outputs = [*(("rate", state) for state in unit.states), ("unit", output)]

    def evaluate(row, nudge):
        memory = rest.copy()
        memory[row] = memory[row] + nudge
        model.derivatives(Unit(grid, site, memory))
        return np.array([memory[name] for name in outputs], float)

    assert evaluate(inputs[-1], 0)[:-1] == pytest.approx(0, abs=1e-9)
    slopes = np.array([(evaluate(row, 1e-7) - evaluate(row, -1e-7)) / 2e-7 for row in inputs]).T
    a, b, c, d = slopes[:-1, :-1], slopes[:-1, -1], slopes[-1, :-1], slopes[-1, -1]
    return np.array([c @ np.linalg.solve(s * np.eye(len(a)) - a, b) + d for s in S])
