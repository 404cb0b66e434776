"""Rows for one machine against an infinite bus, started from random states."""

from dataclasses import replace

import numpy as np

from tsabench_hub.dynamics.engine.batch import FAILED, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import RotorRows, System, rotor_rows
from tsabench_hub.dynamics.monitors.final_voltage import FinalVoltage
from tsabench_hub.generate.recipe import RecipeError
from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.generate.schema import INPUT_PREFIX
from tsabench_hub.generate.trials import Bench, outcome_columns
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.errors import TsabenchError


def state_rows(bench: Bench, split: str, indices: Array) -> dict[str, Array]:
    """The columns of those rows. `x` is the angle from the infinite bus, and the speed."""
    recipe, system, base = bench.recipe, bench.system, bench.system.base_start
    assert recipe.states
    moving, infinite = machine_and_infinite_bus(system)
    low, high = zip(recipe.states.angle_rad, recipe.states.speed_deviation_pu, strict=True)
    drawn = [stream(recipe.seed, split, "state", k).uniform(low, high) for k in indices.tolist()]
    x = np.array(drawn, np.float32)
    values = base.values.repeat(len(x), axis=0)
    values[:, system.rows(moving)] = x
    values[:, system.row[moving.angle]] += values[:, system.row[infinite.angle]]
    starts = replace(base[np.zeros(len(x), np.int64)], values=values)
    cases = Cases.of(system, starts=starts, point=np.arange(len(x)))
    results = run_batch(cases, bench.physics, monitors=[FinalVoltage()])
    if (results.status == FAILED).any():
        raise RecipeError("states: runs from these states fail numerically. Narrow the ranges.")
    return {INPUT_PREFIX + name: x for name in recipe.configs} | outcome_columns(results, 0.0)


def machine_and_infinite_bus(system: System) -> tuple[RotorRows, RotorRows]:
    """Their rotors, if those two are all that the grid has."""
    if len(system.moving_machines) != 1 or len(system.infinite_buses) != 1:
        raise TsabenchError("states: the grid must have one machine and one infinite bus.")
    return rotor_rows(system.moving_machines[0]), rotor_rows(system.infinite_buses[0])
