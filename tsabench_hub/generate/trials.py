"""Simulated rows, as labels and inputs see them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from tsabench_hub.dynamics.engine.batch import UNSTABLE
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.system import online_flag
from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.generate.sampling.streams import Randoms
from tsabench_hub.grid.powerflow import PowerFlow
from tsabench_hub.support.arrays import Array, Bools, Complexes, Floats, Ints
from tsabench_hub.support.errors import TsabenchError

if TYPE_CHECKING:
    from tsabench_hub.generate.bench import Bench

Shared = TypeVar("Shared")


@dataclass(frozen=True, eq=False)
class Trials:
    """Some rows of one split and one part. Every array's first axis is the row."""

    bench: "Bench"
    split: str
    index: Ints
    """Each row's position in the split."""
    cases: Cases
    contingencies: Sequence[Contingency]
    streams: Sequence[Randoms]
    status: Ints
    measures: dict[str, Array]
    """What the monitors measured, and what the kind of dataset adds, such as `cct_s`."""
    frames: Floats
    """[row, frame, recorded value], which `signals` and `voltages` read by name."""
    times_s: Floats
    """[row, frame]."""
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, kept: Bools) -> "Trials":
        if kept.all():
            return self
        rows = np.flatnonzero(kept).tolist()
        return replace(
            self,
            index=self.index[rows],
            cases=self.cases[rows],
            contingencies=[self.contingencies[k] for k in rows],
            streams=[self.streams[k] for k in rows],
            status=self.status[rows],
            measures={name: values[rows] for name, values in self.measures.items()},
            frames=self.frames[rows],
            times_s=self.times_s[rows],
        )

    @property
    def lost_synchronism(self) -> Bools:
        return np.asarray(self.status == UNSTABLE)

    @property
    def flows(self) -> list[PowerFlow]:
        """Each row's power flow, before any event."""
        return [self.cases.starts.flows[point] for point in self.cases.point]

    def while_in_synchronism(self, values: Array) -> Floats:
        """The values as numbers, with NaN in the rows that lost synchronism."""
        return np.where(self.lost_synchronism, np.nan, values.T).T

    def signals(self, names: Sequence[Hashable], frames: int) -> Floats:
        """[row, 1 + frames, signal]. Frame 0 is from before any event. A tripped unit has NaN."""
        values = self._recorded(names, frames)
        for k, name in enumerate(names):
            if flag := online_flag(self.bench.system, name):
                values[self._recorded([flag], frames)[..., 0] == 0, k] = np.nan
        return values

    def _recorded(self, names: Sequence[Hashable], frames: int) -> Floats:
        recording, rows = self.bench.recording, self.bench.system.rows(names)
        if not np.isin(rows, recording.rows).all() or frames >= self.frames.shape[1]:
            raise TsabenchError(
                "it reads more than it declares in recorded_buses, recorded_signals and frames."
            )
        return self.frames[:, : 1 + frames].take(np.searchsorted(recording.rows, rows), axis=2)

    def voltages(self, buses: Sequence[int] | Ints, frames: int) -> Complexes:
        """[row, 1 + frames, bus] in pu, in the simulator's frame. A bus that is cut off has 0."""
        names = [(part, int(bus)) for bus in buses for part in ("v_re", "v_im")]
        return self._recorded(names, frames).view(complex)

    def randoms(self, name: str) -> list[np.random.Generator]:
        """Each row's random stream of that name, from its start."""
        return [randoms(f"measured {name}") for randoms in self.streams]

    def once(self, function: Callable[["Trials"], Shared]) -> Shared:
        """`function(self)`, computed once for all labels and inputs that ask for it."""
        if function not in self._shared:
            self._shared[function] = function(self)
        return cast(Shared, self._shared[function])
