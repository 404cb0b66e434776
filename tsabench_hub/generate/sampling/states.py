"""Rows for one machine against an infinite bus, started from random states."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsabench_hub.dynamics.engine.batch import FAILED
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import RotorRows, System, rotor_rows
from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.generate.bench import Bench
from tsabench_hub.generate.recipe import RecipeError
from tsabench_hub.generate.sampling.sampler import Sampler, Tally
from tsabench_hub.generate.sampling.streams import streams
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Ints
from tsabench_hub.support.errors import TsabenchError


class StateSampler(Sampler):
    """Draws the angle from the infinite bus, and the speed, as the 32-bit values that `x` holds."""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._moving, self._infinite = machine_and_infinite_bus(bench.system)

    def trials(self, split: str, groups: Ints, tally: Tally) -> Iterator[Trials]:
        recipe, system, base = self.bench.recipe, self.bench.system, self.bench.system.base_start
        assert recipe.states
        low, high = zip(recipe.states.angle_rad, recipe.states.speed_deviation_pu, strict=True)
        randoms = [streams(recipe.seed, split, k) for k in groups.tolist()]
        drawn = np.array([each("state").uniform(low, high) for each in randoms], np.float32)
        values = base.values.repeat(len(drawn), axis=0)
        values[:, system.rows(self._moving)] = drawn
        values[:, system.row[self._moving.angle]] += values[:, system.row[self._infinite.angle]]
        starts = replace(base[np.zeros(len(drawn), np.int64)], values=values)
        cases = Cases.of(system, starts=starts, point=np.arange(len(drawn)))
        trials = self.bench.run(split, groups, cases, [Contingency()] * len(drawn), randoms)
        if (trials.status == FAILED).any():
            raise RecipeError("states: runs from these states fail numerically. Narrow the ranges.")
        tally.runs += len(trials)
        yield trials


def machine_and_infinite_bus(system: System) -> tuple[RotorRows, RotorRows]:
    """Their rotors, if those two are all that the grid has."""
    if len(system.moving_machines) != 1 or len(system.infinite_buses) != 1:
        raise TsabenchError("states: the grid must have one machine and one infinite bus.")
    if (moving := rotor_rows(machine := system.moving_machines[0])).speed not in system.states:
        raise TsabenchError(
            f"states: the speed of {type(machine.source).__name__} at {machine.name} follows from "
            "its other states, so it cannot be drawn. Use a synchronous machine."
        )
    return moving, rotor_rows(system.infinite_buses[0])
