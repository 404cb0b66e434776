"""Small recipes, and classes such as a user would write."""

from dataclasses import dataclass

import numpy as np
from support import write_recipe

import tsabench_hub as tsa
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.registry.build.plan import Plan

PLAIN = """
name = "plain"
seed = 3
labels = []

[grid]
name = "wscc9"

[simulation]
horizon_s = 3

[operating_points]
rows_each = 4

[faults]
clearing_time_s = [0.1, 0.5]

[annotations]
probes = 1
epoch = 2
early_epoch = 1

[configs]
series = { kind = "series", frames = 2 }

[splits]
train = { rows = 48 }
validation = { rows = 8 }
test = { rows = 24 }
"""
AS_STORED = (
    "rows_each",
    "total_load = [1, 1]\nbus_load = [1, 1]\ndispatch = [1, 1]\n"
    "voltage_shift_pu = [0, 0]\nrows_each",
)
IEEE39 = ('"wscc9"', '"ieee39"')
LOCAL = ('series = { kind = "series", frames = 2 }', 'local = { kind = "local" }')


def labels(*names):
    return "labels = []", f"labels = {list(names)}"


def faults(text):
    return "[faults]", f"[faults]\n{text}"


def event(name, parameters, more=""):
    table = f'[[events]]\nname = "{name}"\nparameters = {{ {parameters} }}\n{more}\n'
    return "[annotations]", f"{table}[annotations]"


def parts(**grids):
    tables = (f'[[parts]]\nname = "{name}"\ngrid = {{ {grid} }}' for name, grid in grids.items())
    return '[grid]\nname = "wscc9"', "\n".join(tables)


def recipe(folder, *changes):
    return write_recipe(folder, *changes, text=PLAIN)


def maker_of(folder, *changes):
    plan = Plan.read(recipe(folder, *changes))
    return RowMaker(plan.recipe, plan.grids)


def rows(folder, *changes, groups=10, split="train"):
    return maker_of(folder, *changes).rows(split, range(groups))[0].to_pylist()


def build(folder, *changes):
    return tsa.build(recipe(folder, *changes), store=folder / "store", workers=1)


@dataclass(frozen=True)
class Capacitor(tsa.Event):
    bus: int
    mvar: float

    name = "capacitor"

    def apply(self, conditions):
        conditions.shunts_pu[conditions.find.bus(self.bus)] += 1j * self.mvar / 100


class PeakVoltages(tsa.Label):
    name, shape, frames = "peak_voltages_pu", ("buses",), 30
    meaning = "Each bus's <b>highest</b> | voltage"

    def recorded_buses(self):
        return range(self.lengths()["buses"])

    def values(self, trials):
        return np.abs(trials.voltages(self.recorded_buses(), self.frames)[:, 1:]).max(axis=1)


class LocalOptions(tsa.Options):
    frames: int = 2


class Local(tsa.Input):
    name, options_type, free_axes = "local", LocalOptions, ("buses", "machines")
    tensors = {  # noqa: RUF012
        "voltage": tsa.Tensor(("buses", "frames"), "Magnitudes"),
        "speed": tsa.Tensor(("frames", "machines"), "Speed deviations"),
        "bus": tsa.Tensor(("machines",), "Where each machine is", "int64"),
    }

    @property
    def frames(self):
        return self.options.frames

    def lengths(self):
        return super().lengths() | {"frames": self.frames}

    def recorded_buses(self):
        return range(self.lengths()["buses"])

    def recorded_signals(self):
        return [(site.name, "speed") for site in self.system.machines]

    def measure(self, trials):
        return {
            "voltage": np.abs(trials.voltages(self.recorded_buses(), self.frames)[:, 1:]).mT,
            "speed": trials.signals(self.recorded_signals(), self.frames)[:, 1:],
            "bus": [[site.bus for site in self.system.machines]] * len(trials),
        }

    def features(self):
        return {"frame": np.arange(self.frames)}


def by_speed(inputs):
    """A model for `Local`, on any grid."""
    return (np.ptp(inputs["speed"][:, 0], axis=1) > 0.012).astype(float)
