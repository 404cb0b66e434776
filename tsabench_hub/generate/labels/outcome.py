"""A row's class, and what its own run did."""

from tsabench_hub.dynamics.monitors.final_voltage import FinalVoltage
from tsabench_hub.dynamics.monitors.monitor import Monitor
from tsabench_hub.generate.kinds.kind import DatasetKind
from tsabench_hub.generate.labels.label import Label, Measure
from tsabench_hub.generate.schema import CLASSES
from tsabench_hub.generate.trials import Trials
from tsabench_hub.support.arrays import Array


class Stability(Label):
    name, order, dtype, classes, tolerance = "label", 0, "class", CLASSES, 0
    meaning = "0 `stable`, 1 `unstable`"

    def values(self, trials: Trials) -> Array:
        return DatasetKind.of(self.recipe).unstable(trials)


class MaxAngleSpread(Measure):
    name, order, is_target = "max_angle_spread_deg", 30, False
    meaning = "Largest rotor angle difference, up to the run's end"


class TimeToInstability(Label):
    name, order, is_target = "time_to_instability_s", 31, False
    meaning = "From clearing; null if synchronism holds"

    def values(self, trials: Trials) -> Array:
        return trials.measures["lost_s"] - trials.cases.clear_s


class FinalMinVoltage(Measure):
    name, order, is_target = "final_min_voltage_pu", 32, False
    meaning = "Lowest bus voltage in the run's last second"

    def monitors(self) -> list[Monitor]:
        return [FinalVoltage()]
