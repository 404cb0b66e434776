"""The limits by which frequency and voltage are judged, beside the rotor angle criterion."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.events.event import check_number
from tsabench_hub.dynamics.monitors.critical_machines import CriticalMachines
from tsabench_hub.dynamics.monitors.final_voltage import FinalVoltage
from tsabench_hub.dynamics.monitors.frequency import Frequency
from tsabench_hub.dynamics.monitors.monitor import Monitor
from tsabench_hub.dynamics.monitors.ride_through import RideThrough
from tsabench_hub.dynamics.monitors.voltage_recovery import RECOVERY_SHARE, VoltageRecovery
from tsabench_hub.support.arrays import Array, Bools


@dataclass(frozen=True)
class Criteria:
    """The defaults are ours, in the range that operators use."""

    frequency_band_hz: float = 0.5
    """How far the frequency of the centre of inertia may move from nominal."""
    recovery_share: float = RECOVERY_SHARE
    """The fraction of its starting voltage that each load bus must regain for good."""
    recovery_time_s: float = 2.0
    """How soon after clearing it must do so."""

    def __post_init__(self) -> None:
        check_number(self.frequency_band_hz, "The frequency band, in Hz,", 0)
        check_number(self.recovery_share, "The fraction of the voltage to recover", 0, 0.999)
        check_number(self.recovery_time_s, "The recovery time, in seconds,", 0)

    @property
    def monitors(self) -> tuple[Monitor, ...]:
        """All that a run's result reports."""
        recovery = VoltageRecovery(self.recovery_share)
        return (FinalVoltage(), CriticalMachines(), Frequency(), recovery, RideThrough())

    def frequency_secure(self, measures: Mapping[str, Array], nominal_hz: float) -> Bools:
        """By the measures of `Frequency`."""
        below = nominal_hz - measures["frequency_nadir_hz"]
        return (
            np.maximum(below, measures["frequency_peak_hz"] - nominal_hz) <= self.frequency_band_hz
        )

    def voltage_secure(self, measures: Mapping[str, Array]) -> Bools:
        """By the measures of `VoltageRecovery`. A collapse is insecure whatever follows it."""
        in_time = measures["voltage_recovery_s"] <= self.recovery_time_s
        return in_time & np.isnan(measures["voltage_collapse_s"])


USUAL_CRITERIA = Criteria()
