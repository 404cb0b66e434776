"""SCRX: the bus-fed or solid-fed static exciter."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.exciters.sexs import SEXS
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class SCRX(SEXS):
    """SEXS, fed from the machine's terminals or not, with a crowbar on its field."""

    solid_fed: int = parameter("-", "The supply is the terminal voltage (0) or constant (1)")
    rc_over_rfd: float = parameter(
        "-", "Crowbar resistance divided by field resistance, or 0 if the field current may reverse"
    )

    checked_against = "OpenIPSL trace; its transfer function"

    def start(self, unit: Unit) -> None:
        self.start_reference(unit, unit["efd"] / (self.k * self._supply(unit)))

    def derivatives(self, unit: Unit) -> None:
        output = self._supply(unit) * self.regulator(unit)
        if self.rc_over_rfd:  # A negative field current flows through the crowbar instead.
            output = np.where(unit["ifd"] < 0, -self.rc_over_rfd * unit["ifd"], output)
        unit["efd"] = output

    def _supply(self, unit: Unit) -> Value:
        return 1.0 if self.solid_fed else unit.voltage_magnitude()
