"""What PMUs would measure, which the built-in inputs are derived from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field, model_validator

from tsabench_hub.generate.inputs.input import Input
from tsabench_hub.generate.observer import SMALL_SIGNAL, TRANSIENT
from tsabench_hub.generate.options import Options
from tsabench_hub.support.arrays import Complexes, Ints
from tsabench_hub.support.errors import TsabenchError, located

if TYPE_CHECKING:
    from tsabench_hub.dynamics.engine.system import System
    from tsabench_hub.generate.trials import Trials

SOLE_MEANING = "**The only model input**"


class PmuOptions(Options):
    frames: int = Field(1, ge=1, le=3600)
    noise_deg: float = Field(0.0, ge=0, le=10)
    buses: tuple[int, ...] = ()
    """Where the PMUs are. By default, everywhere."""


class WindowOptions(PmuOptions):
    @model_validator(mode="after")
    def _has_no_noise(self) -> Self:
        if self.noise_deg:
            raise ValueError("noise_deg is for angles; a split's vector_error adds phasor noise")
        return self


class OneFrameOptions(WindowOptions):
    @model_validator(mode="after")
    def _has_one_frame(self) -> Self:
        if self.frames != 1:
            raise ValueError("this kind has one frame")
        return self


@dataclass(frozen=True, eq=False)
class Phasors:
    """Voltages [row, frame, bus] and currents [row, frame, branch], with the split's noise."""

    buses: Ints
    branches: Ints
    voltage: Complexes
    current: Complexes


class PmuInput(Input):
    """An input from the PMUs at `buses`, which also measure `branches` at their from ends."""

    kinds = (TRANSIENT, SMALL_SIGNAL)
    least_machines, has_flows = 1, True

    def __init__(self, config: str, options: PmuOptions, system: "System") -> None:
        super().__init__(config, options, system)
        grid, self.frames = system.grid, options.frames
        with located("buses"):
            chosen = [grid.find_bus(number) for number in options.buses]
            self.buses: Ints = np.unique(chosen) if chosen else np.arange(len(grid.buses.number))
            self.generator_buses = np.intersect1d(self.buses, [s.bus for s in system.machines])
            if len(self.generator_buses) < self.least_machines:
                raise TsabenchError(
                    "more buses with machines are needed, as a reference for angles."
                )
        self.branches = np.flatnonzero(np.isin(grid.branches.from_bus, self.buses))

    def recorded_buses(self) -> Ints:
        return np.union1d(self.buses, self.system.grid.branches.to_bus[self.branches])

    def voltage(self, trials: "Trials", buses: Ints) -> Complexes:
        """[row, 1 + frames, bus], as measured."""
        phasors = trials.once(_measure)
        return phasors.voltage[:, : 1 + self.frames, np.searchsorted(phasors.buses, buses)]

    def power(self, trials: "Trials") -> Complexes:
        """[row, 1 + frames, branch], as measured."""
        phasors = trials.once(_measure)
        which = np.searchsorted(phasors.branches, self.branches)
        near = self.voltage(trials, self.system.grid.branches.from_bus[self.branches])
        return near * phasors.current[:, : 1 + self.frames, which].conj()

    def placed(self, text: str) -> str:
        """`text`, followed by where the PMUs are."""
        buses = ", ".join(map(str, self.options.buses))
        return text + (buses and f", at buses {buses}")


def feature_lists(*blocks: tuple[str, Iterable[int], str, str]) -> dict[str, Sequence[Any]]:
    """`features` for the rows of `x`, from blocks of (element, positions, quantity, unit)."""
    rows = [(element, int(k), *meaning) for element, indices, *meaning in blocks for k in indices]
    return dict(zip(("element", "index", "quantity", "unit"), zip(*rows, strict=True), strict=True))


def _measure(trials: "Trials") -> Phasors:
    """For all configs at once, so that each row's flows are computed once."""
    inputs = [each for each in trials.bench.inputs.values() if isinstance(each, PmuInput)]
    buses = np.unique(np.concatenate([each.recorded_buses() for each in inputs]))
    flows = np.unique(np.concatenate([each.branches for each in inputs]))
    voltage = trials.voltages(buses, max(each.frames for each in inputs))
    frames = 1 + max((each.frames for each in inputs if each.has_flows), default=0)
    grid = trials.bench.system.grid
    near, current = (
        voltage[:, :frames, np.searchsorted(buses, ends[flows])]
        for ends in (grid.branches.from_bus, grid.branches.to_bus)
    )
    for row in range(len(trials) if len(flows) else 0):
        for during, admittance in trials.cases.branch_admittances(
            row, trials.times_s[row, :frames]
        ):
            current[row, during] *= admittance[flows, 1]
            current[row, during] += admittance[flows, 0] * near[row, during]
    if error := trials.bench.recipe.splits[trials.split].vector_error:
        sizes = len(grid.buses.number), len(grid.branch_names)
        voltage *= 1 + error * _in_unit_disc(trials, "voltage", voltage.shape[1], buses, sizes[0])
        current *= 1 + error * _in_unit_disc(trials, "current", frames, flows, sizes[1])
    return Phasors(buses, flows, voltage, current)


def _in_unit_disc(trials: "Trials", name: str, frames: int, measured: Ints, size: int) -> Complexes:
    """[row, frame, measured], drawn evenly.

    It is drawn frame by frame for all `size` buses or branches, so that a phasor's error depends
    neither on the window's length nor on where the other PMUs are.
    """
    randoms = trials.randoms(f"{name} error")
    draws = np.array([random.random((frames, size, 2))[:, measured] for random in randoms])
    return np.sqrt(draws[..., 0]) * np.exp(2j * np.pi * draws[..., 1])
