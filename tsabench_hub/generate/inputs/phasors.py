"""Each config's `x`, from what PMUs would measure, and the graph that explains it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.recipe import Config, Recipe
from tsabench_hub.signals.angles import Augmented, augment
from tsabench_hub.support.arrays import Array, Bools, Complexes, Floats, Ints
from tsabench_hub.support.errors import TsabenchError, located

Randoms = Sequence[np.random.Generator]


@dataclass(frozen=True, eq=False)
class _View:
    """The positions of what one config measures."""

    config: Config
    buses: Ints
    generator_buses: Ints
    branches: Ints


class Features:
    """The configs of a recipe on a system."""

    def __init__(self, recipe: Recipe, system: System) -> None:
        self._grid, self._system = system.grid, system
        branches = self._grid.branches
        self._inertia = np.zeros(len(self._grid.buses.number))
        for site in system.machines:
            self._inertia[site.bus] += site.source.inertia_s * site.mva
        self._views = {}
        for name, config in recipe.configs.items():
            with located(f"configs.{name}.buses"):
                self._views[name] = self._view(config)
        self._flows = np.unique(np.concatenate([v.branches for v in self._views.values()]))
        ends = [branches.from_bus[self._flows], branches.to_bus[self._flows]]
        self.buses = np.unique(np.concatenate(ends + [v.buses for v in self._views.values()]))
        """The buses whose voltages must be recorded."""
        self.frames = max(config.frames for config in recipe.configs.values())
        self._flow_frames = max(
            (c.frames for c in recipe.configs.values() if c.kind != "angles"), default=0
        )

    def _view(self, config: Config) -> _View:
        grid = self._grid
        chosen = [grid.find_bus(number) for number in config.buses]
        buses = np.unique(chosen) if chosen else np.arange(len(grid.buses.number))
        generators = np.intersect1d(buses, [site.bus for site in self._system.machines])
        if len(generators) < (2 if config.kind == "angles" else 1):
            raise TsabenchError("more buses with machines are needed, as a reference for angles.")
        if config.kind == "angles":
            return _View(config, generators, generators, np.zeros(0, np.int64))
        return _View(
            config, buses, generators, np.flatnonzero(np.isin(grid.branches.from_bus, buses))
        )

    def measure(
        self, voltage: Complexes, closed: Bools, vector_error: float, randoms: Randoms
    ) -> tuple[dict[str, Array], dict[str, Augmented]]:
        """`x` by config, and the angle signals behind those that have them.

        `voltage` is [row, frame, recorded bus], with frame 0 before the fault. `closed` is
        [row, 2, branch], before the fault and after clearing.
        """
        branches, flows = self._grid.branches, self._flows
        near, far = (self._recorded(ends[flows]) for ends in (branches.from_bus, branches.to_bus))
        window = voltage[:, : 1 + self._flow_frames]
        admittance = branches.admittance_pu[flows]
        current = admittance[:, 0] * window[..., near] + admittance[:, 1] * window[..., far]
        current *= closed[:, [0] + [1] * self._flow_frames][..., flows]
        if vector_error:
            voltage, current = (
                _noisy(phasors, vector_error, randoms) for phasors in (voltage, current)
            )
        power = voltage[:, : 1 + self._flow_frames, near] * current.conj()

        inputs, signals = {}, {}
        for name, view in self._views.items():
            frames = 1 + view.config.frames
            if view.config.kind == "angles":
                signals[name] = self._angles(view, voltage[:, 1:frames], randoms)
                inputs[name], inputs[f"{name}_vmd"] = signals[name].original, signals[name].vmd
            else:
                series = self._series(view, voltage[:, :frames], power[:, :frames])
                inputs[name] = series if view.config.kind == "series" else series[..., 1]
        return {name: x.astype(np.float32) for name, x in inputs.items()}, signals

    def _recorded(self, buses: Ints) -> Ints:
        return np.searchsorted(self.buses, buses)

    def _series(self, view: _View, voltage: Complexes, power: Complexes) -> Floats:
        # The simulator's frame drifts during the fault, which would give the clearing time away.
        generators = voltage[..., self._recorded(view.generator_buses)]
        reference = (generators / np.abs(generators)).sum(axis=2, keepdims=True)
        reference[:, 2:] = reference[:, 1:2]
        voltage = voltage[..., self._recorded(view.buses)]
        angle = np.angle(voltage * reference.conj())
        angle[:, 1:] = np.unwrap(angle[:, 1:], axis=1)
        power = power[..., np.searchsorted(self._flows, view.branches)] + 0.0  # No negative zero.
        return np.concatenate([np.abs(voltage), angle, power.real, power.imag], axis=2).mT

    def _angles(self, view: _View, voltage: Complexes, randoms: Randoms) -> Augmented:
        angles = np.ascontiguousarray(np.angle(voltage[..., self._recorded(view.buses)]).mT)
        if view.config.noise_deg:
            noise = [random.standard_normal(angles.shape[1:]) for random in randoms]
            angles += np.radians(view.config.noise_deg) * np.array(noise)
        inertia = self._inertia[view.buses]
        if not inertia.all():  # An infinite bus is the centre itself.
            inertia = (inertia == 0).astype(float)
        return augment(angles, inertia, workers=1)

    def graph(self) -> dict[str, Any]:
        """Buses, branches, machines and each config's features, as columns."""
        grid, machines = self._grid, self._system.machines
        branches, features = grid.branches, {}
        for name, view in self._views.items():
            features[name] = self._describe(view)
            if view.config.kind == "angles":
                features[f"{name}_vmd"] = features[name]
        return {
            "base_mva": grid.base_mva,
            "frequency_hz": grid.frequency_hz,
            "buses": {"number": grid.buses.number.tolist()},
            "branches": {
                "name": grid.branch_names,
                "from_bus": branches.from_bus.tolist(),
                "to_bus": branches.to_bus.tolist(),
                "r_pu": branches.impedance_pu.real.tolist(),
                "x_pu": branches.impedance_pu.imag.tolist(),
                "b_pu": branches.charging_pu.tolist(),
                "tap": np.abs(branches.tap).tolist(),
                "shift_rad": np.angle(branches.tap).tolist(),
            },
            "machines": {
                "name": [site.name for site in machines],
                "bus": [site.bus for site in machines],
                "h_s": [site.source.inertia_s for site in machines],
                "mva": [site.mva for site in machines],
            },
            "features": features,
        }

    def _describe(self, view: _View) -> dict[str, list[Any]]:
        blocks: list[tuple[str, Any, str, str]]
        if view.config.kind == "state":
            moving = [k for k, s in enumerate(self._system.machines) if s.source.inertia_s]
            blocks = [("machine", moving, "rotor_angle", "rad"), ("machine", moving, "speed", "pu")]
        elif view.config.kind == "angles":
            blocks = [("bus", view.buses, "angle_deviation", "rad")]
        else:
            blocks = [
                ("bus", view.buses, "voltage", "pu"),
                ("bus", view.buses, "angle", "rad"),
                ("branch", view.branches, "p", "pu"),
                ("branch", view.branches, "q", "pu"),
            ]
        rows = [(kind, int(k), *meaning) for kind, indices, *meaning in blocks for k in indices]
        keys = ("element", "index", "quantity", "unit")
        return dict(zip(keys, map(list, zip(*rows, strict=True)), strict=True))


def _noisy(phasors: Complexes, vector_error: float, randoms: Randoms) -> Complexes:
    """Each phasor with an error drawn evenly from the disc of that total vector error."""
    draws = np.array([random.random((2, *phasors.shape[1:])) for random in randoms])
    return phasors * (1 + vector_error * np.sqrt(draws[:, 0]) * np.exp(2j * np.pi * draws[:, 1]))
