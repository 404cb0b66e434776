"""One converter plant against an infinite bus, made from dyr values by name."""

from dataclasses import dataclass

import numpy as np

from benchmarks.converter_traces import RAW
from tsabench_hub import load_grid
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.devices.parameters import parameters_of
from tsabench_hub.dynamics.engine.batch import STABLE, Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import System

UNIT = "1:1"
_USUAL = {
    "REGCA1": "0 0.02 10 0.9 0.4 1.22 1.2 0.4 0.2 -1.3 0.02 0 100 -100 0.7",
    "REECA1": "0 0 0 0 0 0 0 1.3 0.02 0 0 2 1.1 -1.1 0 0 0 0 0.05 0.6 -0.6 1.2 0.8 0.1 1 1.5 10 0 "
    "0.03 99 -99 1.2 0 1.3 0.04" + " 0" * 16,
    "REPCA1": "0 0 0 0 0 0 1 0.05 1 5 0 0.2 0 0 0 0 0.3 -0.3 0 0 0.6 -0.6 0.5 1 0.25 0 0 1 -1 2 0 "
    "0.1 0 0",
    "WTTQA1": "0 3 0.6 0.05 30 1.2 0 0.2 0.58 0.4 0.72 0.6 0.86 1 1.06 0",
    "WTDTA1": "5 0.5 0 0 0",
    "WTARA1": "0.007 5",
    "WTPTA1": "25 150 30 3 0.2 0.3 27 0 10 -10",
    "REGFMA1": "1 0 0.01 0.01 0.01 2 1.15 0 1 0 1 -1 0.01 0.05 0.01 0.1 3 20 0 5.86",
}


def record(model, bus=1, **changes):
    """A dyr record with usual values, but for those named."""
    names = [each.name for each in parameters_of(known_models()[model])]
    values = dict(zip(names, _USUAL[model].split(), strict=True))
    assert set(changes) <= set(values)
    return f"{bus} '{model}' 1 {' '.join(map(str, (values | changes).values()))} /\n"


def plant(folder, *records, **choices):
    (folder / "plant.dyr").write_text("".join(records) + "3 'GENCLS' 1 0 0 /\n")
    return System(load_grid(RAW, folder / "plant.dyr", **choices))


@dataclass
class Run:
    """Every row of memory at every step, from the start at rest."""

    system: System
    time_s: np.ndarray
    frames: np.ndarray

    @classmethod
    def of(cls, system, events, clear_s=0.0, horizon_s=3, step_s=None):
        physics = Physics(step_s or safe_step_s(system), horizon_s)
        every_row = Recording(np.arange(len(system.row)))
        results = run_batch(Cases.of(system, [tuple(events)], clear_s), physics, every_row)
        assert results.status[0] == STABLE
        reached = np.isfinite(results.times_s[0])
        return cls(system, results.times_s[0, reached], results.frames[0, reached])

    def __getitem__(self, signal):
        return self.frames[
            :, self.system.row[signal if isinstance(signal, tuple) else (UNIT, signal)]
        ]

    def voltage(self, bus=1):
        return self.frames[:, self.system.voltage_rows([self.system.grid.find_bus(bus)])] @ [1, 1j]

    def during(self, from_s, to_s):
        return (self.time_s > from_s) & (self.time_s < to_s)

    def slope(self, signal):
        return np.diff(self[signal]) / np.diff(self.time_s)
