"""The criteria beside the rotor angle's: critical machines, frequency, voltage and ride-through."""

from typing import ClassVar

import numpy as np

from tsabench_hub.dynamics.analysis.criteria import Criteria
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.monitors.critical_machines import CriticalMachines
from tsabench_hub.dynamics.monitors.frequency import Frequency
from tsabench_hub.dynamics.monitors.monitor import Monitor
from tsabench_hub.dynamics.monitors.ride_through import LEVELS_PU, RideThrough
from tsabench_hub.dynamics.monitors.voltage_recovery import VoltageRecovery
from tsabench_hub.generate.labels.label import Label, Sample
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Array

_A_STEP_S = 0.02  # A time that is counted in steps can move by one on another CPU.
_NULL_IF_LOST = "null if synchronism is lost"


class _Criterion(Label):
    """By default, the measure of the same name, in the rows that keep synchronism."""

    failure: ClassVar[str] = ""
    """For a verdict, what the card calls the rows that fail it."""

    def __init__(self, recipe: Recipe, system: System) -> None:
        super().__init__(recipe, system)
        self.criteria = Criteria(**recipe.criteria.model_dump())

    @classmethod
    def is_default(cls, recipe: Recipe) -> bool:
        return False

    def measured(self, trials: Trials) -> Array:
        return trials.measures[self.name]

    def values(self, trials: Trials) -> Array:
        return trials.while_in_synchronism(self.measured(trials))

    def shares(self, rows: Sample) -> dict[str, float]:
        if not self.failure:
            return {}
        title = self.failure.format(**self.recipe.criteria.model_dump())
        return {title: float(np.mean(rows[self.name] == 0))}


class Critical(_Criterion):
    name, order, dtype, shape = "critical_machines", 80, "bool", ("machines",)
    meaning = "For each of the graph's machines, whether it lost synchronism with the rest"

    def monitors(self) -> list[Monitor]:
        return [CriticalMachines()]

    def values(self, trials: Trials) -> Array:
        return trials.measures["critical"] & trials.lost_synchronism[:, None]


class FrequencyNadir(_Criterion):
    name, order = "frequency_nadir_hz", 81
    meaning = f"Lowest frequency of the centre of inertia; {_NULL_IF_LOST}"

    def monitors(self) -> list[Monitor]:
        return [Frequency()]


class FrequencyPeak(FrequencyNadir):
    name, order = "frequency_peak_hz", 82
    meaning = f"Highest frequency of the centre of inertia; {_NULL_IF_LOST}"


class Rocof(FrequencyNadir):
    name, order = "rocof_hz_per_s", 83
    meaning = f"Largest rate of change of frequency over 500 ms; {_NULL_IF_LOST}"


class FrequencySecure(FrequencyNadir):
    name, order, tolerance = "frequency_secure", 84, 0
    meaning = f"1 if the frequency stayed within its band, and otherwise 0; {_NULL_IF_LOST}"
    failure = "In synchronism, but the frequency moves by more than {frequency_band_hz:g} Hz"

    def measured(self, trials: Trials) -> Array:
        return self.criteria.frequency_secure(trials.measures, self.system.grid.frequency_hz)


class _Voltage(_Criterion):
    def monitors(self) -> list[Monitor]:
        return [VoltageRecovery(self.criteria.recovery_share)]


class RecoveryTime(_Voltage):
    name, order, tolerance = "voltage_recovery_s", 85, _A_STEP_S
    meaning = (
        "From clearing until every load bus has recovered for good; null if one does not, or if "
        "synchronism is lost"
    )


class VoltageAfterRecovery(_Voltage):
    name, order, is_target = "voltage_after_recovery_pu", 86, False
    meaning = "Lowest voltage at a load from then on"


class VoltageCollapse(_Voltage):
    name, order, tolerance = "voltage_collapse_s", 87, _A_STEP_S
    meaning = "When the network first had no solution, from clearing; null if it always had one"

    def values(self, trials: Trials) -> Array:
        return self.measured(trials)


class VoltageSecure(_Voltage):
    name, order, tolerance = "voltage_secure", 88, 0
    meaning = (
        f"1 if the voltage recovered in time with no collapse, and otherwise 0; {_NULL_IF_LOST}"
    )
    failure = (
        "In synchronism, but the voltage collapses, or is not back to {recovery_share:.0%} within "
        "{recovery_time_s:g} s"
    )

    def measured(self, trials: Trials) -> Array:
        return self.criteria.voltage_secure(trials.measures)


class RideThroughTimes(_Criterion):
    name, order, shape, tolerance = "ride_through_s", 89, (len(LEVELS_PU),), _A_STEP_S
    meaning = (
        f"Longest time that an inverter spent under {', '.join(map(str, LEVELS_PU))} pu; NaN if "
        "the grid has none, or if synchronism is lost"
    )

    def monitors(self) -> list[Monitor]:
        return [RideThrough()]
