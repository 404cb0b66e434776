"""A set of monitors, compiled for one system."""

import functools
from collections import ChainMap
from collections.abc import Hashable
from typing import Any

import numpy as np

from tsabench_hub.dynamics.engine.integrator import Outputs, Watch
from tsabench_hub.dynamics.engine.lanes import Layout, MachineCode
from tsabench_hub.dynamics.engine.start import Starts
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.monitors.monitor import Monitor, Readings
from tsabench_hub.support.arrays import Array, Ints
from tsabench_hub.support.errors import TsabenchError


class Panel:
    """The monitors' kernel, with rows of their own after the system's."""

    def __init__(self, system: System, monitors: tuple[Monitor, ...]) -> None:
        self._system, self._monitors = system, monitors
        self.whole_network = any(monitor.whole_network for monitor in monitors)
        self.row = dict(system.row)
        traces = []
        for monitor in monitors:
            traces += (own := monitor.traces(system))
            written = {
                *self._started(monitor, system.base_start),
                *(r for t in own for r in t.written),
            }
            read = (*(r for t in own for r in t.rows), *monitor.finals(system), *monitor.series)
            for row in dict.fromkeys(read):
                if row in system.row or (row in self.row and row not in written):
                    continue  # It may read what an earlier monitor wrote.
                if row in self.row or row not in written:
                    cause = "another monitor's" if row in self.row else "never written"
                    raise TsabenchError(f"{type(monitor).__name__}: the row {row!r} is {cause}.")
                self.row[row] = len(self.row)
        self.finals = list(dict.fromkeys(r for m in monitors for r in m.finals(system)))
        series = [row for monitor in monitors for row in monitor.series]
        self.series = list(dict.fromkeys(["time", *series])) if series else []
        self._code = MachineCode({"watch": traces}, self.row)

    def watch(self, starts: Starts, layout: Layout) -> Watch:
        """What the time loop needs, for these operating points."""
        first = len(self._system.row)
        values = np.zeros((len(starts.values), len(self.row) - first))
        for monitor in self._monitors:
            for row, value in self._started(monitor, starts).items():
                if self.row.get(row, -1) >= first:
                    values[:, self.row[row] - first] = value
        finals, series = self._rows(self.finals), self._rows(self.series)
        return Watch(self._code.addresses_for(layout)["watch"], values, finals, series)

    def read(self, outputs: Outputs, step_s: float, layout: Layout) -> dict[str, Array]:
        """Every monitor's measures of those runs."""
        finals = dict(zip(self.finals, outputs.finals.T, strict=True))
        series = dict(zip(self.series, outputs.series.swapaxes(0, 1), strict=True))
        seen = Readings(finals, series, outputs.steps, step_s, layout.time_decimals)
        with np.errstate(all="ignore"):  # A failed run holds any numbers.
            return {k: v for m in self._monitors for k, v in m.read(self._system, seen).items()}

    def _rows(self, names: list[Hashable]) -> Ints:
        return np.array([self.row[name] for name in names], np.int64)

    def _started(self, monitor: Monitor, starts: Starts) -> dict[Hashable, Any]:
        own: dict[Hashable, Any] = {}
        monitor.start(self._system, ChainMap(own, _Columns(self._system, starts)))
        return own


class _Columns(dict[Hashable, Any]):
    """The system's rows by name, as arrays over the operating points."""

    def __init__(self, system: System, starts: Starts) -> None:
        self._row, self._values = system.row, starts.values

    def __missing__(self, row: Hashable) -> Array:
        return self._values[:, self._row[row]]


@functools.lru_cache(maxsize=32)
def panel_of(system: System, monitors: tuple[Monitor, ...]) -> Panel:
    """Those monitors on that system, compiled once a process."""
    return Panel(system, monitors)
